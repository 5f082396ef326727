//! What comes along when text is copied from a terminal: prompts, and the shell's own remarks.
//!
//! Lines are blanked and never removed, so that an error's line and column are those of the paste.

use super::without_bom;

/// What a shell shows before the second and later lines of one input.
const CONTINUATIONS: [&str; 3] = ["...:", "...", "|"];
/// How the lines start that a shell prints of its own accord, in lower case.
const REMARKS: [&str; 16] = [
    "```",
    "switched to db ",
    "already on db ",
    "warning:",
    "deprecationwarning:",
    "mongoshwarning:",
    "(node:",
    "(use `node ",
    "type \"it\" for more",
    "current mongosh log id:",
    "connecting to:",
    "using mongodb:",
    "using mongosh:",
    "for mongosh info see:",
    "mongodb shell version",
    "mongodb server version",
];

/// Keeps what a shell printed, and blanks what was typed, such as `test> db.logs.find().explain()`.
pub(crate) fn without_prompts(text: &str) -> String {
    let mut lines = Vec::new();
    let mut is_typing = false;
    for line in without_bom(text).lines() {
        let continues =
            after_continuation(line).is_some() && (is_typing || line.starts_with(['.', '|']));
        // A call that was copied without its prompt may go on with `.sort(…)`.
        let continues = continues || (is_typing && line.trim_start().starts_with('.'));
        is_typing = continues || after_prompt(line).is_some() || is_bare_input(line);
        // Ruby's shell marks a result with an arrow.
        let printed = line.strip_prefix("=>").unwrap_or(line);
        lines.push(if is_typing || is_remark(line) { "" } else { printed });
    }
    lines.join("\n")
}

/// Whether a line is surely a prompt or a shell's remark. A damaged line of a log may hold a `>` too.
pub(crate) fn is_shell_talk(line: &str) -> bool {
    let typed = after_prompt(line).map_or(line, str::trim);
    matches!(typed, "" | "it") || is_bare_input(typed) || is_remark(line)
}

/// Keeps what was typed, with spaces in the place of its prompts.
pub(super) fn typed_text(text: &str) -> String {
    let mut lines = Vec::new();
    for line in without_bom(text).lines() {
        // A spread, such as `...rest`, has no space after its dots.
        let continued = after_continuation(line)
            .filter(|rest| !rest.starts_with(|c: char| c.is_alphabetic() || "_$({".contains(c)));
        let typed =
            if is_remark(line) { "" } else { continued.or(after_prompt(line)).unwrap_or(line) };
        let prompt_width = line.chars().count() - typed.chars().count();
        lines.push(" ".repeat(prompt_width) + typed);
    }
    lines.join("\n")
}

/// What follows the prompt, if the line starts with one, such as `rs0 [direct: primary] test>`.
pub(crate) fn after_prompt(line: &str) -> Option<&str> {
    if let Some((number, typed)) = line.strip_prefix("In [").and_then(|rest| rest.split_once("]:"))
    {
        return number.parse::<u32>().is_ok().then_some(typed);
    }
    let (prompt, typed) = line.split_once('>')?;
    // Ruby's prompts, such as `irb(main):001:0>`, have brackets. Those of a call come after a dot.
    let is_call = prompt.contains('.') && prompt.contains('(') && !prompt.contains("):");
    let is_list = prompt.starts_with('[') && !prompt.contains("] ");
    let is_code = prompt.contains(['{', '"', '\'', '“', '‘', '/', '=', '<', '#', '`']);
    let is_indented = line.starts_with([' ', '\t']);
    (!is_call && !is_list && !is_code && !is_indented).then(|| typed.trim_start_matches('>'))
}

fn after_continuation(line: &str) -> Option<&str> {
    let rest = CONTINUATIONS.iter().find_map(|mark| line.trim_start().strip_prefix(mark))?;
    // mongosh adds dots for each bracket that is open.
    let after_dots = rest.trim_start_matches('.');
    Some(if after_dots.starts_with(' ') { after_dots } else { rest })
}

/// Whether a line is a shell's input that was copied without its prompt.
fn is_bare_input(line: &str) -> bool {
    ["use ", "use(", "db.", "db["].iter().any(|start| line.starts_with(start))
}

fn is_remark(line: &str) -> bool {
    let starts_with = |remark: &&str| {
        line.get(..remark.len()).is_some_and(|start| start.eq_ignore_ascii_case(remark))
    };
    // An unindented `warning: "…",` is a field of a document.
    let is_field = line
        .strip_prefix("warning: ")
        .is_some_and(|value| value.starts_with(['"', '\'', '{', '[']));
    REMARKS.iter().any(starts_with) && !is_field
}
