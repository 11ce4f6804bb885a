//! Git sources, from a repository on disk.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc;

use pkg_bundle::{Client, Digest, Event, GitSource, Settings, write_directory, write_file};

use crate::{fails, files, listing};

fn git(repository: &Path, line: &str) -> String {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).current_dir(repository);
    let output = command
        .args(["-c", "user.name=test", "-c", "user.email=test@localhost"])
        .args(line.split(' '))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

fn commit(repository: &Path) -> String {
    git(repository, "add -A");
    git(repository, "commit -m change");
    git(repository, "rev-parse HEAD")
}

#[tokio::test]
async fn refs_are_pinned_and_commits_are_cached() {
    let (cache, origin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let root = origin.path();
    write_directory(root, &files(&[("app/a", "1"), ("other", "")])).unwrap();
    git(root, "init -b main");
    let first = commit(root);
    git(root, "tag -a v1 -m v1");
    fs::write(root.join("app/a"), "2").unwrap();
    let second = commit(root);

    let client = Client::new(Settings::new(cache.path()), drop);
    let url = format!("file://{}", root.display());
    let fetch =
        async |directory, reference| client.fetch_git(&GitSource::new(&url, directory, reference).unwrap()).await;
    let cases = [
        (Some(&first[..]), &first, "1"),
        (Some("v1"), &first, "1"),
        (Some(&first[..8]), &first, "1"),
        (None, &second, "2"),
        (Some("main"), &second, "2"),
    ];
    for (reference, commit, content) in cases {
        let checkout = fetch("app", reference).await.unwrap();
        assert_eq!((&checkout.commit, listing(&checkout.files)), (commit, vec![("a", content)]));
    }
    assert_eq!(listing(&fetch("", Some("v1")).await.unwrap().files), [("app/a", "1"), ("other", "")]);
    fails(fetch("app", Some("v2")).await, "no branch, tag or commit `v2`");
    fails(fetch("absent", None).await, "no directory `absent`");

    fs::remove_dir_all(root.join(".git")).unwrap();
    assert_eq!(listing(&fetch("app", Some(&first)).await.unwrap().files), [("a", "1")]);
    fails(fetch("app", Some("main")).await, "`git ls-remote` failed");
}

#[tokio::test]
async fn links_are_followed_within_the_repository_only() {
    let (cache, origin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let root = origin.path();
    write_directory(root, &files(&[("app/.env", "0"), ("shared/a", "1")])).unwrap();
    for (target, link) in [("../shared", "app/dir"), ("../shared/a", "app/file"), ("../../a", "app/out")] {
        symlink(target, root.join(link)).unwrap();
    }
    git(root, "init");
    commit(root);

    let (sender, events) = mpsc::channel();
    let client = Client::new(Settings::new(cache.path()), move |event| sender.send(event).unwrap());
    let source = GitSource::new(&format!("file://{}", root.display()), "app", None).unwrap();
    for _ in ["fetched", "cached"] {
        assert_eq!(
            listing(&client.fetch_git(&source).await.unwrap().files),
            [(".env", "0"), ("dir/a", "1"), ("file", "1")]
        );
        assert!(matches!(events.try_recv(), Ok(Event::Warning(text)) if text.starts_with("app/out is left out")));
    }
    symlink("../app", root.join("app/loop")).unwrap();
    commit(root);
    fails(client.fetch_git(&source).await, "a link to a directory that holds it");
}

#[tokio::test]
async fn submodules_are_followed_through_links_and_other_submodules() {
    let (cache, origin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid {}\nsize 1\n", Digest::of(b"3"));
    let tree = [("leaf/dir/a", "1"), ("leaf/dir/large", &pointer), ("middle/b", "2"), ("top/app/c", "0")];
    write_directory(origin.path(), &files(&tree)).unwrap();
    let [leaf, middle, top] = ["leaf", "middle", "top"].map(|name| origin.path().join(name));
    symlink("../vendor/middle/nested/dir/a", top.join("app/file")).unwrap();
    symlink("vendor/middle", top.join("short")).unwrap();
    symlink("../short/nested/dir", top.join("app/dir")).unwrap();
    for (repository, submodule) in
        [(&leaf, None), (&middle, Some("../leaf nested")), (&top, Some("../middle vendor/middle"))]
    {
        git(repository, "init");
        submodule.map(|it| git(repository, &format!("-c protocol.file.allow=always submodule add {it}")));
        commit(repository);
    }

    let (client, url) = (Client::new(Settings::new(cache.path()), drop), format!("file://{}", top.display()));
    let fetch = async |directory| client.fetch_git(&GitSource::new(&url, directory, None).unwrap()).await;
    fails(fetch("app").await, "top/app/dir/large, which is kept in Git LFS");
    let hex = Digest::of(b"3").hex();
    write_file(&leaf.join(format!(".git/lfs/objects/{}/{}/{hex}", &hex[..2], &hex[2..4])), b"3").unwrap();
    assert_eq!(
        listing(&fetch("app").await.unwrap().files),
        [("c", "0"), ("dir/a", "1"), ("dir/large", "3"), ("file", "1")]
    );
    assert_eq!(listing(&fetch("vendor/middle/nested/dir").await.unwrap().files), [("a", "1"), ("large", "3")]);
    fails(fetch("vendor/middle/absent").await, "has no directory `absent`");

    git(&top, "rm .gitmodules");
    commit(&top);
    fails(fetch("app").await, "`.gitmodules` gives no URL");
}

#[tokio::test]
async fn a_range_takes_the_highest_tag_in_it() {
    let (cache, origin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (root, client) = (origin.path(), Client::new(Settings::new(cache.path()), drop));
    let url = format!("file://{}", root.display());
    let fetch = async |range| client.fetch_git(&GitSource::in_range(&url, "", range).unwrap()).await;
    let tag = |name: &str| {
        fs::write(root.join("a"), name).unwrap();
        commit(root);
        git(root, &format!("tag -a {name} -m {name}"));
    };
    git(root, "init");
    ["stable", "20240101", "v9", "1.99"].into_iter().for_each(tag);
    fails(fetch("1").await, "no tag of the repository is a version");

    ["v1.10.0", "v1.9.0", "v1.11.0-rc.1", "2.0.0"].into_iter().for_each(tag);
    for (range, chosen) in [("1", "v1.10.0"), ("1.9", "v1.9.0"), (">=1", "2.0.0"), ("1", "v1.10.0")] {
        let checkout = fetch(range).await.unwrap();
        assert_eq!((checkout.version.as_deref(), listing(&checkout.files)), (Some(chosen), vec![("a", chosen)]));
    }
    fails(fetch("3").await, "2.0.0");

    ["v1.9.0+up2", "v1.9.0+up3"].into_iter().for_each(tag);
    for (range, chosen) in [("1.9.0", "v1.9.0"), ("1.9.0+up2", "v1.9.0+up2"), ("1.9", "v1.9.0+up3")] {
        assert_eq!(listing(&fetch(range).await.unwrap().files), [("a", chosen)]);
    }
    fails(fetch("1.9.0+up9").await, "no version of the repository matches");
}

#[tokio::test]
async fn a_repository_may_name_its_objects_by_sha256() {
    let origin = tempfile::tempdir().unwrap();
    let (root, url) = (origin.path(), format!("file://{}", origin.path().display()));
    write_directory(root, &files(&[("app/a", "1")])).unwrap();
    git(root, "init -b main --object-format=sha256");
    let id = commit(root);
    git(root, "tag -a v1 -m v1");
    for reference in [None, Some("v1"), Some(&id[..]), Some(&id[..8])] {
        let (cache, source) = (tempfile::tempdir().unwrap(), GitSource::new(&url, "app", reference).unwrap());
        let checkout = Client::new(Settings::new(cache.path()), drop).fetch_git(&source).await.unwrap();
        assert_eq!((&checkout.commit, listing(&checkout.files)), (&id, vec![("a", "1")]));
    }
}

#[tokio::test]
async fn trees_that_multiply_are_refused_before_they_are_listed_whole() {
    let (cache, origin) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (root, client) = (origin.path(), Client::new(Settings::new(cache.path()), drop));
    git(root, "init -b main");
    let name = "n".repeat(200);
    let mut entry = format!("100644 blob {}", git(root, "hash-object -w /dev/null"));
    for _ in 0..5 {
        fs::write(root.join("entries"), String::from_iter((0..10).map(|index| format!("{entry}\t{name}{index}\n"))))
            .unwrap();
        let entries = fs::File::open(root.join("entries")).unwrap();
        let made = Command::new("git").arg("mktree").current_dir(root).stdin(entries).output().unwrap();
        entry = format!("040000 tree {}", String::from_utf8(made.stdout).unwrap().trim());
    }
    let commit = git(root, &format!("commit-tree -m many {}", entry.rsplit(' ').next().unwrap()));
    git(root, &format!("update-ref refs/heads/main {commit}"));
    let source = GitSource::new(&format!("file://{}", root.display()), "", None).unwrap();
    fails(client.fetch_git(&source).await, "32 MiB for a listing");
}
