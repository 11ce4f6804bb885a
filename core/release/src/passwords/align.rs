//! Finds in an older text the value that stands where a newly generated one does, by the words around it.

use std::ops::Range;

use super::fields::{Spot, decode, encode};

/// What ends a value in a URL, a connection string or a line of configuration.
fn is_separator(char: char) -> bool {
    char.is_whitespace() || "\"'`:;,@&?<>()[]{}".contains(char)
}

/// What `older` has at the place of `spot` in `rendered`. Both are fields in base64. `others` are further generated
/// values, which tell nothing about the place.
pub(super) fn older_value(rendered: &str, spot: &Spot, others: &[&str], older: &str) -> Option<String> {
    let (Spot::Plain(range) | Spot::Encoded(range)) = spot else { return Some(older.to_owned()) };
    let text = decode(rendered)?;
    let from = others.iter().filter_map(|it| Some(text[..range.start].rfind(it)? + it.len())).max().unwrap_or(0);
    let to = others.iter().filter_map(|it| Some(range.end + text[range.end..].find(it)?)).min().unwrap_or(text.len());
    let found = counterpart(&text, range, from..to, &decode(older)?)?;
    if matches!(spot, Spot::Encoded(_)) { decode(&found) } else { Some(found) }
}

/// `rendered`, with the older text in each place where a second render, `again`, differs. All three are in base64.
pub(super) fn with_older_parts(rendered: &str, again: &str, older: &str) -> Option<String> {
    let (Some(text), Some(again), Some(older)) = (decode(rendered), decode(again), decode(older)) else {
        return Some(older.to_owned());
    };
    if text.lines().count() != again.lines().count() {
        return None;
    }
    let (mut result, mut start) = (String::new(), 0);
    for (line, other) in text.split_inclusive('\n').zip(again.split_inclusive('\n')) {
        match differing_words(line, other) {
            None => result.push_str(line),
            Some(words) => {
                let found = counterpart(&text, &(start + words.start..start + words.end), 0..text.len(), &older)?;
                result.extend([&line[..words.start], &found, &line[words.end..]]);
            }
        }
        start += line.len();
    }
    Some(encode(&result))
}

/// The part of `line` from the first to the last word in which `other` differs.
fn differing_words(line: &str, other: &str) -> Option<Range<usize>> {
    fn common(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
        one.zip(other).take_while(|(a, b)| a == b).map(|(char, _)| char.len_utf8()).sum()
    }
    if line == other {
        return None;
    }
    let head = common(line.chars(), other.chars());
    let tail = line.len() - common(line[head..].chars().rev(), other[head..].chars().rev());
    let start = line[..head].trim_end_matches(|char| !is_separator(char) && char != '=').len();
    Some(start..line.len() - line[tail..].trim_start_matches(|char| !is_separator(char)).len())
}

/// Only the text within `context` is the template's own.
fn counterpart(text: &str, spot: &Range<usize>, context: Range<usize>, older: &str) -> Option<String> {
    let (head, tail) = (&text[..spot.start], &text[spot.end..]);
    if head.is_empty() && tail.trim_end().is_empty() {
        return Some(older.strip_suffix(tail).unwrap_or(older).to_owned());
    }
    if text[spot.clone()].contains('\n') {
        return older.strip_prefix(head)?.strip_suffix(tail).map(str::to_owned);
    }
    let line_start = head.rfind('\n').map_or(0, |at| at + 1);
    let line_end = spot.end + tail.find(['\r', '\n']).unwrap_or(tail.len());
    let (before, after) =
        (&text[line_start.max(context.start)..spot.start], &text[spot.end..line_end.min(context.end)]);

    // The same words may lead to several values, which are told apart by their order.
    let places = |text: &str| -> Vec<usize> {
        let starts_line = |at: &usize| *at < text.len() && (*at == 0 || text[..*at].ends_with('\n'));
        let found = text.match_indices(before).map(|(at, _)| at);
        found.filter(|at| context.start > line_start || starts_line(at)).map(|at| at + before.len()).collect()
    };
    let (ours, theirs) = (places(text), places(older));
    let index = ours.iter().position(|at| *at == spot.start).filter(|_| ours.len() == theirs.len())?;
    let rest = older[theirs[index]..].lines().next()?;
    let value = match after.chars().next() {
        None if context.end < line_end => return None,
        None => rest,
        Some(next) => rest
            .strip_suffix(after)
            .or_else(|| Some(&rest[..rest.find(after)?]))
            .or_else(|| Some(&rest[..rest.find(next).filter(|_| is_separator(next))?]))?,
    };
    let is_unanchored = before.is_empty() && context.start > line_start;
    (!value.is_empty() && !is_unanchored).then(|| value.to_owned())
}

#[cfg(test)]
mod tests {
    use super::super::fields::find;
    use super::*;

    const NEW: &str = "NEWNEWNEW";
    const OTHER: &str = "OTHEROTHER";

    fn older(rendered: &str, older: &str) -> Option<String> {
        let rendered = encode(rendered);
        older_value(&rendered, &find(NEW, &rendered).unwrap(), &[OTHER], &encode(older))
    }

    #[test]
    fn a_value_is_found_by_the_words_around_it() {
        for (rendered, live) in [
            ("NEWNEWNEW", "old"),
            ("NEWNEWNEW\n", "old\n"),
            ("pg://app:NEWNEWNEW@new-host/db", "pg://app:old@old-host/db"),
            ("added: 1\nword: \"NEWNEWNEW\"\n", "word: \"old\"\r\ngone: 2\r\n"),
            ("word=OTHEROTHER\nword=NEWNEWNEW", "word=first\nword=old"),
            ("a=OTHEROTHER;b=NEWNEWNEW;c=1", "a=first;b=old;c=2"),
            ("a=NEWNEWNEW;b=OTHEROTHER", "a=old;b=second"),
            ("key: TkVXTkVXTkVX", "key: b2xk"),
        ] {
            assert_eq!(older(rendered, live).as_deref(), Some("old"), "{rendered}");
        }
    }

    #[test]
    fn a_value_whose_place_is_in_doubt_is_not_found() {
        for (rendered, live) in [
            ("word: NEWNEWNEW", "password: old"),
            ("word: NEWNEWNEW", "word: one\nword: two"),
            ("OTHEROTHERNEWNEWNEW", "firstold"),
            ("NEWNEWNEWOTHEROTHER", "oldsecond"),
        ] {
            assert_eq!(older(rendered, live), None, "{rendered}");
        }
    }

    #[test]
    fn what_differs_between_two_renders_is_taken_from_the_older_text() {
        let merge = |texts: [&str; 3]| {
            let [rendered, again, older] = texts.map(encode);
            with_older_parts(&rendered, &again, &older).and_then(|merged| decode(&merged))
        };
        assert_eq!(merge(["a1b", "a2b", "x9y"]).as_deref(), Some("x9y"));
        assert_eq!(merge(["n: 2\nk=a1=\n", "n: 2\nk=a2=\n", "n: 1\nk=zz\n"]).as_deref(), Some("n: 2\nk=zz\n"));
        assert_eq!(merge(["k=a1", "k=a2", "other=zz"]), None);
    }
}
