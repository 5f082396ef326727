//! A change of indexes: advice, perhaps edited, or what a model calls for.

use bson::{Bson, Document};

use super::Advice;
use crate::{
    code::Code,
    error::{Result, error},
    index::Index,
    model::Model,
    syntax,
    target::Namespace,
    value::{self, FromValue},
};

/// Other fields are passed over, but with these a change would silently be another than was meant.
const MISSPELT_LISTS: [&str; 4] = ["creates", "Create", "drops", "Drop"];
const INDEX_OPTIONS: [&str; 8] = [
    "unique",
    "sparse",
    "hidden",
    "collation",
    "partialFilterExpression",
    "expireAfterSeconds",
    "weights",
    "wildcardProjection",
];

/// Indexes to build, to drop and to unhide.
///
/// ```
/// let json = r#"{"create": [{"namespace": "shop.orders", "key": {"status": 1}}]}"#;
/// let proposal = keywise::Proposal::from_json(json)?.drop(&"shop.orders".parse()?, "old_1");
/// # Ok::<(), keywise::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Proposal {
    /// In the order to build them in.
    pub(crate) create: Vec<(Namespace, Index)>,
    pub(crate) drop: Vec<(Namespace, String)>,
    pub(crate) unhide: Vec<(Namespace, String)>,
    /// Each of its collections is to have its indexes, and no other.
    pub(crate) model: Option<Model>,
}

impl Proposal {
    /// Reads the JSON of `keywise advise --json`. Of each index to create it takes `namespace`,
    /// `key` and, if they are there, `name` and `options`. Of each drop it takes `namespace` and
    /// `name`.
    ///
    /// Fails with [`Code::BadFormat`] if the text is not such JSON.
    ///
    /// ```
    /// assert!(keywise::Proposal::from_json(r#"{"create": [], "drop": []}"#).is_ok());
    /// assert_eq!(keywise::Proposal::from_json("[1]").unwrap_err().code(), keywise::Code::BadFormat);
    /// ```
    pub fn from_json(text: &str) -> Result<Proposal> {
        Proposal::from_value(text.into())
    }

    /// What `apply` with drops would do to the model's collections.
    ///
    /// ```
    /// let model = keywise::Model::parse("version = 1\n[collections.users]\nkeys = ['email']")?;
    /// let proposal = keywise::Proposal::of_model(&model);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn of_model(model: &Model) -> Proposal {
        Proposal { model: Some(model.clone()), ..Proposal::default() }
    }

    /// One more index to build.
    ///
    /// ```
    /// let index = keywise::Index::try_from(keywise::bson::doc! { "status": 1 })?;
    /// let proposal = keywise::Proposal::default().create(&"shop.orders".parse()?, index);
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn create(mut self, namespace: &Namespace, index: Index) -> Proposal {
        self.create.push((namespace.clone(), index));
        self
    }

    /// One more index to drop, by its name.
    ///
    /// ```
    /// let proposal = keywise::Proposal::default().drop(&"shop.orders".parse()?, "status_1");
    /// # Ok::<(), keywise::Error>(())
    /// ```
    pub fn drop(mut self, namespace: &Namespace, name: &str) -> Proposal {
        self.drop.push((namespace.clone(), name.to_owned()));
        self
    }

    /// Leaves out the steps on other databases.
    pub(crate) fn keep_to(&mut self, database: &str) {
        self.create.retain(|(namespace, _)| namespace.database() == database);
        self.drop.retain(|(namespace, _)| namespace.database() == database);
        self.unhide.retain(|(namespace, _)| namespace.database() == database);
    }

    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &Namespace> {
        let named = self.drop.iter().chain(&self.unhide).map(|(namespace, _)| namespace);
        self.create.iter().map(|(namespace, _)| namespace).chain(named)
    }

    fn read(value: Bson) -> Result<Proposal> {
        let advice = Document::from_value(value)?;
        if advice.get("version").is_some_and(|version| value::integer(version) != Some(1)) {
            return Err(error!(BadFormat, "its `version` is not 1").with_hint("upgrade keywise"));
        }
        if !advice.contains_key("create") && !advice.contains_key("drop") {
            return Err(error!(BadFormat, "it has neither `create` nor `drop`")
                .with_hint("give the output of `keywise advise --json`"));
        }
        if let Some(list) = MISSPELT_LISTS.iter().find(|list| advice.contains_key(list)) {
            return Err(error!(BadFormat, "its lists are `create` and `drop`, and not `{list}`"));
        }
        let mut proposal = Proposal::default();
        for entry in entries(&advice, "create")? {
            if let Some(option) = INDEX_OPTIONS.iter().find(|option| entry.contains_key(option)) {
                return Err(error!(BadFormat, "an index's `{option}` belongs in its `options`"));
            }
            let mut spec = Document::from_value(
                entry
                    .get("options")
                    .filter(|options| **options != Bson::Null)
                    .cloned()
                    .unwrap_or(Document::new().into()),
            )?;
            spec.insert("key", required(&entry, "key")?);
            if let Some(name) = entry.get("name").filter(|name| **name != Bson::Null) {
                spec.insert("name", name);
            }
            proposal.create.push((namespace_of(&entry)?, Index::from_value(spec.into())?));
        }
        for entry in entries(&advice, "drop")? {
            let namespace = namespace_of(&entry)?;
            proposal.drop.push((namespace, String::from_value(required(&entry, "name")?)?));
        }
        for entry in entries(&advice, "findings")? {
            if let (Ok("missing_index"), Ok(namespace), Ok(name)) =
                (entry.get_str("code"), entry.get_str("namespace"), entry.get_str("index"))
            {
                proposal.unhide.push((namespace.parse()?, name.to_owned()));
            }
        }
        Ok(proposal)
    }
}

fn unreadable(cause: crate::error::Error) -> crate::error::Error {
    cause.recoded(Code::BadFormat, "cannot read this as advice")
}

fn entries(advice: &Document, list: &str) -> Result<Vec<Document>> {
    advice.get(list).map_or(Ok(Vec::new()), |entries| Vec::from_value(entries.clone()))
}

fn namespace_of(entry: &Document) -> Result<Namespace> {
    String::from_value(required(entry, "namespace")?)?.parse()
}

fn required(entry: &Document, name: &str) -> Result<Bson> {
    entry.get(name).cloned().ok_or_else(|| error!(BadFormat, "an index in it has no `{name}`"))
}

/// Advice as text, or as the data that a host holds.
impl FromValue for Proposal {
    fn from_value(value: Bson) -> Result<Proposal> {
        match value {
            Bson::String(text) => syntax::parse(&text).and_then(Proposal::read),
            data => Proposal::read(data),
        }
        .map_err(unreadable)
    }
}

/// All that the advice says to build, to drop and to unhide.
impl From<&Advice> for Proposal {
    fn from(advice: &Advice) -> Proposal {
        let hidden = advice.findings.iter().filter(|finding| finding.code == Code::MissingIndex);
        Proposal {
            create: advice
                .create
                .iter()
                .map(|new| (new.namespace.clone(), new.index.clone()))
                .collect(),
            drop: advice.drop.iter().map(|old| (old.namespace.clone(), old.name.clone())).collect(),
            unhide: hidden
                .filter_map(|finding| {
                    finding.namespace.as_ref()?.parse().ok().zip(finding.index.clone())
                })
                .collect(),
            model: None,
        }
    }
}
