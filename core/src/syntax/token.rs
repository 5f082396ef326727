//! Tokens that say where to go on: opaque, URL-safe, and good for one query only.
//!
//! A token is a version byte, a digest, and a BSON position. The digest covers the position and
//! the query, so it catches damage and mix-ups. It is no signature: treat a position as input.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use bson::{Bson, Document, doc};
use md5::{Digest, Md5};

use crate::{
    error::{Error, Result, error},
    target::Namespace,
    value::{self, Fields},
};

const VERSION: u8 = 1;
/// Enough that a damaged token never passes by chance, and few enough to keep a token short.
const DIGEST_BYTES: usize = 8;

/// Writes and reads the tokens of one query.
pub(crate) struct Tokens {
    query: Vec<u8>,
    /// The same without its collection, as the tokens of earlier releases have it.
    on_any_collection: Option<Vec<u8>>,
    /// What a token must have come from, for the message.
    source: &'static str,
}

impl Tokens {
    pub(crate) fn of(query: Document, source: &'static str) -> Result<Tokens> {
        value::check_depth(&query)?;
        let query = encode(&doc! { "query": plain(query.into()) })?;
        Ok(Tokens { query, on_any_collection: None, source })
    }

    /// Ties the tokens that it writes to one collection.
    pub(crate) fn on(self, namespace: &Namespace) -> Result<Tokens> {
        let query = [&self.query[..], &encode(&doc! { "on": namespace.to_string() })?].concat();
        Ok(Tokens { query, on_any_collection: Some(self.query), ..self })
    }

    pub(crate) fn write(&self, position: &Document) -> Result<String> {
        let position = encode(position)?;
        Ok(BASE64.encode([vec![VERSION], digest(&self.query, &position), position].concat()))
    }

    pub(crate) fn read<T>(
        &self,
        token: &str,
        known: &[&str],
        read: impl FnOnce(Fields) -> Result<T>,
    ) -> Result<T> {
        let bytes = BASE64.decode(token.trim()).unwrap_or_default();
        let position = self.position_in(&bytes).ok_or_else(|| self.refusal())?;
        let fields = value::decode(position).and_then(|position| Fields::new(position, known));
        fields.and_then(read).map_err(|_| self.refusal())
    }

    /// The position in a token, if its version and its digest are right.
    fn position_in<'a>(&self, token: &'a [u8]) -> Option<&'a [u8]> {
        let (found, position) = token.strip_prefix(&[VERSION])?.split_at_checked(DIGEST_BYTES)?;
        let mut queries = [&self.query].into_iter().chain(&self.on_any_collection);
        queries.any(|query| found == digest(query, position)).then_some(position)
    }

    pub(crate) fn refusal(&self) -> Error {
        error!(BadToken, "this token is damaged, or comes from another {}", self.source)
            .with_hint("pass it on unchanged, or start again without one")
    }
}

fn digest(query: &[u8], position: &[u8]) -> Vec<u8> {
    Md5::new().chain_update(query).chain_update(position).finalize()[..DIGEST_BYTES].into()
}

fn encode(document: &Document) -> Result<Vec<u8>> {
    document.to_vec().map_err(|cause| error!(BadArgument, "a value is not valid BSON: {cause}"))
}

/// Languages disagree on the type of a whole number, and a token must pass between them.
fn plain(value: Bson) -> Bson {
    match value {
        Bson::Document(fields) => {
            Bson::Document(fields.into_iter().map(|(name, value)| (name, plain(value))).collect())
        }
        Bson::Array(items) => items.into_iter().map(plain).collect(),
        other => value::integer(&other).map_or(other, Bson::Int64),
    }
}
