//! Which files of a directory are packed.

use std::os::unix::fs::symlink;

use pkg_bundle::{select_files, write_directory};

use crate::{fails, files, listing};

fn selected(ignore_files: &[(&str, &str)], paths: &str, dotfiles: &[&str]) -> String {
    let root = tempfile::tempdir().unwrap();
    let entries: Vec<_> = paths.split(' ').map(|path| (path, "")).chain(ignore_files.iter().copied()).collect();
    write_directory(root.path(), &files(&entries)).unwrap();
    select_files(root.path(), dotfiles).unwrap().paths().collect::<Vec<_>>().join(" ")
}

#[test]
fn dotfiles_are_left_out_unless_named() {
    let paths = ".env .git/config .imgpkg/images.yml a base/.env c/.helmignore";
    assert_eq!(selected(&[], paths, &[]), "a");
    assert_eq!(
        selected(&[], paths, &[".imgpkg", ".helmignore", "base/.env"]),
        ".imgpkg/images.yml a base/.env c/.helmignore"
    );
    assert_eq!(selected(&[(".pkgignore", "!/.env\n!*/")], paths, &[]), ".env a");
}

#[test]
fn ignore_files_read_as_in_git() {
    let rules = [
        (".pkgignore", "\u{feff}*.md\r\n# note\r\n!KEEP.md\r\n/top\r\nbuild/\r\n"),
        ("sub/.pkgignore", "!b.md\nlocal"),
    ];
    let paths = "KEEP.md a.md b.md build/x local sub/a.md sub/b.md sub/build sub/local sub/top top";
    assert_eq!(selected(&rules, paths, &[]), "KEEP.md local sub/b.md sub/build sub/top");
}

#[test]
fn a_link_is_copied_only_from_inside() {
    let parent = tempfile::tempdir().unwrap();
    let root = parent.path().join("app");
    write_directory(parent.path(), &files(&[("app/a", "1"), ("outside", "2")])).unwrap();
    symlink("a", root.join("b")).unwrap();
    symlink("../outside", root.join("c")).unwrap();
    fails(select_files(&root, &[]), "outside the package");
    std::fs::write(root.join(".pkgignore"), "c").unwrap();
    assert_eq!(listing(&select_files(&root, &[]).unwrap()), [("a", "1"), ("b", "1")]);
    std::fs::write(root.join(".pkgignore"), "c\n[z-a]").unwrap();
    fails(select_files(&root, &[]), ".pkgignore:2");
}
