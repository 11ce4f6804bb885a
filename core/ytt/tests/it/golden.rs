//! Runs the cases in `tests/cases`. Failures are output too.
//!
//! `=== name` starts a case, which is strict if its name ends in `(strict)`. `>>> path` starts one of its files,
//! `>>> (values)` a plain values file, and `>>> (output)` what it must give. `UPDATE_CASES=1` rewrites the outputs.

use std::fs;

use pkg_document::{Sources, yaml};
use pkg_ytt::Values;

use crate::{file_set, on_large_stack, parse, render};

const OUTPUT: &str = ">>> (output)\n";

fn run(case: &str, adapt: fn(&str) -> String) -> String {
    let sources = Sources::new();
    let mut sections = case.split(">>> ").map(|section| section.split_once('\n').unwrap());
    let (name, _) = sections.next().unwrap();
    let (mut files, mut values) = (file_set(&[]), Vec::new());
    for (path, text) in sections {
        match path {
            "(values)" => values.push(Values::Plain(parse(&sources, "given.yml", text))),
            _ if path.ends_with(".txt") || path.ends_with(".conf") => files.insert(path, text.as_bytes()),
            _ => files.insert(path, adapt(text).as_bytes()),
        }
    }
    let text = render(&sources, &files, &values, name.ends_with("(strict)")).map_or_else(
        |report| report,
        |output| {
            let warnings = output.warnings.iter().map(|warning| warning.report(&sources).render(false) + "\n");
            warnings.collect::<String>() + &yaml::emit_all(&output.documents)
        },
    );
    text.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// The path of each file, and its cases' inputs and outputs.
fn cases() -> Vec<(std::path::PathBuf, Vec<(String, String)>)> {
    let split = |case: &str| {
        let (input, output) = case.split_once(OUTPUT).unwrap_or((case, ""));
        (input.to_owned(), output.trim_end().to_owned())
    };
    let paths =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap().map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap().split("=== ").skip(1).map(split).collect()))
        .collect()
}

fn check_all(adapt: fn(&str) -> String) {
    let all: Vec<_> = cases().into_iter().flat_map(|file| file.1).collect();
    assert!(all.len() > 50);
    for (input, expected) in all {
        let actual = on_large_stack(|| run(&input, adapt));
        assert!(actual.trim_end() == expected, "=== {input}{OUTPUT}{expected}\n\nbut it gave:\n{actual}");
    }
}

#[test]
fn cases_give_their_output() {
    if std::env::var_os("UPDATE_CASES").is_some() {
        for (path, cases) in cases() {
            let case = |(input, _): &(String, String)| format!("=== {input}{OUTPUT}{}", run(input, str::to_owned));
            fs::write(path, on_large_stack(|| cases.iter().map(case).collect::<Vec<_>>().join("\n"))).unwrap();
        }
    }
    check_all(str::to_owned);
}

#[test]
fn windows_files_give_the_same_output() {
    check_all(|text| format!("\u{feff}{}", text.replace('\n', "\r\n")));
}
