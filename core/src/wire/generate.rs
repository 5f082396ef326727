//! Writes the hosts' types from the operations. The test fails while the files are out of date, and
//! `./dev types` rewrites them.

use std::{fs, path::Path};

use super::{FailureReply, operations};
use crate::operation::{
    Case, ToValue,
    schema::{Answer, Definition, Field, Schema, Signature},
};

const NOTICE: &str = "Generated from the core's operations by `./dev types`. Do not edit.";
/// A host adds these to a job's arguments itself, from the collection or database.
const SCOPES: [&str; 2] = ["namespace", "database"];

const TYPESCRIPT_HEAD: &str = r#"import type { Binary, Document, IndexDescription, Long } from "mongodb";
import type { Core } from "./core.js";
import type { Length } from "./id.js";
import type { Keys } from "./value.js";
"#;

const PYTHON_HEAD: &str = "from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, Protocol, TypedDict, overload

from ._core import Core, Document, Filter, Keys
from ._job import Live
";

struct Wire {
    schema: Schema,
    signatures: Vec<(&'static str, Signature)>,
}

impl Wire {
    fn read() -> Wire {
        let mut schema = Schema::default();
        FailureReply::spelling(&mut schema);
        let mut signatures: Vec<(&str, Signature)> = operations()
            .map(|operation| (operation.name, (operation.signature)(&mut schema)))
            .collect();
        signatures.sort_by_key(|(name, _)| *name);
        assert!(signatures.is_sorted_by(|a, b| a.0 < b.0), "two operations share a name");
        for (_, signature) in &mut signatures {
            if let Answer::Job(_) = signature.answer {
                signature.arguments.retain(|argument| !SCOPES.contains(&argument.name));
            }
        }
        Wire { schema, signatures }
    }

    fn jobs(&self, are_wanted: bool) -> impl Iterator<Item = &(&'static str, Signature)> {
        let is_job = |signature: &Signature| matches!(signature.answer, Answer::Job(_));
        self.signatures.iter().filter(move |(_, signature)| is_job(signature) == are_wanted)
    }

    fn to_typescript(&self) -> String {
        let mut text = format!("// {NOTICE}\n\n{TYPESCRIPT_HEAD}");
        for (name, definition) in &self.schema.definitions {
            let case = if definition.is_reply { Case::Camel } else { Case::Snake };
            let fields = typescript_fields(&definition.fields, case, "  ");
            text += &format!(
                "\n{}export interface {name} {{\n{fields}}}\n",
                typescript_doc(definition.doc, "")
            );
        }
        for (interface, are_jobs) in [("Operations", false), ("Jobs", true)] {
            text += &format!("\nexport interface {interface} {{\n");
            for (name, Signature { arguments, answer }) in self.jobs(are_jobs) {
                let request = match typescript_fields(arguments, Case::Snake, "      ") {
                    none if none.is_empty() => "Record<string, never>".to_owned(),
                    fields => format!("{{\n{fields}    }}"),
                };
                let reply = match answer {
                    Answer::Value(reply) | Answer::Job(reply) => &reply.typescript,
                    Answer::Object => "Core",
                };
                text += &format!(
                    "  {name:?}: {{\n    request: {request};\n    reply: {reply};\n  }};\n"
                );
            }
            text += "}\n";
        }
        text
    }

    fn to_python(&self) -> String {
        let mut text = format!(
            "# {NOTICE}\n# mypy: disable-error-code=\"performance-limit\"\n# fmt: off\n\n{PYTHON_HEAD}"
        );
        for (name, definition) in &self.schema.definitions {
            text += &python_class(name, definition);
        }
        for (protocol, are_jobs) in [("Operations", false), ("Jobs", true)] {
            text += &format!("\nclass {protocol}(Protocol):\n");
            for (name, signature) in self.jobs(are_jobs) {
                text += &python_overload(name, signature);
            }
        }
        text
    }
}

fn typescript_doc(lines: &[&str], indent: &str) -> String {
    match lines {
        [] => String::new(),
        _ => format!("{indent}/**{} */\n", lines.concat()),
    }
}

fn typescript_fields(fields: &[Field], case: Case, indent: &str) -> String {
    let line = |field: &Field| {
        let mark = if field.is_optional { "?" } else { "" };
        let doc = typescript_doc(field.doc, indent);
        format!("{doc}{indent}{}{mark}: {};\n", case.spell(field.name), field.spelling.typescript)
    };
    fields.iter().map(line).collect()
}

fn python_class(name: &str, definition: &Definition) -> String {
    let has_optional = definition.fields.iter().any(|field| field.is_optional);
    let total = if has_optional { ", total=False" } else { "" };
    let line = |field: &Field| format!("    {}: {}\n", field.name, field.spelling.python);
    format!(
        "\nclass {name}(TypedDict{total}):\n{}",
        definition.fields.iter().map(line).collect::<String>()
    )
}

fn python_overload(name: &str, Signature { arguments, answer }: &Signature) -> String {
    let parameter = |field: &Field| {
        let default = if field.is_optional { " = None" } else { "" };
        format!("        {}: {}{default},\n", field.name, field.spelling.python)
    };
    let parameters: String = arguments.iter().map(parameter).collect();
    let keywords = if parameters.is_empty() { "" } else { " *," };
    let reply = match answer {
        Answer::Value(reply) => reply.python.clone(),
        Answer::Object => "Core".to_owned(),
        Answer::Job(reply) => format!("Live[{}]", reply.python),
    };
    let head = format!("        self, operation: Literal[{name:?}], /,{keywords}\n");
    format!("    @overload\n    def __call__(\n{head}{parameters}    ) -> {reply}: ...\n")
}

#[test]
fn the_hosts_types_are_up_to_date() {
    let wire = Wire::read();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files =
        [("wasm/js/wire.ts", wire.to_typescript()), ("py/keywise/_wire.pyi", wire.to_python())];
    for (name, text) in files {
        if std::env::var_os("KEYWISE_WRITE_TYPES").is_some() {
            fs::write(root.join(name), &text).unwrap();
        }
        let is_current = fs::read_to_string(root.join(name)).is_ok_and(|written| written == text);
        assert!(is_current, "{name} is out of date; run ./dev types");
    }
}
