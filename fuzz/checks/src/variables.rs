//! Flux's substitution of variables.

use crate::tree::envsubst as parser;

pub fn envsubst(text: &str) -> bool {
    let substitute =
        |text: &str| parser::substitute(text, &mut |name, _| (name == "v").then(|| "wéb.eu.example".to_owned()));
    assert_eq!(substitute(&text.replace('$', "$$")).ok().as_deref(), Some(text), "escaped text changes");
    substitute(text).is_ok()
}
