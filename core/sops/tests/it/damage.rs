use pkg_document::ErrorKind;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{decrypt, documents, sample};

#[test]
fn an_edit_by_hand_is_named_and_nothing_is_quoted() {
    let text = sample("all.yaml");
    let port = text.lines().find(|line| line.contains("port:")).unwrap();
    for (from, to, cause) in [
        ("region: north", "region: south", "MAC does not match"),
        (port, "", "MAC does not match"),
        (port, "    port: typed-by-hand", "not encrypted, on line"),
        ("password:", "passphrase:", "key was renamed"),
        ("lastmodified: \"2", "lastmodified: \"1", "MAC cannot be read"),
        ("    mac:", "    mac_only_encrypted: true\n    mac:", "MAC does not match"),
        ("    mac:", "    other:", "has no `mac`"),
    ] {
        let edited = text.replace(from, to);
        assert!(pkg_sops::is_encrypted(&edited));
        let error = decrypt(&edited).unwrap_err();
        let said = error.to_string();
        assert_eq!(error.kind(), ErrorKind::Other);
        assert!(said.contains("secrets.yaml") && said.contains(cause) && said.contains("sops edit"), "{said}");
        assert!(!said.contains("correct-horse") && !said.contains("typed-by-hand"), "{said}");
    }
}

#[test]
fn a_mac_of_encrypted_values_allows_edits_to_the_others_only() {
    let text = sample("mac-only-encrypted.yaml");
    assert!(decrypt(&text.replace("north", "south")).unwrap().text.contains("region: south"));
    assert!(decrypt(&text.replace("hosts:", "added: value\nhosts:")).is_err());
}

/// The scalars in order, as far as the MAC tells them apart.
fn scalars(node: &pkg_document::Node) -> String {
    let children = node.items().iter().chain(node.fields().map(|(_, child)| child));
    match node.as_map().is_some() || node.as_seq().is_some() || node.is_null() {
        true => children.map(scalars).collect(),
        false => node.as_str().map_or_else(|| node.to_json(), str::to_owned),
    }
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_changed_file_fails_or_gives_the_same_values(
        name in prop::sample::select(&["all.yaml", "all.json", "regex.yaml", "overlay.yaml"][..]),
        place in any::<prop::sample::Index>(),
        removed in prop_oneof![0..3usize, 0..200usize],
        inserted in "[-a-z0-9:#,&*\\[\\]{}\"é \n]{0,3}",
    ) {
        let mut characters: Vec<char> = sample(name).chars().collect();
        let start = place.index(characters.len());
        characters.splice(start..characters.len().min(start + removed), inserted.chars());
        if let Ok(changed) = decrypt(&String::from_iter(characters)) {
            let original = decrypt(&sample(name)).unwrap();
            let values = |text: &str| documents(text).iter().map(scalars).collect::<String>();
            prop_assert_eq!(values(&changed.text), values(&original.text));
            prop_assert_eq!(changed.secrets, original.secrets);
        }
    }
}
