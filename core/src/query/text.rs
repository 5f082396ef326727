//! What a `$text` search looks for, closely enough to estimate it. The server stems words by
//! language and leaves out stop words, and this only takes off English endings.

use bson::Bson;

const ENDINGS: [&str; 4] = ["ing", "ed", "es", "s"];
/// Shorter words keep their ending, so that "is" and "bed" stay themselves.
const SHORTEST_STEM: usize = 3;

pub(crate) struct Search {
    terms: Vec<String>,
    excluded: Vec<String>,
    phrases: Vec<String>,
}

impl Search {
    pub(crate) fn of(operand: &Bson) -> Option<Search> {
        let search = operand.as_document()?.get_str("$search").ok()?.to_lowercase();
        let phrases = search.split('"').skip(1).step_by(2).map(str::to_owned).collect();
        let (excluded, wanted): (Vec<&str>, Vec<&str>) =
            search.split_whitespace().partition(|word| word.starts_with('-'));
        let stems_of =
            |words: Vec<&str>| words.into_iter().flat_map(stems).map(str::to_owned).collect();
        Some(Search { terms: stems_of(wanted), excluded: stems_of(excluded), phrases })
    }

    /// How many keys a scan reads for a document with this lower-case text: one for each term in it.
    pub(crate) fn keys_in(&self, text: &str) -> usize {
        self.terms.iter().filter(|term| has_stem(text, term)).count()
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        self.keys_in(text) > 0
            && self.phrases.iter().all(|phrase| text.contains(phrase))
            && !self.excluded.iter().any(|term| has_stem(text, term))
    }
}

fn has_stem(text: &str, term: &str) -> bool {
    text.contains(term) && stems(text).any(|stem| stem == term)
}

fn stems(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    words.filter(|word| !word.is_empty()).map(|word| {
        let mut shortened = ENDINGS.iter().filter_map(|ending| word.strip_suffix(ending));
        let stem = shortened.find(|stem| stem.len() >= SHORTEST_STEM).unwrap_or(word);
        let stem = without_doubled_end(stem);
        stem.strip_suffix('e').filter(|stem| stem.len() >= SHORTEST_STEM).unwrap_or(stem)
    })
}

/// As in "running", whose stem is "run".
fn without_doubled_end(stem: &str) -> &str {
    match stem.as_bytes() {
        [.., before, last] if before == last && last.is_ascii() && stem.len() > SHORTEST_STEM => {
            &stem[..stem.len() - 1]
        }
        _ => stem,
    }
}

#[cfg(test)]
mod tests {
    use bson::bson;

    use super::*;

    #[test]
    fn any_term_is_read_and_phrases_and_exclusions_then_decide() {
        let search = Search::of(&bson!({ "$search": "Cakes \"hot tea\" -milk" })).unwrap();
        assert_eq!(search.keys_in("a cake, and hot tea"), 3);
        assert!(search.matches("a cake, and hot tea"));
        assert!(!search.matches("a cake, and tea"));
        assert!(!search.matches("hot tea with milk"));
        assert_eq!(search.keys_in("pancake teapot"), 0);
        assert!(Search::of(&bson!({ "$search": "runs" })).unwrap().matches("running"));
    }
}
