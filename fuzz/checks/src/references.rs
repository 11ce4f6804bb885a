//! References to packages, one on each line.

use pkg_bundle::Reference;

pub fn reference(text: &str) -> bool {
    text.lines().filter(|line| !one(line)).count() == 0
}

fn one(text: &str) -> bool {
    let Ok(reference) = Reference::parse(text) else { return false };
    let printed = reference.to_string();
    // The user and the query of an HTTP URL are not printed.
    if pkg_bundle::without_secrets(text) == text {
        assert_eq!(Reference::parse(&printed).ok().as_ref(), Some(&reference), "{text:?} prints as {printed:?}");
    }
    if let Reference::Git(source) = &reference {
        assert!(
            source.url().split_once("://").is_some_and(|(_, rest)| !rest.starts_with('-')),
            "the host of {text:?} is an option"
        );
        assert!(!source.reference().is_some_and(|name| name.starts_with('-')), "the ref of {text:?} is an option");
        assert!(!source.directory().split('/').any(|part| part == ".."), "{text:?} leaves its repository");
    }
    true
}
