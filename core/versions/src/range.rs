//! Version ranges: alternatives joined by `||`, each a list of comparisons that must all hold.

use std::fmt;
use std::str::FromStr;

use crate::version::{number, split};
use crate::{Error, Version};

const MAX_LENGTH: usize = 512;
const MAX_ALTERNATIVES: usize = 32;

/// Longer spellings come first, so that `>=` is not read as `>`.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::Not),
    ("~>", Operator::Tilde),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    ("=", Operator::Is),
];

/// A set of versions, such as `1.2`, `^1.2.3` or `>=1.19.0-0 <2 || 3.x`. It prints as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    text: String,
    alternatives: Vec<Vec<Comparison>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Is,
    Not,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Comparison {
    operator: Operator,
    /// With zeros for the numbers that were left open.
    bound: Version,
    /// How many numbers were given: 0 for `*`, 2 for `1.2` and `1.2.x`.
    given: usize,
}

impl Range {
    pub fn parse(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_LENGTH || text.split("||").count() > MAX_ALTERNATIVES {
            let limits = format!("{MAX_LENGTH} bytes and {MAX_ALTERNATIVES} alternatives");
            return Err(Error(format!("invalid version range: it is past the limit of {limits}")));
        }
        match text.split("||").map(alternative).collect() {
            Some(alternatives) => Ok(Self { text: text.into(), alternatives }),
            None => Err(Error(format!("invalid version range `{text}`"))),
        }
    }

    /// `*`: every version but the pre-releases.
    pub fn stable() -> Self {
        Self::parse("*").expect("`*` is a range")
    }

    /// A pre-release matches only an alternative that names some pre-release.
    pub fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|comparisons| {
            let admitted =
                !version.is_prerelease() || comparisons.iter().any(|comparison| comparison.bound.is_prerelease());
            admitted && comparisons.iter().all(|comparison| comparison.holds(version))
        })
    }

    /// The highest version that matches. An exact version with build metadata takes that build only, and one without
    /// prefers the version that has none.
    pub fn select<'a>(&self, versions: impl IntoIterator<Item = &'a Version>) -> Option<&'a Version> {
        let matching = versions.into_iter().filter(|version| self.matches(version));
        let Some(exact) = self.exact() else { return matching.max() };
        let is_same_build = |version: &Version| version.metadata() == exact.metadata();
        matching
            .filter(|version| exact.metadata().is_empty() || is_same_build(version))
            .max_by_key(|version| (is_same_build(version), version.original() == exact.original()))
    }

    /// The one version that this range stands for, if it is written as a whole version, with or without `=`.
    pub fn exact(&self) -> Option<Version> {
        Version::parse(self.text.trim_ascii().trim_start_matches('=').trim_ascii())
            .ok()
            .filter(|_| self.alternatives[0][0].given == 3)
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// Reads comparisons set apart by spaces or a comma. `A - B` means `>=A <=B`.
fn alternative(text: &str) -> Option<Vec<Comparison>> {
    let mut comparisons = Vec::new();
    for part in text.split(',') {
        let mut rest = part.trim_ascii();
        loop {
            let written = OPERATORS.iter().find(|(spelling, _)| rest.starts_with(spelling));
            let (spelling, operator) = written.copied().unwrap_or(("", Operator::Is));
            let (operand, after) = word(&rest[spelling.len()..]);
            rest = after;
            if let (None, ("-", after)) = (written, word(rest)) {
                let (upper, after) = word(after);
                comparisons.push(Comparison::read(Operator::AtLeast, operand)?);
                comparisons.push(Comparison::read(Operator::AtMost, upper)?);
                rest = after;
            } else {
                comparisons.push(Comparison::read(operator, operand)?);
            }
            if rest.is_empty() {
                break;
            }
        }
    }
    Some(comparisons)
}

/// The first word, and what follows it without its leading space.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((text, ""));
    (word, rest.trim_ascii_start())
}

impl Comparison {
    fn read(operator: Operator, text: &str) -> Option<Self> {
        let (core, prerelease, _) = split(text)?;
        let parts: Vec<&str> = core.split('.').collect();
        let plausible = |part: &&str| !part.is_empty() && part.bytes().all(|byte| b"0123456789xX*".contains(&byte));
        if parts.len() > 3 || !parts.iter().all(plausible) {
            return None;
        }
        let given = parts.iter().take_while(|part| !matches!(**part, "x" | "X" | "*")).count();
        let mut numbers = [0; 3];
        for (slot, part) in numbers.iter_mut().zip(&parts[..given]) {
            *slot = number(part)?;
        }
        Some(Self { operator, bound: Version::from_parts(numbers, prerelease)?, given })
    }

    fn holds(&self, version: &Version) -> bool {
        let Self { operator, bound, given } = self;
        let first = |count: usize| version.numbers[..count].cmp(&bound.numbers[..count]);
        let within = |count: usize| version >= bound && first(count).is_eq();
        match (operator, *given) {
            (Operator::AtLeast, _) => version >= bound,
            (Operator::Below, _) => version < bound,
            (Operator::Above, 0 | 3) => version > bound,
            (Operator::Above, given) => first(given).is_gt(),
            (Operator::AtMost, 3) => version <= bound,
            // Helm reads `<=*` as `<=0.0`.
            (Operator::AtMost, 0) => first(2).is_le(),
            (Operator::AtMost, given) => first(given).is_le(),
            (Operator::Not, 0 | 3) => version != bound,
            (Operator::Not, 1) => first(1).is_ne(),
            (Operator::Not, _) => first(2).is_ne() || version.prerelease != bound.prerelease,
            (Operator::Is, 3) => version == bound,
            // Helm reads `~0.0.0` as `*`.
            (Operator::Tilde, 3) if bound.numbers == [0; 3] => within(0),
            (Operator::Is | Operator::Tilde, given) => within(given.min(2)),
            // Helm reads `^*` as `^0.0.0`.
            (Operator::Caret, 0) => within(3),
            (Operator::Caret, given) => {
                let significant = bound.numbers.iter().position(|number| *number > 0);
                within(significant.map_or(given, |index| index + 1))
            }
        }
    }
}

impl FromStr for Range {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse(text)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
