use crate::{decrypt, documents, sample};

fn line_of(text: &str, part: &str) -> usize {
    text.lines().position(|line| line.contains(part)).unwrap()
}

#[test]
fn every_way_of_encrypting_gives_the_values_back_on_their_lines() {
    for name in ["all.yaml", "all.json", "regex.yaml", "mac-only-encrypted.yaml", "comment-regex.yaml"] {
        for text in [sample(name), format!("\u{feff}{}", sample(name).replace('\n', "\r\n"))] {
            assert!(pkg_sops::is_encrypted(&text), "{name}");
            let plain = decrypt(&text).unwrap_or_else(|error| panic!("{name}: {error}")).text;
            assert_eq!(documents(&plain), documents(&sample("plain.yaml")), "{name}");
            assert!(!plain.contains("ENC["), "{name}");
            for key in ["password", "hosts", "ready"] {
                assert_eq!(line_of(&plain, key), line_of(&text, key), "{key} in {name}");
            }
        }
    }
}

#[test]
fn only_what_was_encrypted_is_secret() {
    assert_eq!(decrypt(&sample("regex.yaml")).unwrap().secrets, ["correct-horse"]);
    let secrets = decrypt(&sample("all.yaml")).unwrap().secrets;
    assert_eq!(secrets[..4], ["correct-horse", "5432", "0.25", "true"]);
    assert!(!secrets.iter().any(|secret| secret == "north" || secret.contains("primary")));
}

#[test]
fn an_overlay_gets_its_annotations_and_its_first_marker_back() {
    let encrypted = sample("overlay.yaml");
    let plain = decrypt(&encrypted).unwrap().text;
    let lines: Vec<&str> = plain.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let expected = r#"#@ load("@ytt:overlay", "overlay")
#@overlay/match by=overlay.all
---
#@overlay/match missing_ok=True
data:
list:
#@overlay/append
- "first-secret"
#@overlay/match by=overlay.all
---
second: "second-secret""#;
    assert_eq!(lines.join("\n"), expected);
    assert_eq!(line_of(&plain, "second:"), line_of(&encrypted, "second:"));
}

#[test]
fn a_file_that_only_mentions_sops_is_not_encrypted() {
    let embedded = format!("file: |\n  {}", sample("all.yaml").replace('\n', "\n  "));
    for text in ["sops: {enabled: true}", "", &embedded] {
        assert!(!pkg_sops::is_encrypted(text));
    }
    assert!(decrypt("a: b").unwrap_err().message().contains("no `sops` block"));
}
