//! The parts of an `$expr` that an index can serve: the comparison of a field with a constant,
//! and an `$and` or `$or` of those.

use bson::Bson;

use super::{Conjunction, Leaf, Logic, Test, operator::Inequality};

const EXPR: &str = "$expr";

impl<'a> Conjunction<'a> {
    pub(super) fn add_expression(&mut self, expression: &'a Bson) {
        let call = expression.as_document().and_then(|call| call.iter().next());
        let Some((operator, Bson::Array(arguments))) = call else {
            return self.opaque.push(EXPR);
        };
        match (Logic::named(operator), arguments.as_slice()) {
            (Some(Logic::And), _) => {
                for argument in arguments {
                    self.add_expression(argument);
                }
            }
            (Some(Logic::Or), _) => {
                self.add_or(arguments.iter().map(Conjunction::of_expression).collect())
            }
            (_, [left, right]) if operator == "$eq" => self.add_comparison(None, left, right),
            (_, [left, right])
                if operator == "$in"
                    && let Some(path) = field(left)
                    && let Some(values) = literals(right) =>
            {
                let test = Test::In(values.into());
                self.leaves.push(Leaf { test, is_expr_list: true, ..leaf(path, None, right) });
            }
            (_, [left, right]) if let Some(inequality) = Inequality::named(operator) => {
                self.add_comparison(Some(inequality), left, right)
            }
            _ => self.opaque.push(EXPR),
        }
    }

    fn of_expression(expression: &'a Bson) -> Conjunction<'a> {
        let mut all = Conjunction::default();
        all.add_expression(expression);
        all
    }

    /// Adds an inequality, or with `None` an equality.
    fn add_comparison(&mut self, inequality: Option<Inequality>, left: &'a Bson, right: &'a Bson) {
        if let (Some(path), Some(operand)) = (field(left), literal(right)) {
            self.leaves.push(leaf(path, inequality, operand));
        } else if let (Some(operand), Some(path)) = (literal(left), field(right)) {
            self.leaves.push(leaf(path, inequality.map(Inequality::flipped), operand));
        } else if field(left).or(field(right)).is_some()
            && (is_constant(left) || is_constant(right))
        {
            // The server works out an expression that reads no field, and keywise does not.
            self.unmodelled = Some("an $expr with a computed constant");
        } else {
            self.opaque.push(EXPR);
        }
    }
}

fn leaf<'a>(path: &'a str, inequality: Option<Inequality>, operand: &'a Bson) -> Leaf<'a> {
    let test = match inequality {
        Some(inequality) => Test::compare(inequality, operand),
        None => Test::equal_to(operand),
    };
    Leaf {
        path: path.into(),
        test,
        negated: false,
        element: None,
        in_expr: true,
        array_bytes: None,
        is_expr_list: false,
    }
}

/// The path in `"$path"`. A `"$$name"` is a variable.
fn field(expression: &Bson) -> Option<&str> {
    expression.as_str()?.strip_prefix('$').filter(|path| !path.starts_with('$'))
}

/// The value of an expression that needs no working out.
fn literal(expression: &Bson) -> Option<&Bson> {
    match expression {
        Bson::Document(call) => call.get("$literal"),
        Bson::Array(_) => None,
        _ => field(expression).is_none().then_some(expression),
    }
}

/// The values of a list that needs no working out.
fn literals(expression: &Bson) -> Option<Vec<Bson>> {
    match expression {
        Bson::Array(items) => items.iter().map(|item| literal(item).cloned()).collect(),
        _ => literal(expression)?.as_array().cloned(),
    }
}

fn is_constant(expression: &Bson) -> bool {
    match expression {
        Bson::String(text) => !text.starts_with('$'),
        Bson::Document(call) => !call.contains_key("$rand") && call.values().all(is_constant),
        Bson::Array(items) => items.iter().all(is_constant),
        _ => true,
    }
}
