//! SHA-256 digests, which name content.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use pkg_document::Diagnostic;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::Result;

/// Prints as `sha256:` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(content: &[u8]) -> Self {
        Self(Sha256::digest(content).into())
    }

    pub(crate) fn of_reader(content: impl Read) -> io::Result<Self> {
        let (mut content, mut hasher) = (BufReader::with_capacity(256 << 10, content), Sha256::new());
        while !content.fill_buf()?.is_empty() {
            hasher.update(content.buffer());
            content.consume(content.buffer().len());
        }
        Ok(Self(hasher.finalize().into()))
    }

    /// Reads 64 hex digits, with or without `sha256:` before them.
    pub fn parse(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.strip_prefix("sha256:").unwrap_or(text), &mut bytes).map_err(|_| {
            Diagnostic::error(format!("`{text}` is not a digest")).hint("write sha256: and 64 hex digits")
        })?;
        Ok(Self(bytes))
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }

    pub(crate) fn verify(&self, content: &[u8], what: impl fmt::Display) -> Result<()> {
        self.verify_or(content, what, "it is damaged or was replaced; publish it again")
    }

    pub(crate) fn verify_or(&self, content: &[u8], what: impl fmt::Display, hint: &str) -> Result<()> {
        let found = Self::of(content);
        if found == *self {
            return Ok(());
        }
        let error = Diagnostic::error(format!("{what} does not match its digest"));
        Err(error.note(format!("expected {self}, found {found}")).hint(hint))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sha256:{}", self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl TryFrom<String> for Digest {
    type Error = Diagnostic;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}
