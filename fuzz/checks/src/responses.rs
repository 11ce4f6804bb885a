//! What servers and `git` answer, and other texts that have a small reader of their own. The first line says which.

#[path = "../../../core/bundle/src/git/parse.rs"]
mod git;
#[path = "../../../core/bundle/src/http/parse.rs"]
mod http;
#[allow(dead_code, reason = "only its parser is checked")]
#[path = "../../../core/bundle/src/credentials/scope.rs"]
mod scope;
#[path = "../../../core/bundle/src/tags.rs"]
mod tags;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use pkg_bundle::{Login, logins_in_config};
use pkg_spec::{ChartUrl, Repo};

use self::git::Pointer;
use self::scope::Scope;
use crate::{kubeconfigs, parts_of, passwords, secrecy};

pub fn responses(input: &str) -> bool {
    let Some((kind, text)) = input.split_once('\n') else { return false };
    match kind {
        "challenge" => challenge(text),
        "link" => link(text),
        "refusal" => refusal(text),
        "refs" => refs(text),
        "tree" => tree(text),
        "gitmodules" => gitmodules(text),
        "lfs" => pointer(text),
        "docker" => docker_config(text),
        "url" => text.lines().filter(|line| !repository_url(line)).count() == 0,
        "kubeconfig" => kubeconfigs::kubeconfig(text),
        "log" => secrecy::log(text),
        "file" => {
            let [path, content] = parts_of(text);
            secrecy::file(path, content.as_bytes())
        }
        // Keys in DER are not UTF-8, so each character stands for its lowest byte.
        "binary" => secrecy::file("", &text.chars().map(|character| character as u8).collect::<Vec<_>>()),
        "pkgignore" => secrecy::pkgignore(text),
        "password" => passwords::password(text),
        _ => false,
    }
}

/// A `WWW-Authenticate` header on each line.
fn challenge(text: &str) -> bool {
    let quoted = text.replace('\\', "\\\\").replace('"', "\\\"");
    let header = format!("Basic realm=\"a\", Bearer Realm=\"{quoted}\",service=b");
    let read = http::bearer_parameters([header.as_str()].into_iter()).expect("it has a Bearer challenge");
    assert_eq!([read["realm"].as_str(), read["service"].as_str()], [text.trim(), "b"], "quoting changes a value");
    http::bearer_parameters(text.lines()).is_some()
}

/// A `Link` header on each line.
fn link(text: &str) -> bool {
    if !text.contains(['<', '>']) {
        let header = format!("</first>; rel=prev, <{text}>; rel=\"next\"");
        assert_eq!(http::next_link([header.as_str()].into_iter()), Some(text));
    }
    let Some(next) = http::next_link(text.lines()) else { return false };
    assert!(text.contains(&format!("<{next}>")) || text.lines().any(|line| line.starts_with(&format!("{next}>"))));
    true
}

/// The body of an error, or `Warning` headers.
fn refusal(text: &str) -> bool {
    for warning in text.lines().filter_map(http::warning_text) {
        assert!(warning.chars().count() <= http::MAX_REASON_LENGTH);
    }
    let reasons = http::reasons_in(text.as_bytes());
    assert!(reasons.len() <= http::MAX_REASONS && reasons.iter().all(|it| !it.is_empty()), "{reasons:?}");
    !reasons.is_empty()
}

/// A wanted ref, and what `ls-remote` prints.
fn refs(text: &str) -> bool {
    let [wanted, listing] = parts_of(text);
    let versions = tags::versions_of(&git::tags(listing));
    assert!(versions.is_sorted_by(|earlier, later| earlier >= later), "the highest version is not the first");
    let Some((name, commit)) = git::find_ref(listing, wanted) else { return false };
    assert!(name.ends_with(wanted) && listing.contains(&format!("{commit}\t{name}")), "{name} is not {commit}");
    true
}

/// What `ls-tree -z` prints, or the first line of an answer of `cat-file --batch`.
fn tree(text: &str) -> bool {
    if let Some((words, size)) = git::object_header(text) {
        assert_eq!(words.last().and_then(|word| word.parse::<u64>().ok()), Some(size));
    }
    text.split_terminator('\0').all(|entry| {
        let (facts, path) = git::tree_entry(entry);
        let is_plain = git::is_plain_path(path);
        if is_plain {
            assert_eq!(format!("{}\t{path}", facts.join(" ")), entry);
            assert_eq!(pkg_kustomize::join("top", path), format!("top/{path}"), "the path leads elsewhere");
        }
        is_plain
    })
}

/// A submodule's path, and what `config --null --list` prints.
fn gitmodules(text: &str) -> bool {
    let [path, listing] = parts_of(text);
    let Some(url) = git::submodule_url(git::settings(listing), path) else { return false };
    assert!(listing.contains(&format!(".url\n{url}")), "{url:?} is no URL of the file");
    true
}

fn pointer(text: &str) -> bool {
    let Some(Pointer { digest, size, has_extension }) = Pointer::parse(text.as_bytes()) else { return false };
    assert_eq!(has_extension, text.contains("\next-"));
    let written = format!("version https://git-lfs.github.com/spec/v1\noid {digest}\nsize {size}\n");
    assert_eq!(Pointer::parse(written.as_bytes()).map(|again| (again.digest, again.size)), Some((digest, size)));
    true
}

fn docker_config(text: &str) -> bool {
    let config = format!(r#"{{"auths": {{"host": {{"auth": "{}"}}}}}}"#, BASE64.encode(format!("user:{text}")));
    let expected = vec![("host".to_owned(), Login::password("user", text.trim_matches('\0')))];
    assert_eq!(logins_in_config("config.json", config.as_bytes()).ok(), Some(expected), "a password changes");
    let Ok(logins) = logins_in_config("config.json", text.as_bytes()) else { return false };
    for (key, _) in &logins {
        let covering = Scope::parse(key).select(logins.iter().map(|(key, login)| (key.as_str(), login)));
        assert!(covering.iter().any(|(other, _)| *other == key.as_str()), "{key:?} does not cover itself");
    }
    true
}

/// As `pkg repo add` takes it.
fn repository_url(url: &str) -> bool {
    if let Ok(ChartUrl { plain, userinfo, query }) = ChartUrl::parse(url) {
        assert!(!plain.contains(['?', '#']), "{plain:?} keeps a query");
        assert!(url.contains(&userinfo) && url.contains(&query));
    }
    Repo::checked("source", url, None).is_ok()
}
