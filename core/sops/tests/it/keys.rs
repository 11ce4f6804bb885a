use std::fs;

use pkg_document::ErrorKind;
use pkg_sops::{Keys, decrypt};

use crate::{documents, path, sample};

fn machine(name: &str, value: &str) -> Keys {
    Keys::from_environment(|asked| (asked == name).then(|| value.to_owned())).with_program(None)
}

#[test]
fn keys_are_found_where_sops_finds_them() {
    let home = tempfile::tempdir().unwrap();
    let config = home.path().join(".config");
    fs::create_dir_all(config.join("sops/age")).unwrap();
    fs::write(config.join("sops/age/keys.txt"), sample("test-only-a.key").replace('\n', "\r\n")).unwrap();
    for (name, value) in [
        ("SOPS_AGE_KEY", sample("test-only-b.key") + &sample("test-only-a.key")),
        ("SOPS_AGE_KEY_FILE", path("test-only-a.key")),
        ("XDG_CONFIG_HOME", config.display().to_string()),
    ] {
        assert!(decrypt("f", &sample("all.yaml"), &machine(name, &value)).is_ok(), "{name}");
    }
}

#[test]
fn a_missing_or_wrong_key_is_an_error_of_its_own_kind() {
    for (keys, cause) in [
        (Keys::default(), "no key for it was found"),
        (machine("SOPS_AGE_KEY_FILE", &path("absent.key")), "absent.key"),
        (machine("SOPS_AGE_KEY", "AGE-SECRET-KEY-1CUTSHORT"), "line 1 of SOPS_AGE_KEY"),
        (Keys::from_text([sample("test-only-b.key")]), "for other keys"),
    ] {
        let error = decrypt("secrets.yaml", &sample("all.yaml"), &keys).unwrap_err();
        let said = error.to_string();
        assert_eq!(error.kind(), ErrorKind::MissingKey);
        assert!(said.contains("secrets.yaml") && said.contains(cause) && said.contains("age1"), "{said}");
        assert!(!said.contains("AGE-SECRET"), "{said}");
    }
}

#[test]
fn key_groups_take_as_many_keys_as_their_threshold() {
    let both = Keys::from_text([sample("test-only-a.key"), sample("test-only-b.key")]);
    let plain = decrypt("f", &sample("groups.yaml"), &both).unwrap().text;
    assert_eq!(documents(&plain), documents(&sample("plain.yaml")));
    assert!(crate::decrypt(&sample("groups.yaml")).unwrap_err().to_string().contains("2 of its 3 key groups"));
}

/// The program is a script that answers as `sops` does for a PGP key.
#[cfg(unix)]
#[test]
fn other_keys_go_through_the_program() {
    use std::os::unix::fs::PermissionsExt;

    let directory = tempfile::tempdir().unwrap();
    let encrypted = sample("all.yaml").replace("    age:", "    pgp:");
    let with_script = |name: &str, script: Option<&str>| {
        let program = directory.path().join(name);
        if let Some(script) = script {
            fs::write(&program, format!("#!/bin/sh\n{script}\n")).unwrap();
            fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
        }
        decrypt("f", &encrypted, &Keys::default().with_program(Some(program)))
    };
    let decrypted = with_script("works", Some(&format!("cat '{}'", path("plain.yaml")))).unwrap();
    assert_eq!(decrypted, crate::decrypt(&sample("all.yaml")).unwrap());

    let error = with_script("locked", Some("echo no such key >&2; exit 128")).unwrap_err();
    assert!(error.kind() == ErrorKind::MissingKey && error.to_string().contains("no such key"));
    let said = with_script("damaged", Some("echo typed-by-hand >&2; exit 25")).unwrap_err().to_string();
    assert!(said.contains("MAC") && !said.contains("typed-by-hand"));
    let said = with_script("absent", None).unwrap_err().to_string();
    assert!(said.contains("PGP") && said.contains("not installed"), "{said}");
}
