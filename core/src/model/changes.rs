//! The steps that bring a database to its model, as words, as commands and as a shell script.

use std::fmt;

use bson::{Document, doc};

use super::{Deployed, Model};
use crate::{
    finding::{Finding, Severity},
    index::Index,
    report::one_line,
    syntax::{on_collection, print, print_document},
    target::{Namespace, Version},
};

/// The kind of a [`Change`].
///
/// ```
#[doc = include_str!("example_diff.txt")]
/// assert_eq!(changes.steps[0].action(), keywise::Action::Create);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Build an index.
    Create,
    /// Change an index in place, with `collMod`.
    Modify,
    /// Shard the collection.
    Shard,
    /// Drop an index.
    Drop,
}

impl Action {
    /// `"create"`, `"modify"`, `"shard"` or `"drop"`.
    ///
    /// ```
    /// assert_eq!(keywise::Action::Drop.as_str(), "drop");
    /// ```
    pub fn as_str(self) -> &'static str {
        match self {
            Action::Create => "create",
            Action::Modify => "modify",
            Action::Shard => "shard",
            Action::Drop => "drop",
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    Create,
    /// The fields of `collMod`'s `index`.
    Set(Document),
    MakeUnique,
    /// The options of `shardCollection`.
    Shard(Document),
    Drop,
}

/// One step. It prints as a line for a person to review.
///
/// ```
#[doc = include_str!("example_diff.txt")]
/// let line = "users: create email_1 on { email: 1 } with { unique: true }";
/// assert_eq!(changes.steps[0].to_string(), line);
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Change {
    pub(crate) collection: String,
    /// The index concerned, or the shard key.
    pub(crate) index: Index,
    pub(crate) edit: Edit,
    pub(crate) needs_drop: bool,
    /// Whether it is part of a rebuild that changes nothing but an index's name.
    pub(crate) only_renames: bool,
    /// The index of the model, if this step's own only stands in for it.
    pub(crate) stands_in_for: Option<Index>,
}

impl Change {
    pub(super) fn new(collection: &str, index: Index, edit: Edit) -> Change {
        Change {
            collection: collection.to_owned(),
            index,
            edit,
            needs_drop: false,
            only_renames: false,
            stands_in_for: None,
        }
    }

    /// What the step does.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// assert_eq!(changes.steps[0].action().as_str(), "create");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn action(&self) -> Action {
        match self.edit {
            Edit::Create => Action::Create,
            Edit::Set(_) | Edit::MakeUnique => Action::Modify,
            Edit::Shard(_) => Action::Shard,
            Edit::Drop => Action::Drop,
        }
    }

