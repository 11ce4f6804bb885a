//! A semantic version, read leniently or strictly, and its order.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use crate::Error;

const MAX_LENGTH: usize = 256;

/// Order and equality ignore the build metadata and the spelling. It prints as `1.2.0` however it was written.
#[derive(Clone, Debug)]
pub struct Version {
    pub(crate) numbers: [u64; 3],
    pub(crate) prerelease: String,
    metadata: String,
    original: String,
}

impl Version {
    /// Also takes a `v` in front, missing numbers and leading zeros: `v1.02` is 1.2.0.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH {
            return Err(Error(format!("invalid semantic version: longer than {MAX_LENGTH} bytes")));
        }
        Self::read(text).ok_or_else(|| Error(format!("invalid semantic version `{text}`")))
    }

    /// A cluster's version. What follows the numbers in `v1.30.2-gke.1` names a vendor's build, not a pre-release.
    pub fn of_kubernetes(text: &str) -> Result<Self, Error> {
        Self::parse(text.split(['-', '+']).next().unwrap_or(text))
    }

    /// Takes only what Semantic Versioning 2.0 allows.
    pub fn parse_strict(text: &str) -> Result<Self, Error> {
        let version = Self::parse(text)?;
        if version.to_string() != text {
            return Err(Error(format!("invalid semantic version `{text}`: write it as {version}")));
        }
        Ok(version)
    }

    fn read(text: &str) -> Option<Self> {
        let (core, prerelease, metadata) = split(text)?;
        let mut numbers = [0; 3];
        for (index, part) in core.split('.').enumerate() {
            *numbers.get_mut(index)? = number(part)?;
        }
        Self::from_parts(numbers, prerelease).map(|version| Self {
            metadata: metadata.into(),
            original: text.into(),
            ..version
        })
    }

    pub(crate) fn from_parts(numbers: [u64; 3], prerelease: &str) -> Option<Self> {
        let padded = |part: &str| part.len() > 1 && part.starts_with('0') && is_digits(part);
        let (metadata, original) = Default::default();
        (!prerelease.split('.').any(padded)).then(|| Self {
            numbers,
            prerelease: prerelease.into(),
            metadata,
            original,
        })
    }

    pub fn major(&self) -> u64 {
        self.numbers[0]
    }

    pub fn minor(&self) -> u64 {
        self.numbers[1]
    }

    pub fn patch(&self) -> u64 {
        self.numbers[2]
    }

    /// What follows `-`, or nothing.
    pub fn prerelease(&self) -> &str {
        &self.prerelease
    }

    /// What follows `+`, or nothing.
    pub fn metadata(&self) -> &str {
        &self.metadata
    }

    /// The text that was parsed.
    pub fn original(&self) -> &str {
        &self.original
    }

    pub fn is_prerelease(&self) -> bool {
        !self.prerelease.is_empty()
    }
}

/// Splits `v1.2.3-rc.1+abc` into `1.2.3`, `rc.1` and `abc`, and checks the last two.
pub(crate) fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (rest, metadata) = suffix(text.strip_prefix('v').unwrap_or(text), '+')?;
    let (core, prerelease) = suffix(rest, '-')?;
    Some((core, prerelease, metadata))
}

fn suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    let valid = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    match text.split_once(mark) {
        None => Some((text, "")),
        Some((head, tail)) => tail.split('.').all(valid).then_some((head, tail)),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn number(text: &str) -> Option<u64> {
    text.parse().ok().filter(|_| is_digits(text))
}

/// Numbers come before words.
fn identifier(part: &str) -> Result<u64, &str> {
    number(part).ok_or(part)
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let release = |version: &Self| (version.numbers, !version.is_prerelease());
        let by_identifiers =
            || self.prerelease.split('.').map(identifier).cmp(other.prerelease.split('.').map(identifier));
        release(self).cmp(&release(other)).then_with(by_identifiers)
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [major, minor, patch] = self.numbers;
        write!(f, "{major}.{minor}.{patch}")?;
        let suffixes = [('-', &self.prerelease), ('+', &self.metadata)];
        suffixes.iter().filter(|(_, text)| !text.is_empty()).try_for_each(|(mark, text)| write!(f, "{mark}{text}"))
    }
}
