//! Folds warnings of one kind: the first is shown whole, and the others become one line after it.

use pkg_core::Report;

use super::YELLOW;

/// How many of the others that line names.
const NAMED: usize = 5;

#[derive(Default)]
pub(super) struct Folder(Vec<Kind>);

struct Kind {
    /// The words of the first warning.
    words: Vec<String>,
    /// What tells each of the others from it.
    others: Vec<String>,
}

/// Whether a word is a name, a path or a number, and so may differ within a kind.
fn is_particular(word: &str) -> bool {
    word.contains(|it: char| it.is_ascii_digit() || matches!(it, '`' | '/'))
}

impl Folder {
    /// Whether the warning is held back, because one of its kind has just been shown.
    pub(super) fn holds(&mut self, release: Option<String>, report: &Report) -> bool {
        // Advice such as "did you mean `tag`" is for one warning alone.
        if report.hints.iter().any(|hint| hint.contains('`')) {
            return false;
        }
        let words: Vec<String> = report.message.split(' ').map(str::to_owned).collect();
        let is_alike = |(one, other): (&String, &String)| one == other || is_particular(one) && is_particular(other);
        let is_of = |kind: &&mut Kind| kind.words.len() == words.len() && kind.words.iter().zip(&words).all(is_alike);
        let Some(kind) = self.0.iter_mut().find(is_of) else {
            self.0.push(Kind { words, others: Vec::new() });
            return false;
        };
        let own = words.iter().zip(&kind.words).filter(|(own, first)| own != first).map(|(own, _)| own.clone());
        let place = report.location.as_ref().map(|place| format!("({place})"));
        kind.others.push(release.into_iter().chain(own).chain(place).collect::<Vec<_>>().join(" "));
        true
    }

    /// A line for each kind of which some were held back.
    pub(super) fn take_lines(&mut self) -> Vec<String> {
        let line = |Kind { words, others }: Kind| {
            let rest = if others.len() > NAMED { ", and others, which --full shows" } else { "" };
            let (first, named) = (words.join(" "), others[..others.len().min(NAMED)].join(", "));
            format!("{YELLOW}warning{YELLOW:#}: {} more like \"{first}\": {named}{rest}", others.len())
        };
        self.0.drain(..).filter(|kind| !kind.others.is_empty()).map(line).collect()
    }
}
