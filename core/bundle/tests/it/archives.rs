//! Packing, unpacking and its limits.

use std::io::Write;

use flate2::write::GzEncoder;
use flate2::{Compression, GzBuilder};
use pkg_bundle::{Artifact, Bundle, Metadata, Package, pack, unpack, write_directory};
use pkg_document::FileSet;
use proptest::prelude::*;
use tar::{EntryType, Header};

use crate::{bundle, fails, files, listing, metadata, seeded};

fn header(kind: EntryType, path: &str, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// An archive as another tool might write it. The text is a file's content or a link's target.
fn foreign(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (kind, path, text) in entries {
        let (content, target) = if kind.is_file() { (*text, "") } else { ("", *text) };
        let mut header = header(*kind, path, content.len() as u64);
        header.set_link_name_literal(target).unwrap();
        header.set_cksum();
        tar.append(&header, content.as_bytes()).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

#[test]
fn the_digest_is_the_same_on_every_machine() {
    let content: String = (0..2000).map(|n| format!("key{}: {}\n", n % 97, n * n)).collect();
    assert_eq!(
        bundle("1.2.0", &content).digest().to_string(),
        "sha256:42d296768c9b870a530619e096711bb5e2dcd1e8d21af185d1cbba85cc02e92b"
    );
}

#[test]
fn a_built_archive_holds_its_metadata() {
    let built = bundle("1.2.0+build.1", "a: 1");
    let read = Package::from_archive(built.archive(), &built.file_name()).unwrap();
    assert_eq!(
        (read.artifact, read.metadata, read.digest),
        (Artifact::Bundle, metadata("1.2.0+build.1"), built.digest())
    );
    assert_eq!(read.files.display("templates/a.yaml"), "app-1.2.0+build.1.tgz/templates/a.yaml");
}

#[test]
fn a_newer_format_is_refused() {
    let extra = [&b"pk\x13\0"[..], br#"{"formatVersion":2}"#].concat();
    let archive = GzBuilder::new().extra(extra).write(Vec::new(), Compression::fast()).finish().unwrap();
    fails(Package::from_archive(&archive, "a.tgz"), "format version 2, and this pkg reads up to 1");
}

#[test]
fn bad_metadata_is_refused() {
    fails(Bundle::build(&files(&[]), metadata("1.2")), "write it as 1.2.0");
    fails(Bundle::build(&files(&[]), Metadata { name: "../a".into(), ..metadata("1.0.0") }), "not a name");
    fails(Bundle::build_chart(&files(&[("Chart.yaml", "name: a\nversion: b: c")])), "test/Chart.yaml:2");
}

#[test]
fn a_chart_is_taken_out_of_its_directory() {
    let chart = files(&[("Chart.yaml", "name: web\nversion: 1.0.0"), ("templates/a.yaml", "")]);
    let built = Bundle::build_chart(&chart).unwrap();
    assert!(unpack(built.archive(), "a").unwrap().contains("web/Chart.yaml"));
    let read = Package::from_archive(built.archive(), "a").unwrap();
    assert_eq!(
        (read.artifact, read.metadata.name.as_str(), listing(&read.files)),
        (Artifact::Chart, "web", listing(&chart))
    );
    let plain = Package::from_archive(&pack(&files(&[("config/a.yaml", "")])).unwrap(), "a").unwrap();
    assert_eq!((plain.artifact, listing(&plain.files)), (Artifact::Archive, vec![("config/a.yaml", "")]));
}

#[test]
fn links_inside_become_copies() {
    let archive = foreign(&[
        (EntryType::Directory, "./", ""),
        (EntryType::Symlink, "./copy", "dir"),
        (EntryType::Regular, "./dir/a", "1"),
        (EntryType::Symlink, "./dir/b", "../hard"),
        (EntryType::Link, "./hard", "./dir/a"),
    ]);
    let paths = ["copy/a", "copy/b", "dir/a", "dir/b", "hard"];
    assert_eq!(listing(&unpack(&archive, "a").unwrap()), paths.map(|path| (path, "1")));
}

#[test]
fn what_leaves_the_directory_or_is_no_file_is_refused() {
    let cases = [
        (EntryType::Regular, "../a", "", "not a plain path"),
        (EntryType::Regular, "/a", "", "not a plain path"),
        (EntryType::Regular, "..\\a", "", "not a plain path"),
        (EntryType::Regular, "file/a", "", "both a file and a directory"),
        (EntryType::Symlink, "a", "../file", "leads to no file"),
        (EntryType::Symlink, "a", "/file", "leads to no file"),
        (EntryType::Symlink, "a", "a", "leads to no file"),
        (EntryType::Symlink, "a", ".", "leads to no file"),
        (EntryType::Fifo, "a", "", "not a regular file"),
    ];
    for (kind, path, text, expected) in cases {
        fails(unpack(&foreign(&[(EntryType::Regular, "file", ""), (kind, path, text)]), "a"), expected);
    }
}

#[test]
fn limits_are_enforced_before_the_content_is_read() {
    fails(unpack(&gzip(header(EntryType::Regular, "a", FileSet::MAX_BYTES + 1).as_bytes()), "a"), "past the limit");
    let thousand = gzip(&header(EntryType::Regular, "a", 0).as_bytes().repeat(1000));
    fails(unpack(&thousand.repeat(FileSet::MAX_FILES / 1000 + 1), "a"), "past the limit");
    fails(pack(&files(&[(&"a".repeat(1025), "")])), "past the limit");
}

#[test]
fn a_directory_is_written_whole_or_not_at_all() {
    let parent = tempfile::tempdir().unwrap();
    let target = parent.path().join("out");
    fails(write_directory(&target, &files(&[("a", ""), ("../b", "")])), "not a plain path");
    fails(write_directory(&target, &files(&[("a", ""), (&"b".repeat(300), "")])), "cannot write");
    assert_eq!(parent.path().read_dir().unwrap().count(), 0);
    for target in [parent.path(), &target] {
        write_directory(target, &files(&[("a/b", "1")])).unwrap();
        assert_eq!(listing(&FileSet::load(target, |_, _| true).unwrap()), [("a/b", "1")]);
    }
    fails(write_directory(&target, &files(&[])), "already exists");
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn files_survive_and_damage_is_noticed(
        entries in prop::collection::btree_map("([a-cé ]{1,60}/){0,4}[a-c]{1,3}\\.x", prop::collection::vec(any::<u8>(), 0..600), 0..6),
        place in any::<prop::sample::Index>(),
    ) {
        let mut set = FileSet::new("");
        entries.into_iter().for_each(|(path, content)| set.insert(path, content));
        let mut archive = pack(&set).unwrap();
        prop_assert!(unpack(&archive, "a").unwrap().iter().eq(set.iter()));
        let place = place.index(archive.len());
        prop_assert!(unpack(&archive[..place], "a").is_err());
        archive[place] ^= 0x55;
        prop_assert!(unpack(&archive, "a").ok().is_none_or(|read| read.iter().eq(set.iter())));
    }
}
