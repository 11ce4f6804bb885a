//! The structure that docs/architecture.md describes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

type Graph = BTreeMap<String, BTreeSet<String>>;

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

fn captured(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The crates' directories, in the order of the page.
fn crates() -> Vec<String> {
    captured(r"(?m)^\| `(core/\w+|cli)` \|", &fs::read_to_string(root().join("docs/architecture.md")).unwrap())
}

fn code_below(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_below(&entry.unwrap().path())).collect(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
            let text = fs::read_to_string(path).unwrap_or_default();
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
        }
        Err(_) => String::new(),
    }
}

/// Which of a crate's top-level modules use which, also through what its root exports.
fn modules(source: &Path) -> Graph {
    let top = code_below(&source.join("lib.rs"));
    let names = captured(r"mod (\w+);", &top);
    let mut homes: BTreeMap<String, &String> = names.iter().map(|name| (name.clone(), name)).collect();
    for name in &names {
        for exported in captured(&format!(r"use (?:crate::)?{name}::([^;]*);"), &top) {
            captured(r"(\w+)", &exported).into_iter().for_each(|item| _ = homes.entry(item).or_insert(name));
        }
    }
    let used_by = |name: &String| {
        let code = code_below(&source.join(name)) + &code_below(&source.join(format!("{name}.rs")));
        let paths = captured(r"crate::(\{[^;]*\}|\w+)", &code).join(" ");
        let heads = captured(r"(?:^|[{, \n])(\w+)", &paths);
        heads.iter().filter_map(|head| homes.get(head)).filter(|home| **home != name).map(|it| it.to_string()).collect()
    };
    names.iter().map(|name| (name.clone(), used_by(name))).collect()
}

/// What is left once each module that uses none of the rest has been taken away, again and again.
fn tangle(mut graph: Graph) -> Graph {
    loop {
        let rest: BTreeSet<String> = graph.keys().cloned().collect();
        graph.retain(|_, used| !used.is_disjoint(&rest));
        if graph.len() == rest.len() {
            return graph;
        }
    }
}

#[test]
fn no_crate_above_the_planner_has_a_cycle_among_its_modules() {
    // The interpreter is recursive by nature, which shows that a cycle would be found.
    assert!(!tangle(modules(&root().join("core/starlark/src"))).is_empty());
    for directory in crates().iter().skip_while(|directory| *directory != "core/plan").skip(1) {
        assert_eq!(tangle(modules(&root().join(directory).join("src"))), Graph::new(), "{directory}");
    }
}

#[test]
fn each_crate_is_listed_and_depends_only_on_those_above_it() {
    let listed = crates();
    assert_eq!(listed.len(), fs::read_dir(root().join("core")).unwrap().count() + 1);
    for (index, directory) in listed.iter().enumerate() {
        let manifest = fs::read_to_string(root().join(directory).join("Cargo.toml")).unwrap();
        for used in captured(r"(?m)^pkg-(\w+)\.workspace", &manifest) {
            let used = if used == "core" { "core/api".to_owned() } else { format!("core/{used}") };
            assert!(listed[..index].contains(&used), "{directory} depends on {used}");
            let is_offline = matches!(directory.as_str(), "core/fetch" | "core/pipeline" | "core/author");
            assert!(!is_offline || used != "core/deploy", "{directory} can write to a cluster");
        }
    }
}
