//! The options of an index. Those that keywise decides on are fields, and the rest pass through.

use bson::{Bson, Document};

use super::Collation;
use crate::value;

/// What a server adds to a specification, or accepts and ignores.
const SERVER_NOISE: [&str; 7] = [
    "v",
    "ns",
    "background",
    "dropDups",
    "textIndexVersion",
    "2dsphereIndexVersion",
    "originalSpec",
];

/// All that a specification holds besides its key and its name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub unique: bool,
    pub sparse: bool,
    pub hidden: bool,
    pub clustered: bool,
    /// Whether it refuses new duplicates, on its way to becoming unique.
    pub prepare_unique: bool,
    /// `expireAfterSeconds`. It is an `Int32` when it is valid; a lint reports any other value.
    pub ttl: Option<Bson>,
    /// The filter of a partial index.
    pub partial: Option<Document>,
    /// The collation as stated. With `None`, a new index inherits its collection's.
    pub collation: Option<Collation>,
    pub text: TextOptions,
    pub wildcard_projection: Option<Document>,
    pub geo: GeoOptions,
    /// Options that keywise does not know, or whose value has the wrong type, as they came.
    pub unknown: Document,
    /// The names in the order that they were given, so that they are printed in it too.
    pub order: Vec<String>,
}

/// The options of a text index. `None` is the server's default.
#[derive(Clone, Debug, Default)]
pub(crate) struct TextOptions {
    pub weights: Option<Document>,
    pub default_language: Option<String>,
    pub language_override: Option<String>,
}

/// The options of a `2d` or `2dsphere` index. Each is a number of any type.
#[derive(Clone, Debug, Default)]
pub(crate) struct GeoOptions {
    pub bits: Option<Bson>,
    pub min: Option<Bson>,
    pub max: Option<Bson>,
    pub coarsest_level: Option<Bson>,
    pub finest_level: Option<Bson>,
}

impl Options {
    /// Reads the options of a specification, without what a server adds to them.
    pub(super) fn read(given: Document) -> Options {
        let mut options = Options::default();
        for (name, value) in given {
            if !SERVER_NOISE.contains(&name.as_str()) {
                options.set(&name, value);
                options.order.push(name);
            }
        }
        options
    }

    fn set(&mut self, name: &str, value: Bson) {
        match (name, value) {
            ("unique", flag) => self.unique = value::truthy(&flag),
            ("sparse", flag) => self.sparse = value::truthy(&flag),
            ("hidden", flag) => self.hidden = value::truthy(&flag),
            ("clustered", flag) => self.clustered = value::truthy(&flag),
            ("prepareUnique", flag) => self.prepare_unique = value::truthy(&flag),
            ("expireAfterSeconds", seconds) => self.ttl = Some(whole_seconds(seconds)),
            ("partialFilterExpression", Bson::Document(filter)) => self.partial = Some(filter),
            ("collation", Bson::Document(mut collation)) => {
                // The version belongs to the server's build, and another build refuses it.
                collation.remove("version");
                self.collation = Some(Collation::of(collation));
            }
            ("weights", Bson::Document(weights)) => self.text.weights = Some(weights),
            ("default_language", Bson::String(name)) => self.text.default_language = Some(name),
            ("language_override", Bson::String(path)) => self.text.language_override = Some(path),
            ("wildcardProjection", Bson::Document(paths)) => self.wildcard_projection = Some(paths),
            ("bits", bits) => self.geo.bits = Some(bits),
            ("min", min) => self.geo.min = Some(min),
            ("max", max) => self.geo.max = Some(max),
            ("coarsestIndexedLevel", level) => self.geo.coarsest_level = Some(level),
            ("finestIndexedLevel", level) => self.geo.finest_level = Some(level),
            (_, value) => _ = self.unknown.insert(name, value),
        }
    }

    /// The options as `createIndexes` takes them: in the order given, and then those set since.
    pub(crate) fn to_document(&self) -> Document {
        let mut stated = self.stated();
        let mut ordered = Document::new();
        for name in &self.order {
            if let Some(value) = stated.remove(name) {
                ordered.insert(name, value);
            }
        }
        ordered.extend(stated);
        ordered
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.stated().is_empty()
    }

    /// Each option that is set, under the server's name for it.
    fn stated(&self) -> Document {
        let flag = |is_set: bool| is_set.then_some(Bson::Boolean(true));
        let known = [
            ("unique", flag(self.unique)),
            ("sparse", flag(self.sparse)),
            ("hidden", flag(self.hidden)),
            ("clustered", flag(self.clustered)),
            ("prepareUnique", flag(self.prepare_unique)),
            ("expireAfterSeconds", self.ttl.clone()),
            ("partialFilterExpression", self.partial.as_ref().map(Bson::from)),
            ("weights", self.text.weights.as_ref().map(Bson::from)),
            ("default_language", self.text.default_language.as_ref().map(Bson::from)),
            ("language_override", self.text.language_override.as_ref().map(Bson::from)),
            ("wildcardProjection", self.wildcard_projection.as_ref().map(Bson::from)),
            ("bits", self.geo.bits.clone()),
            ("min", self.geo.min.clone()),
            ("max", self.geo.max.clone()),
            ("coarsestIndexedLevel", self.geo.coarsest_level.clone()),
            ("finestIndexedLevel", self.geo.finest_level.clone()),
            ("collation", self.collation.as_ref().map(|stated| stated.as_document().into())),
        ];
        let mut stated = self.unknown.clone();
        for (name, value) in known {
            if let Some(value) = value {
                stated.insert(name, value);
            }
        }
        stated
    }
}

/// A server cuts a TTL to whole seconds, and lists it as any type of number.
fn whole_seconds(given: Bson) -> Bson {
    let Some(seconds) = value::number(&given) else { return given };
    let seconds = seconds as i64;
    i32::try_from(seconds).map_or(Bson::Int64(seconds), Bson::Int32)
}