    /// The collection's name.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// assert_eq!(changes.steps[0].collection(), "users");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collection(&self) -> &str {
        &self.collection
    }

    /// The index concerned, or the shard key.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// assert_eq!(changes.steps[0].index().name(), "email_1");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Whether the step drops an index or depends on that, and so runs only when drops are allowed.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// assert!(!changes.steps[0].needs_drop());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn needs_drop(&self) -> bool {
        self.needs_drop
    }

    pub(crate) fn coll_mod(&self, settings: Document) -> Document {
        let mut index = doc! { "name": &self.index.name };
        index.extend(settings);
        doc! { "collMod": &self.collection, "index": index }
    }

    /// The commands of the step, in order. Those of a shard step run on `admin`.
    pub(crate) fn commands(&self, database: &str) -> Vec<Document> {
        let Change { collection, index, .. } = self;
        match &self.edit {
            Edit::Create => {
                vec![doc! { "createIndexes": collection, "indexes": [index.to_document()] }]
            }
            Edit::Set(settings) => vec![self.coll_mod(settings.clone())],
            Edit::MakeUnique => {
                ["prepareUnique", "unique"].map(|flag| self.coll_mod(doc! { flag: true })).into()
            }
            Edit::Shard(options) => {
                let namespace = Namespace::new(database, collection).to_string();
                let mut command = doc! { "shardCollection": namespace, "key": index.key() };
                command.extend(options.clone());
                vec![command]
            }
            Edit::Drop => vec![doc! { "dropIndexes": collection, "index": &index.name }],
        }
    }

    /// The step for mongosh, on its current `db`.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// let command = r#"db.getCollection("users").createIndex({ email: 1 }, { unique: true });"#;
    /// assert_eq!(changes.steps[0].to_shell(), command);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_shell(&self) -> String {
        let on = on_collection(&self.collection);
        match &self.edit {
            Edit::Create => format!("{};", self.index.create_command(&self.collection)),
            Edit::Drop => format!("{on}.dropIndex({});", print(&self.index.name().into())),
            Edit::Shard(options) => {
                let key = print_document(&self.index.key());
                let mut fields = format!("shardCollection: {on}.getFullName(), key: {key}");
                for (name, value) in options {
                    fields += &format!(", {name}: {}", print(value));
                }
                format!("if (db.hello().msg === \"isdbgrid\")\n  db.adminCommand({{ {fields} }});")
            }
            Edit::Set(_) | Edit::MakeUnique => {
                let line = |command| format!("db.runCommand({});", print_document(command));
                self.commands("").iter().map(line).collect::<Vec<_>>().join("\n")
            }
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = one_line(&self.index.name);
        let key = print_document(&self.index.key());
        write!(f, "{}: ", one_line(&self.collection))?;
        match &self.edit {
            Edit::Create if self.index.options.is_empty() => write!(f, "create {name} on {key}"),
            Edit::Create => {
                let options = print_document(&self.index.options.to_document());
                write!(f, "create {name} on {key} with {options}")
            }
            Edit::Set(settings) => write!(f, "set {} on {name}", print_document(settings)),
            Edit::MakeUnique => write!(f, "make {name} unique"),
            Edit::Shard(_) => write!(f, "shard by {key}"),
            Edit::Drop => write!(f, "drop {name} on {key}"),
        }
    }
}

/// What [`diff`](crate::diff) found, and [`apply`](crate::apply) takes.
///
/// ```
#[doc = include_str!("example_diff.txt")]
/// assert!(changes.to_string().starts_with("To match the model:\n  users: create email_1"));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Changes {
    /// The steps, in the order in which they run. Those that need a drop come last.
    pub steps: Vec<Change>,
    /// What would go wrong, and what stays as it is.
    pub findings: Vec<Finding>,
    pub(crate) model: Model,
    /// For each index that must be there before a drop and may be unfinished, the step that waits.
    pub(crate) waits: Vec<Change>,
    /// The collections on which a step can succeed on one shard and fail on another.
    pub(crate) on_shards: Vec<String>,
}

impl Changes {
    /// Whether the database already is as its model says, apart from the names of its indexes.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// assert!(!changes.is_empty());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn is_empty(&self) -> bool {
        self.steps.iter().all(|step| step.only_renames)
            && self.findings.iter().all(|finding| finding.severity < Severity::Error)
    }

    /// The steps as a mongosh script. Unless `drop` is set, those that need a drop are comments.
    ///
    /// ```
    #[doc = include_str!("example_diff.txt")]
    /// assert_eq!(changes.to_script(false), changes.steps[0].to_shell() + "\n");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_script(&self, drop: bool) -> String {
        let mut script = String::new();
        for step in &self.steps {
            let is_left_out = step.needs_drop && !drop;
            script += &if is_left_out { commented(&step.to_shell()) } else { step.to_shell() };
            script.push('\n');
        }
        script
    }
}

fn commented(code: &str) -> String {
    // Left as they are, these two would end a JavaScript comment.
    let code = code.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029");
    format!("// {}", code.replace('\n', "\n// "))
}

impl Model {
    /// The mongosh script that sets up an empty database. It shards only on a cluster.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// assert!(model.to_script().contains("createIndex({ email: 1 }, { unique: true })"));
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_script(&self) -> String {
        let empty = Deployed { can_shard: true, ..Deployed::default() };
        let steps = self.collections.iter().flat_map(|collection| {
            collection.steps(&collection.indexes(), &empty, Version::default()).steps
        });
        steps.map(|step| step.to_shell() + "\n").collect()
    }
}
