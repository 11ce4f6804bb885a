use std::fs;
use std::os::unix::fs::symlink;

use pkg_document::{FileSet, Links, Sources};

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

#[test]
fn a_link_may_be_allowed_within_the_work_tree() {
    let root = tempfile::tempdir().unwrap();
    let (tree, package) = (root.path().join("tree"), root.path().join("tree/.deploy/app"));
    fs::create_dir_all(&package).unwrap();
    for path in ["shared", ".deploy/near", ".env", "../outside"] {
        fs::write(tree.join(path), "x").unwrap();
    }
    let load = |target: &str, links| {
        symlink(target, package.join("link")).unwrap();
        let loaded = FileSet::load_with(&package, links, |_, _| true);
        fs::remove_file(package.join("link")).unwrap();
        loaded.map_or_else(|error| error.message().to_owned(), |files| files.paths().collect())
    };
    assert!(load("../../shared", Links::InWorkTree).contains("in no Git work tree"));
    fs::create_dir(tree.join(".git")).unwrap();
    assert_eq!(load("../../shared", Links::InWorkTree), "link");
    assert_eq!(load("../near", Links::InWorkTree), "link");
    assert!(load("../../shared", Links::Inside).contains("outside the package"));
    for (target, cause) in [
        ("../../../outside", "and its Git work tree"),
        ("../../.git", "hidden"),
        ("../../.env", "hidden"),
        ("..", "directory that holds it"),
    ] {
        assert!(load(target, Links::InWorkTree).contains(cause), "{target}");
    }
}
