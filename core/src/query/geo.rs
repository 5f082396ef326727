//! Geo conditions, and whether a point meets one, closely enough to estimate it. A polygon's edges
//! are taken as straight lines, and a stored shape as its first point.

use bson::{Bson, Document};

use crate::value;

const EARTH_RADIUS_METRES: f64 = 6_378_100.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Relation {
    Within,
    Intersects,
    Near,
}

#[derive(Clone, Copy)]
pub(crate) struct Geo<'a> {
    pub operator: &'a str,
    pub relation: Relation,
    operand: &'a Bson,
    /// The whole condition, where a `$maxDistance` may stand beside the operator.
    condition: &'a Document,
}

#[derive(Clone, Copy)]
pub(super) struct Point {
    x: f64,
    y: f64,
}

/// The places that meet a condition.
pub(super) enum Area {
    Polygons(Vec<Vec<Point>>),
    /// The radius is in the units of the coordinates.
    Disc {
        centre: Point,
        radius: f64,
    },
    Cap {
        centre: Point,
        radians: f64,
    },
}

impl<'a> Geo<'a> {
    pub(super) fn named(
        operator: &'a str,
        operand: &'a Bson,
        condition: &'a Document,
    ) -> Option<Geo<'a>> {
        let relation = match operator {
            "$geoWithin" | "$within" => Relation::Within,
            "$geoIntersects" => Relation::Intersects,
            "$near" | "$nearSphere" | "$geoNear" => Relation::Near,
            _ => return None,
        };
        Some(Geo { operator, relation, operand, condition })
    }

    fn part(&self, name: &str) -> Option<&'a Bson> {
        self.operand.as_document()?.get(name)
    }

    /// Whether an index of this kind, `2d` or `2dsphere`, can answer it.
    pub(crate) fn suits(&self, kind: &str) -> bool {
        let is_geojson = self.part("$geometry").is_some();
        let is_spherical = self.operator == "$nearSphere" || self.part("$centerSphere").is_some();
        match kind {
            "2dsphere" => is_geojson || is_spherical,
            "2d" => !is_geojson && self.relation != Relation::Intersects,
            _ => false,
        }
    }

    pub(super) fn area(&self) -> Option<Area> {
        if self.relation == Relation::Near {
            return self.neighbourhood();
        }
        let (shape, body) = self.operand.as_document()?.iter().next()?;
        let circle = || {
            Some((Point::of(body.as_array()?.first()?)?, value::number(body.as_array()?.get(1)?)?))
        };
        match shape.as_str() {
            "$center" => circle().map(|(centre, radius)| Area::Disc { centre, radius }),
            "$centerSphere" => circle().map(|(centre, radians)| Area::Cap { centre, radians }),
            "$polygon" => Some(Area::Polygons(vec![points(body)?])),
            "$box" => {
                let [a, b] = points(body)?[..] else { return None };
                Some(Area::Polygons(vec![vec![
                    a,
                    Point { x: a.x, y: b.y },
                    b,
                    Point { x: b.x, y: a.y },
                ]]))
            }
            "$geometry" => polygons(body.as_document()?).map(Area::Polygons),
            _ => None,
        }
    }

    fn neighbourhood(&self) -> Option<Area> {
        let stated = self.part("$maxDistance").or(self.condition.get("$maxDistance"));
        let distance = stated.and_then(value::number).unwrap_or(f64::INFINITY);
        if let Some(geometry) = self.part("$geometry") {
            return Some(Area::Cap {
                centre: Point::of(geometry)?,
                radians: distance / EARTH_RADIUS_METRES,
            });
        }
        let centre = Point::of(self.operand)?;
        if self.operator == "$nearSphere" {
            Some(Area::Cap { centre, radians: distance })
        } else {
            Some(Area::Disc { centre, radius: distance })
        }
    }
}

fn points(list: &Bson) -> Option<Vec<Point>> {
    list.as_array()?.iter().map(Point::of).collect()
}

