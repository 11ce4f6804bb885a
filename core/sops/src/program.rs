//! Has the `sops` program decrypt a file whose key is in a cloud, a keyring or a device. The program checks the MAC.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use pkg_document::Diagnostic;

use crate::cipher::Plaintext;
use crate::file::{File, Form};
use crate::metadata::Metadata;
use crate::{Keys, damaged, mac};

/// The exit codes of `sops` for a value that does not decrypt, and for a MAC that is wrong or absent.
const DAMAGED: [i32; 4] = [24, 25, 51, 52];

/// Its exit code when it has no key.
const NO_KEY: i32 = 128;

/// The plaintext of each of the file's items, or `None` for one that is not encrypted.
pub(crate) fn decrypt(file: &File, metadata: &Metadata, keys: &Keys) -> Result<Vec<Option<Plaintext>>, Diagnostic> {
    let Some(program) = keys.program.as_ref().filter(|_| keys.program_may_help(metadata)) else {
        return Err(keys.missing(metadata));
    };
    let output = run(program, file).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => keys.missing(metadata).note("the `sops` program is not installed"),
        _ => keys.missing(metadata).note(format!("`sops` cannot be run: {error}")),
    })?;
    match output.status.code() {
        Some(0) => {}
        Some(NO_KEY) => {
            let said = String::from_utf8_lossy(&output.stderr);
            let lines: Vec<&str> = said.lines().filter(|line| !line.trim().is_empty()).take(20).collect();
            return Err(keys.missing(metadata).note(format!("`sops` says: {}", lines.join("\n"))));
        }
        // The program's other messages can quote a value.
        Some(code) if DAMAGED.contains(&code) => return Err(damaged("`sops` finds that its MAC does not match")),
        _ => {
            let error = Diagnostic::error(format!("`sops` ended with {}", output.status));
            return Err(error.hint("run `sops decrypt FILE` to see why"));
        }
    }
    let text = String::from_utf8(output.stdout).ok();
    text.and_then(|text| pair(file, metadata, &File::parse(&text).ok()?))
        .ok_or_else(|| Diagnostic::error("what `sops` printed does not have the keys and comments of the file"))
}

fn run(program: &Path, file: &File) -> io::Result<Output> {
    // Standard input stays free for a passphrase. Only ciphertext is written, to a file that only this user can read.
    let mut copy = tempfile::NamedTempFile::new()?;
    copy.write_all(file.text.as_bytes())?;
    let format = if file.is_json() { "json" } else { "yaml" };
    let mut command = Command::new(program);
    command.args(["--decrypt", "--input-type", format, "--output-type", "yaml"]).arg(copy.path());
    command.stdin(Stdio::inherit()).output()
}

/// Finds each encrypted item's counterpart in the program's output, which keeps the order of values and of comments.
fn pair(file: &File, metadata: &Metadata, plain: &File) -> Option<Vec<Option<Plaintext>>> {
    let mut values = plain.items.iter().filter(|item| item.form == Form::Value);
    let mut comments = plain.items.iter().filter(|item| item.form != Form::Value);
    let mut plaintexts = Vec::with_capacity(file.items.len());
    for item in &file.items {
        plaintexts.push(if item.form == Form::Value {
            let found = values.next().filter(|found| found.path == item.path)?;
            mac::is_encrypted(item, metadata).then(|| Plaintext::Value(found.value.clone()))
        } else if item.is_ciphertext() {
            Some(Plaintext::Comment(comments.next()?.text().to_owned()))
        } else {
            // The program drops a comment that is inside the `sops` block.
            if !file.metadata.iter().any(|(span, _)| span.contains(&item.span.start)) {
                comments.next();
            }
            None
        });
    }
    values.next().is_none().then_some(plaintexts)
}
