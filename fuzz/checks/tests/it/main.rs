//! Every seed, and every input that once failed, passes its check. Each target is complete.

use std::fs;
use std::path::{Path, PathBuf};

use pkg_fuzz_checks::{Check, run};

/// The stack on which a debug build of the product renders.
const STACK: usize = 128 << 20;

fn fuzz(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn assert_seeds_pass(target: &str, check: Check) {
    let mut taken = 0;
    for entry in fs::read_dir(fuzz(&format!("seeds/{target}"))).unwrap() {
        let name = entry.as_ref().unwrap().file_name().into_string().unwrap();
        // Shown if the check panics.
        println!("seeds/{target}/{name}");
        let is_taken = run(check, &fs::read(entry.unwrap().path()).unwrap());
        assert_eq!(is_taken, !name.starts_with("refused"), "whether {name} is taken");
        taken += usize::from(is_taken);
    }
    assert!(taken > 0, "no seed of {target} gets past the parser");
}

/// Only `cargo fuzz` builds the entry points, so they must be too plain to break.
fn assert_is_wired(target: &str) {
    let read = |path: &str| fs::read_to_string(fuzz(path)).unwrap();
    let call = format!("pkg_fuzz_checks::run(pkg_fuzz_checks::{target}, input);");
    let expected = format!("#![no_main]\n\nlibfuzzer_sys::fuzz_target!(|input: &[u8]| {{\n    {call}\n}});\n");
    assert_eq!(read(&format!("targets/{target}.rs")), expected);
    assert!(read("Cargo.toml").contains(&format!("name = \"{target}\"\npath = \"targets/{target}.rs\"")));
    assert!(fuzz(&format!("dictionaries/{target}.dict")).is_file());
}

macro_rules! targets {
    ($($target:ident),*) => {$(
        #[test]
        fn $target() {
            assert_is_wired(stringify!($target));
            let replay = || assert_seeds_pass(stringify!($target), pkg_fuzz_checks::$target);
            std::thread::Builder::new().stack_size(STACK).spawn(replay).unwrap().join().unwrap();
        }
    )*};
}

targets!(
    archive, chart, envsubst, format, gitops, gotemplate, helmfile, kustomize, objects, openpgp, package, reference,
    request, responses, selector, set, sops, starlark, version, yaml, ytt
);
