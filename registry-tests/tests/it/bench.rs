//! The benchmark measures every tool, and a command that does not do its work gets no time.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::desk::{Desk, PKG, Said, finish};

fn bench(pkg: &str, sections: &str) -> Said {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bench"));
    command.args(["--pkg", pkg, "--only", sections, "--sizes", "10", "--stack-sizes", "2", "--runs", "1"]);
    command.args(["--review-sizes", "2", "--overlay-sizes", "2"]);
    finish(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
}

#[test]
fn it_measures_each_tool_and_counts_requests() {
    let said = bench(PKG, "start-up,render,registry,deploy,overlays,stack,review");
    assert_eq!(said.code, Some(0), "{}", said.all());
    let cells = |start: &str| -> Vec<String> {
        let row = said.stdout.lines().find(|line| line.starts_with(&format!("| {start} |")));
        let row = row.unwrap_or_else(|| panic!("no row {start} in:\n{}", said.stdout));
        row.split('|').map(|cell| cell.trim().to_owned()).collect()
    };
    let (requests, ratios) = (6, 7..9);
    for peer in [
        "version | helm",
        "kustomization, 10 objects | kustomize",
        "pull, 4 MB | helm",
        "diff | kubectl",
        "install | helm",
        "unchanged, 2 releases | helmfile",
    ] {
        assert!(cells(peer)[ratios.clone()].iter().all(|ratio| ratio.parse::<f64>().unwrap() > 0.0), "{peer}");
    }
    assert_eq!(cells("unchanged upgrade | floor")[requests], "10");
    assert_eq!(cells("all edited, 2 releases")[2], "pkg");
    assert_eq!(cells("uninstall | floor")[requests], "10");
}

#[test]
fn a_program_that_only_claims_success_fails_the_run() {
    let desk = Desk::offline();
    desk.write("idle", "#!/bin/sh\nexit 0");
    fs::set_permissions(desk.path("idle"), fs::Permissions::from_mode(0o755)).unwrap();
    for (section, complaint) in [
        ("start-up", "pkg printed no version"),
        ("render", "gave different objects"),
        ("overlays", "0 objects are changed, not 2"),
        ("round-trips", "there are 0 objects, not 10"),
        ("stack", "gave different objects"),
        ("review", "0 releases differ, not 1"),
        ("registry", "`helm pull"),
        ("deploy", "install by pkg: there are 0 objects, not 10"),
    ] {
        let said = bench(desk.path("idle").to_str().unwrap(), section);
        assert_eq!(said.code, Some(1), "{}", said.all());
        said.has(&[complaint]).lacks(&["| pkg |"]);
    }
}
