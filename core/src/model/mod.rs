//! Key models: keys are declared once, and the indexes, the shard key and the queries follow.

mod amend;
mod apply;
mod backfill;
mod changes;
mod collation;
mod collection;
mod deployed;
mod derived;
mod diff;
mod duplicates;
mod file;
mod key;
mod lint;
mod lint_data;
mod primary;
mod pull;
mod read;
pub(crate) mod report;
mod restamp;
mod splice;
mod steps;
#[cfg(feature = "wire")]
pub(crate) mod wire;
mod write;

use crate::error::{Result, error};

pub(crate) use amend::Amendment;
pub use apply::{Applied, Apply, apply};
pub use backfill::{Backfill, Backfilled, backfill};
pub(crate) use changes::Edit;
pub use changes::{Action, Change, Changes};
pub use collection::Collection;
pub(crate) use deployed::Deployed;
pub(crate) use derived::Derived;
pub use diff::diff;
pub(crate) use file::parse as parse_toml;
pub(crate) use lint::{looks_like_a_time_or_counter, unshardable};
pub use lint_data::lint;
use primary::PrimaryKey;
pub use pull::pull;
pub(crate) use write::Draft;

/// The keys and indexes of a database's collections.
///
/// ```
/// use keywise::{Model, bson::doc};
/// let model = Model::parse(r#"
///     version = 1
///     [collections.people.primary_key]
///     path = "fullName"
///     fields = ["last", "first"]
///     partition = ["last"]
/// "#)?;
/// assert_eq!(model.collection("people")?.shard_key(), Some(doc! { "fullName.last": 1 }));
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Model {
    text: String,
    pub(crate) collections: Vec<Collection>,
}

impl Model {
    /// Reads a model file's text.
    ///
    /// Fails with [`Code::Syntax`](crate::Code::Syntax) if it is not TOML, with
    /// [`Code::BadFormat`](crate::Code::BadFormat) if it is of another version, and with
    /// [`Code::BadModel`](crate::Code::BadModel) or a more exact code if a declaration is wrong.
    /// The error gives its line and column.
    ///
    /// ```
    /// let error = keywise::Model::parse("version = 1\n[collections.users]\nkey = 1").unwrap_err();
    /// assert_eq!((error.line(), error.hint()), (Some(3), Some("did you mean `keys`?")));
    /// ```
    pub fn parse(text: &str) -> Result<Model> {
        Ok(Model { collections: file::parse(text, read::collections)?, text: text.to_owned() })
    }

    /// The model as a file's text: what was read, or what [`pull`](crate::pull) wrote.
    ///
    /// ```
    /// assert_eq!(keywise::Model::parse("version = 1 # ours")?.to_toml(), "version = 1 # ours");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn to_toml(&self) -> &str {
        &self.text
    }

    /// The collections, in the order of the file.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// assert_eq!(model.collections()[0].name(), "users");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collections(&self) -> &[Collection] {
        &self.collections
    }

    /// The collection of this name.
    ///
    /// Fails with [`Code::UnknownCollection`](crate::Code::UnknownCollection) if the model has
    /// none.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// assert!(model.collection("users").is_ok() && model.collection("user").is_err());
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn collection(&self, name: &str) -> Result<&Collection> {
        self.collections.iter().find(|collection| collection.name() == name).ok_or_else(|| {
            let known: Vec<&str> = self.collections.iter().map(Collection::name).collect();
            error!(UnknownCollection, "the model has no collection `{name}`")
                .suggesting(name, &known)
        })
    }
}