/// The outer ring of each polygon of a GeoJSON shape.
fn polygons(geometry: &Document) -> Option<Vec<Vec<Point>>> {
    let coordinates = geometry.get("coordinates")?;
    let outer_ring = |polygon: &Bson| points(polygon.as_array()?.first()?);
    match geometry.get_str("type").ok()? {
        "Polygon" => Some(vec![outer_ring(coordinates)?]),
        "MultiPolygon" => coordinates.as_array()?.iter().map(outer_ring).collect(),
        _ => None,
    }
}

impl Point {
    /// Reads a pair, a document of two numbers, or the first point of a GeoJSON shape.
    pub(super) fn of(stored: &Bson) -> Option<Point> {
        let (first, second) = match stored {
            Bson::Document(shape) if let Some(coordinates) = shape.get("coordinates") => {
                return Point::of(coordinates);
            }
            Bson::Document(pair) => (pair.values().next()?, pair.values().nth(1)),
            Bson::Array(pair) => (pair.first()?, pair.get(1)),
            _ => return None,
        };
        match value::number(first) {
            Some(x) => Some(Point { x, y: value::number(second?)? }),
            None => Point::of(first),
        }
    }

    /// The angle between two places on a sphere, by the haversine formula.
    fn radians_to(self, other: Point) -> f64 {
        let half_sine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
        let narrowing = self.y.to_radians().cos() * other.y.to_radians().cos();
        2.0 * (half_sine(other.y - self.y) + narrowing * half_sine(other.x - self.x))
            .sqrt()
            .min(1.0)
            .asin()
    }

    /// A ray from a point inside a ring crosses its edges an odd number of times.
    fn is_inside(self, ring: &[Point]) -> bool {
        let edges = ring.iter().zip(ring.iter().cycle().skip(1));
        let crosses = |(a, b): &(&Point, &Point)| {
            (a.y > self.y) != (b.y > self.y)
                && self.x < a.x + (b.x - a.x) * (self.y - a.y) / (b.y - a.y)
        };
        edges.filter(crosses).count() % 2 == 1
    }
}

impl Area {
    pub(super) fn holds(&self, point: Point) -> bool {
        match self {
            Area::Polygons(rings) => rings.iter().any(|ring| point.is_inside(ring)),
            Area::Disc { centre, radius } => {
                (point.x - centre.x).hypot(point.y - centre.y) <= *radius
            }
            Area::Cap { centre, radians } => centre.radians_to(point) <= *radians,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syntax::{document, parse};

    fn holds(condition: &str, place: &str) -> bool {
        let condition = document(condition);
        let (operator, operand) = condition.iter().next().unwrap();
        let area = Geo::named(operator, operand, &condition).unwrap().area().unwrap();
        area.holds(Point::of(&parse(place).unwrap()).unwrap())
    }

    #[test]
    fn each_shape_holds_a_point_inside_it_and_not_one_outside() {
        for condition in [
            "{ $geoWithin: { $box: [[0, 0], [2, 2]] } }",
            "{ $geoWithin: { $center: [[0, 0], 1.5] } }",
            "{ $geoWithin: { $centerSphere: [[0, 0], 0.03] } }",
            "{ $geoWithin: { $polygon: [[0, 0], [3, 0], [0, 3]] } }",
            "{ $geoIntersects: { $geometry: { type: 'Polygon', coordinates: [[[0, 0], [3, 0], [0, 3], [0, 0]]] } } }",
            "{ $near: { $geometry: { type: 'Point', coordinates: [0, 0] }, $maxDistance: 160000 } }",
            "{ $near: [0, 0], $maxDistance: 1.5 }",
        ] {
            assert!(holds(condition, "{ type: 'Point', coordinates: [1, 1] }"), "{condition}");
            assert!(!holds(condition, "[2.5, 1]"), "{condition}");
        }
    }
}
