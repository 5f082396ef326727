//! The verdict on a log in the forms that CI services read.

use maud::{PreEscaped, html};

use super::Checked;
use crate::{finding::Severity, report::one_line};

impl Checked {
    /// JUnit XML, with a failed test for each shape to fix and a skipped one for each that is accepted.
    ///
    /// ```
    /// fn save(checked: &keywise::Checked) -> std::io::Result<()> {
    ///     std::fs::write("keywise.xml", checked.to_junit())
    /// }
    /// ```
    pub fn to_junit(&self) -> String {
        let tests = self.unserved.len() + self.accepted.len() + 1;
        let xml = html! {
            (PreEscaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"))
            testsuites {
                testsuite name="keywise" tests=(tests) failures=(self.unserved.len()) errors="0" skipped=(self.accepted.len()) {
                    testcase classname="keywise" name="the log holds queries" {
                        system-out { (self.notes().chain([self.summary()]).collect::<Vec<_>>().join("\n")) }
                    }
                    @for unserved in &self.unserved {
                        testcase classname=(one_line(unserved.namespace.collection())) name=(one_line(&unserved.shape)) {
                            failure type=(unserved.code) message=(unserved.title()) { (unserved.details().join("\n")) }
                        }
                    }
                    @for accepted in &self.accepted {
                        testcase classname=(one_line(accepted.namespace.collection())) name=(one_line(&accepted.shape)) {
                            skipped message=(one_line(accepted.reason.as_deref().unwrap_or("in the baseline"))) {}
                        }
                    }
                }
            }
        };
        // XML has no way to write these two.
        xml.into_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
    }

    /// The workflow commands that GitHub Actions shows as annotations.
    ///
    /// ```
    /// fn annotate(checked: &keywise::Checked) {
    ///     println!("{}", checked.to_github());
    /// }
    /// ```
    pub fn to_github(&self) -> String {
        let command = |level: &str, title: &str, text: String| {
            let text = text.replace('%', "%25").replace('\n', "%0A");
            format!("::{level} title=keywise {title}::{text}")
        };
        let mut lines = Vec::new();
        for unserved in &self.unserved {
            let text = [vec![unserved.title()], unserved.details()].concat().join("\n");
            lines.push(command("error", unserved.code.as_str(), text));
        }
        lines.extend(
            self.stale
                .iter()
                .map(|entry| command("warning", "stale baseline entry", entry.shown())),
        );
        for finding in &self.findings {
            let level = if finding.severity == Severity::Info { "notice" } else { "warning" };
            lines.push(command(level, finding.code.as_str(), one_line(&finding.to_string())));
        }
        lines.push(self.summary());
        lines.join("\n")
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let stale =
            self.stale.iter().map(|entry| format!("stale in the baseline: {}", entry.shown()));
        stale.chain(self.findings.iter().map(|finding| one_line(&finding.to_string())))
    }
}
