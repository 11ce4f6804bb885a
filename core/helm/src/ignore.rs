//! `.helmignore`: the files that are left out of a chart.

use pkg_document::{Diagnostic, Source};
use regex::Regex;

use crate::{Result, glob};

/// The rules of a `.helmignore` file.
#[derive(Default)]
pub struct Ignore {
    rules: Vec<Rule>,
}

struct Rule {
    pattern: Pattern,
    negated: bool,
    only_directories: bool,
    whole_path: bool,
}

/// Nearly all rules are a name or an ending, which need no compiling.
enum Pattern {
    Name(String),
    Ending(String),
    Glob(Regex),
}

impl Ignore {
    pub fn parse(source: &Source) -> Result<Ignore> {
        let (mut rules, mut offset) = (Vec::new(), 0);
        for line in source.text().split_inclusive('\n') {
            let (rule, at) = (line.trim(), source.at(offset));
            offset += line.len();
            if rule.is_empty() || rule.starts_with('#') {
                continue;
            }
            let body = rule.trim_start_matches('!').trim_end_matches('/');
            let (text, whole_path) = (body.trim_start_matches('/'), body.contains('/'));
            let plain = |text: &str| !text.contains(['*', '?', '[', '\\']);
            let pattern = match text.strip_prefix('*') {
                _ if text.contains("**") => None,
                _ if plain(text) => Some(Pattern::Name(text.into())),
                Some(ending) if plain(ending) && !whole_path => Some(Pattern::Ending(ending.into())),
                _ => glob::compile(&text.replace('{', r"\{")).map(Pattern::Glob),
            };
            let pattern = pattern.ok_or_else(|| {
                Diagnostic::error("this pattern is not valid")
                    .at(at)
                    .hint("Helm takes `*`, `?` and `[…]`, but not `**`")
            })?;
            rules.push(Rule {
                pattern,
                negated: rule.starts_with('!'),
                only_directories: rule.ends_with('/'),
                whole_path,
            });
        }
        Ok(Ignore { rules })
    }

    /// Whether a path is left out, given that its directory is not. As in Helm, `!` leaves out all that it does not match.
    pub fn ignores(&self, path: &str, is_directory: bool) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        let applies = |rule: &Rule| {
            let subject = if rule.whole_path { path } else { name };
            let matches = match &rule.pattern {
                Pattern::Name(name) => subject == name,
                Pattern::Ending(ending) => subject.ends_with(ending.as_str()),
                Pattern::Glob(regex) => regex.is_match(subject),
            };
            rule.negated != (matches && (is_directory || !rule.only_directories))
        };
        name.starts_with('.') && path.strip_prefix("templates/") == Some(name) || self.rules.iter().any(applies)
    }

    /// Whether a file is left out, itself or with a directory above it.
    pub fn ignores_file(&self, path: &str) -> bool {
        self.ignores(path, false) || path.match_indices('/').any(|(end, _)| self.ignores(&path[..end], true))
    }
}
