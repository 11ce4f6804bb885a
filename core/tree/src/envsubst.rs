//! Flux's substitution of variables, which is a part of the shell's: `${name}`, `${name:=default}` and the like.

use pkg_document::Diagnostic;

type Result<T> = std::result::Result<T, Diagnostic>;

/// How deep `${…}` may nest.
const MAX_DEPTH: usize = 32;
const MAX_TEXT: usize = 32 << 20;
const OPERATORS: [&str; 18] =
    [":=", ":-", ":?", ":+", "=", ",,", ",", "^^", "^", "##", "#", "%%", "%", "//", "/#", "/%", "/", ":"];

/// Gives a variable's value. It is also told whether the text has a default for it.
pub(crate) type Lookup<'a> = dyn FnMut(&str, bool) -> Option<String> + 'a;

/// A variable that is not defined is empty. `$name` without braces stays, and `$$` is one `$`.
pub(crate) fn substitute(text: &str, lookup: &mut Lookup) -> Result<String> {
    Expander { rest: text, lookup, depth: 0 }.until(&[])
}

struct Expander<'a, 'l> {
    rest: &'a str,
    lookup: &'a mut Lookup<'l>,
    depth: usize,
}

impl Expander<'_, '_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Expands up to one of `ends`, which is left unread.
    fn until(&mut self, ends: &[char]) -> Result<String> {
        let mut out = String::new();
        while let Some(next) = self.rest.chars().next().filter(|next| !ends.contains(next)) {
            if ends.is_empty() && self.eat("$$") {
                out.push('$');
            } else if self.eat("${") {
                out += &self.variable()?;
            } else if ends.contains(&'/') && self.eat("\\/") {
                out.push('/');
            } else {
                out.push(next);
                self.rest = &self.rest[next.len_utf8()..];
            }
            if out.len() > MAX_TEXT {
                return Err(Diagnostic::error(format!(
                    "the substituted text is past the limit of {} MiB",
                    MAX_TEXT >> 20
                )));
            }
        }
        Ok(out)
    }

    fn variable(&mut self) -> Result<String> {
        let malformed = || Diagnostic::error("a `${…}` is malformed").hint("write `$${…}` for one that is not Flux's");
        self.depth += 1;
        let is_length = self.eat("#");
        let (name, rest) = self
            .rest
            .split_at(self.rest.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(self.rest.len()));
        self.rest = rest;
        if name.is_empty() || self.depth > MAX_DEPTH {
            return Err(malformed());
        }
        let operator = OPERATORS.into_iter().find(|operator| self.eat(operator)).unwrap_or_default();
        let separator = operator.chars().next().filter(|first| *first == '/' || operator == ":").unwrap_or('}');
        let first = if operator.is_empty() { String::new() } else { self.until(&['}', separator])? };
        let second = (separator != '}' && self.eat(&separator.to_string())).then(|| self.until(&['}'])).transpose()?;
        if !self.eat("}") {
            return Err(malformed());
        }
        self.depth -= 1;
        let has_default = OPERATORS[..5].contains(&operator);
        let value = (self.lookup)(name, has_default).unwrap_or_default();
        let replacement = second.clone().unwrap_or_default();
        if value.len().saturating_mul(replacement.len()) > MAX_TEXT
            || value.len().pow(2).saturating_mul(first.len()) > 1 << 30 && operator.starts_with(['#', '%'])
        {
            return Err(Diagnostic::error(format!("what `{name}` is made into is past the limit of a substitution")));
        }
        let (head, tail) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
        Ok(match operator {
            _ if is_length => value.len().to_string(),
            _ if has_default && value.is_empty() => first,
            "," => head.to_lowercase() + tail,
            "^" => head.to_uppercase() + tail,
            ",," => value.to_lowercase(),
            "^^" => value.to_uppercase(),
            "#" | "##" | "%" | "%%" => trim(&value, &first, operator),
            "/" => value.replacen(&first, &replacement, 1),
            "//" => value.replace(&first, &replacement),
            "/#" => value.strip_prefix(&first).map_or(value.clone(), |rest| replacement + rest),
            "/%" => value.strip_suffix(&first).map_or(value.clone(), |rest| rest.to_owned() + &replacement),
            ":" => part(&value, &first, second.as_deref()),
            _ => value,
        })
    }
}

/// Takes the shortest or the longest match of a pattern off the start or the end.
fn trim(value: &str, pattern: &str, operator: &str) -> String {
    let Ok(pattern) = glob::Pattern::new(pattern) else { return value.to_owned() };
    let mut cuts: Vec<usize> = value.char_indices().map(|(at, _)| at).chain([value.len()]).collect();
    if matches!(operator, "##" | "%") {
        cuts.reverse();
    }
    let split = |at: usize| if operator.starts_with('#') { value.split_at(at) } else { (&value[at..], &value[..at]) };
    cuts.into_iter().map(split).find(|(cut, _)| pattern.matches(cut)).map_or(value, |(_, kept)| kept).to_owned()
}

/// A negative offset counts from the end.
fn part(value: &str, offset: &str, length: Option<&str>) -> String {
    let Ok(offset) = offset.trim().parse::<isize>() else { return value.to_owned() };
    let start = if offset < 0 { value.chars().count().saturating_add_signed(offset) } else { offset.unsigned_abs() };
    value.chars().skip(start).take(length.and_then(|it| it.trim().parse().ok()).unwrap_or(usize::MAX)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn run(text: &str) -> Result<String> {
        substitute(text, &mut |name, _| (name == "v").then(|| "web.eu.example".to_owned()))
    }

    #[test]
    fn each_operator_does_what_it_does_in_flux() {
        for (text, expected) in [
            ("$v $${v} ${v} ${none}.", "$v ${v} web.eu.example ."),
            ("${none:=a-${v}} ${v:-b} ${none=c}", "a-web.eu.example web.eu.example c"),
            ("${#v} ${v^} ${v^^} ${v:4} ${v:4:2}", "14 Web.eu.example WEB.EU.EXAMPLE eu.example eu"),
            ("${v#*.} ${v##*.} ${v%.*} ${v%%.*}", "eu.example example web.eu web"),
            (
                "${v/./-} ${v//./-} ${v/#web/db} ${v/%example/org}",
                "web-eu.example web-eu-example db.eu.example web.eu.org",
            ),
        ] {
            assert_eq!(run(text).unwrap(), expected, "{text}");
        }
        for text in ["${v", "${}", "${a.b}", &"${a:=".repeat(10_000)] {
            assert!(run(text).is_err());
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_text_whose_dollars_are_doubled_comes_back_as_it_was(text in r"[$${}v:=/#%é1*\\-]{0,16}") {
            _ = run(&text);
            prop_assert_eq!(run(&text.replace('$', "$$")).unwrap(), text);
        }
    }
}
