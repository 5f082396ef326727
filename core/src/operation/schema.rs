//! What the operations' types look like from TypeScript and Python. Only the generator needs it.

use std::collections::BTreeMap;

use super::{Handler, Outcome};

/// One type, in both languages.
#[derive(Clone)]
pub(crate) struct Spelling {
    pub typescript: String,
    pub python: String,
}

impl Spelling {
    pub(crate) fn new(typescript: impl Into<String>, python: impl Into<String>) -> Spelling {
        Spelling { typescript: typescript.into(), python: python.into() }
    }

    pub(crate) fn one_of(words: &[&str]) -> Spelling {
        let quoted: Vec<String> = words.iter().map(|word| format!("{word:?}")).collect();
        Spelling::new(quoted.join(" | "), format!("Literal[{}]", quoted.join(", ")))
    }

    pub(crate) fn or(self, other: Spelling) -> Spelling {
        Spelling::new(
            format!("{} | {}", self.typescript, other.typescript),
            format!("{} | {}", self.python, other.python),
        )
    }

    pub(crate) fn or_null(self) -> Spelling {
        let holds_null = self.typescript == "unknown";
        if holds_null { self } else { self.or(Spelling::new("null", "None")) }
    }

    /// A list in a reply.
    pub(crate) fn list(self) -> Spelling {
        Spelling::new(format!("{}[]", self.typescript), format!("list[{}]", self.python))
    }

    /// A list in a request, which is only read.
    pub(crate) fn sequence(self) -> Spelling {
        Spelling::new(
            format!("readonly {}[]", self.typescript),
            format!("Sequence[{}]", self.python),
        )
    }
}

pub(crate) struct Field {
    pub name: &'static str,
    pub doc: &'static [&'static str],
    pub spelling: Spelling,
    pub is_optional: bool,
}

/// A request or a reply.
pub(crate) trait Struct {
    const NAME: &str;
    const DOC: &[&str];

    fn fields(schema: &mut Schema) -> Vec<Field>;
}

pub(crate) struct Definition {
    pub doc: &'static [&'static str],
    pub fields: Vec<Field>,
    pub is_reply: bool,
}

pub(crate) enum Answer {
    Value(Spelling),
    Object,
    Job(Spelling),
}

pub(crate) struct Signature {
    pub arguments: Vec<Field>,
    pub answer: Answer,
}

/// The structs that the signatures so far name.
#[derive(Default)]
pub(crate) struct Schema {
    pub definitions: BTreeMap<&'static str, Definition>,
    /// The Rust type behind each name, to catch two that share one.
    owners: BTreeMap<&'static str, &'static str>,
}

impl Schema {
    pub(crate) fn signature<S, R: Struct, H: Handler<S, R>>(&mut self, _: H) -> Signature {
        Signature { arguments: R::fields(self), answer: H::Reply::describe(self) }
    }

    pub(crate) fn define_request<T: Struct>(&mut self) -> Spelling {
        self.define::<T>(T::NAME, false)
    }

    pub(crate) fn define_reply<T: Struct>(&mut self) -> Spelling {
        self.define::<T>(T::NAME.trim_end_matches("Reply"), true)
    }

    fn define<T: Struct>(&mut self, name: &'static str, is_reply: bool) -> Spelling {
        let owner = std::any::type_name::<T>();
        // The owner is noted first, because a struct may hold a list of itself.
        match self.owners.insert(name, owner) {
            Some(known) => assert_eq!(known, owner, "two structs are called {name}"),
            None => {
                let fields = T::fields(self);
                self.definitions.insert(name, Definition { doc: T::DOC, fields, is_reply });
            }
        }
        Spelling::new(name, name)
    }
}
