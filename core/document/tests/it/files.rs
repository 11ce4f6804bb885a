use std::fs;
use std::os::unix::fs::symlink;

use pkg_document::{FileSet, Sources};

#[test]
fn a_directory_loads_with_links_that_stay_inside() {
    let root = tempfile::tempdir().unwrap();
    let package = root.path().join("app");
    fs::create_dir_all(package.join("a/skipped")).unwrap();
    for path in ["a/one.yaml", "a/skipped/two.yaml", "a.yaml", "../outside"] {
        fs::write(package.join(path), "x").unwrap();
    }
    symlink("a", package.join("b")).unwrap();
    let load = || FileSet::load(&package, |path, _| !path.ends_with("skipped"));

    let files = load().unwrap();
    assert_eq!(files.paths().collect::<Vec<_>>(), ["a.yaml", "a/one.yaml", "b/one.yaml"]);
    assert_eq!(files.subdirectory("a").paths().collect::<Vec<_>>(), ["one.yaml"]);

    for (target, cause) in [("../outside", "outside the package"), (".", "directory that holds it")] {
        symlink(target, package.join("link")).unwrap();
        assert!(load().unwrap_err().message().contains(cause));
        fs::remove_file(package.join("link")).unwrap();
    }
}

#[test]
fn text_in_another_encoding_is_refused_by_name() {
    let mut files = FileSet::new("app");
    files.insert("values.yaml", &b"a: 1\nb: caf\xe9"[..]);
    let error = files.source(&Sources::new(), "values.yaml").unwrap_err();
    assert_eq!(error.message(), "app/values.yaml:2: the file is not UTF-8 text");
}
