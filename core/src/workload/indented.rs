//! Entries that span lines, as mongosh, Compass and jq print them.
//!
//! Each entry is found by its braces and parsed alone, so a damaged one costs no other, and a file
//! of any length takes the memory of one entry.

use super::{
    Workload,
    lines::{SERVER_LINE_START, append},
};
use crate::{error::Result, syntax};

/// An entry so far.
#[derive(Clone, Debug)]
pub(super) struct Block {
    text: Vec<u8>,
    first_line: u64,
    /// The indent of the line that opened it.
    indent: usize,
    /// Whether its fields stand further in than its brace. A paste may have lost its indents.
    is_indented: bool,
    open_braces: usize,
}

fn indent_of(line: &[u8]) -> usize {
    line.len() - line.trim_ascii_start().len()
}

impl Block {
    /// Whether a line, without the blanks around it, holds just the start of an entry.
    pub(super) fn is_opened_by(line: &[u8]) -> bool {
        let Some(before) = line.strip_suffix(b"{") else { return false };
        matches!(before.trim_ascii(), b"" | b"[" | b"\"attr\":" | b"attr:")
    }

    /// Whether a line starts another entry, though this one has not been closed.
    pub(super) fn is_cut_off_by(&self, line: &[u8]) -> bool {
        let starts_entry =
            line.trim_ascii_start().starts_with(b"{") && indent_of(line) <= self.indent;
        let awaits_value = || matches!(self.text.trim_ascii_end(), [.., b'[' | b',' | b':']);
        starts_entry && (self.is_indented || line.starts_with(SERVER_LINE_START) || !awaits_value())
    }

    /// How many bytes of a line belong to this entry. No string spans lines.
    fn scan(&mut self, line: &[u8]) -> usize {
        let mut open_quote = None;
        let mut bytes = line.iter().enumerate();
        while let Some((at, byte)) = bytes.next() {
            match (open_quote, byte) {
                (_, b'\\') => _ = bytes.next(),
                (Some(quote), _) if quote == byte => open_quote = None,
                (None, b'"' | b'\'' | b'`') => open_quote = Some(byte),
                // A pattern may hold a quote or a brace. A slash with no partner divides.
                (None, b'/') if line[at + 1..].contains(&b'/') => open_quote = Some(byte),
                (None, b'{') => self.open_braces += 1,
                (None, b'}') => {
                    self.open_braces = self.open_braces.saturating_sub(1);
                    if self.open_braces == 0 {
                        return at + 1;
                    }
                }
                _ => {}
            }
        }
        line.len()
    }
}

impl Workload {
    /// Reads a line that may end one entry and start others, as `},{` does.
    pub(super) fn add_to_blocks(&mut self, line: &[u8]) -> Result<()> {
        let (line_number, indent) = (self.file.line_number, indent_of(line));
        let mut rest = line;
        while !rest.is_empty() {
            let Some(block) = &mut self.file.block else {
                let Some(start) = memchr::memchr(b'{', rest) else { break };
                rest = &rest[start..];
                self.file.block = Some(Block {
                    text: Vec::new(),
                    first_line: line_number,
                    indent,
                    is_indented: false,
                    open_braces: 0,
                });
                continue;
            };
            block.is_indented |= indent > block.indent && indent < line.len();
            let (own, after) = rest.split_at(block.scan(rest));
            append(&mut block.text, own)?;
            rest = after;
            if block.open_braces == 0 {
                self.end_block()?;
            }
        }
        Ok(())
    }

    pub(super) fn end_block(&mut self) -> Result<()> {
        let Some(block) = self.file.block.take() else { return Ok(()) };
        let is_read = self.record(&block.text)?;
        if !is_read && self.file.lines == 0 {
            // Blank lines in the place of those before keep the error's line number right.
            let before = "\n".repeat(block.first_line.saturating_sub(1) as usize);
            self.file.first_error =
                syntax::parse(&(before + &String::from_utf8_lossy(&block.text))).err();
        }
        self.count_record(block.first_line, is_read);
        Ok(())
    }
}
