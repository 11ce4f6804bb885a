//! Packages from Git: tokens in URLs, submodules and Git LFS.

use std::sync::mpsc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkg_bundle::Digest;
use pkg_registry_tests::{Fault, GitServer, Proxy};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map};

const TOKEN: &str = "ghp_0123456789abcdefghijklmnopqrstuvwxyz";
const CHART: (&str, &str) = ("chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");

fn object(name: &str) -> String {
    config_map(name, json!({"word": format!("from {name}")})).to_string()
}

/// Lets in only those who give [`TOKEN`] as their name, and quotes it when a repository is missing.
fn asking_for_token(server: &GitServer) -> Proxy {
    Proxy::new(&server.host(), |seen| match seen.header("authorization") {
        given if given != format!("Basic {}", STANDARD.encode(format!("{TOKEN}:"))) => {
            Fault::Answer(401, vec![("www-authenticate", "Basic realm=\"git\"".into())], Vec::new())
        }
        _ if seen.path.starts_with(GitServer::PATH) => Fault::Pass,
        _ => Fault::Answer(404, vec![("content-type", "text/plain".into())], format!("not for {TOKEN}").into()),
    })
}

#[test]
fn a_token_in_a_url_logs_in_and_is_neither_printed_nor_recorded() {
    let (desk, server) = (Desk::new(), GitServer::open().unwrap());
    server.commit(&[
        ("app/all.yaml", &object("app")),
        ("app/kustomization.yaml", "resources: [../base]"),
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("base/all.yaml", &object("base")),
    ]);
    let front = asking_for_token(&server);
    let (url, plain) =
        (format!("http://{TOKEN}@{}", front.host()), format!("git+http://{}/repo.git//app", front.host()));
    desk.fails(&format!("pkg render {plain}")).has(&["credential helper"]);
    for wrong in ["missing.git", "repo.git//absent", "repo.git?ref=absent", "repo.git?depth=1"] {
        desk.fails(&format!("pkg render 'git+{url}/{wrong}'")).lacks(&[TOKEN]);
    }
    desk.fails(&format!("pkg render git+http://wrong-{TOKEN}@{}/repo.git", front.host())).lacks(&[TOKEN]);
    desk.fails(&format!("pkg render {url}/missing.tgz")).lacks(&[TOKEN]);

    desk.run(&format!("pkg install app git+{url}/repo.git//app --yes -v")).lacks(&[TOKEN]);
    desk.run("pkg get request app").has(&[&plain]).lacks(&[TOKEN]);
    let fetch = json!([{"git": {"url": format!("{url}/repo.git"), "subPath": "base"}}]);
    let spec = json!({"fetch": fetch, "template": [{"ytt": {"paths": ["all.yaml"]}}], "deploy": [{"kapp": {}}]});
    desk.write(
        "app.yaml",
        json!({"apiVersion": "kappctrl.k14s.io/v1alpha1", "kind": "App", "metadata": {"name": "carvel"}, "spec": spec}),
    );
    desk.run("pkg uninstall app --yes");
    desk.run("pkg apply -f app.yaml --yes").lacks(&[TOKEN]);
    desk.run("pkg get request carvel").has(&["/repo.git"]).lacks(&[TOKEN]);

    let manifest = |repository: &str| {
        format!(
            "apiVersion: packaging.pkg/v1\nkind: Package\nname: site\nversion: 1.0.0\nsources:\n- git+{url}/{repository}"
        )
    };
    desk.write("site/package.yaml", manifest("missing.git"));
    desk.fails("pkg render ./site").has(&["package.yaml:6"]).lacks(&[TOKEN]);
    desk.write("site/package.yaml", manifest("repo.git//app"));
    desk.run("pkg build ./site");
    desk.run("pkg show ./site").lacks(&[TOKEN]);
    desk.write("overlay/kustomization.yaml", format!("resources: ['{url}/repo.git//base']"));
    desk.run("pkg pull ./overlay -d carried");
    for file in ["site/package.lock", "carried/.pkg-bases/index.json"] {
        let text = std::fs::read_to_string(desk.path(file)).unwrap();
        assert!(text.contains("/repo.git") && !text.contains(TOKEN), "{text}");
    }
}

/// Commits a submodule, without cloning it.
pub(crate) fn add_submodule(server: &GitServer, path: &str, url: &str, commit: &str) {
    server.git(&format!("config --file .gitmodules submodule.{path}.path {path}"));
    server.git(&format!("config --file .gitmodules submodule.{path}.url {url}"));
    server.git(&format!("update-index --add --cacheinfo 160000,{commit},{path}"));
    server.git("add .gitmodules");
    server.git("commit --message=submodule");
}

#[test]
fn a_submodule_is_fetched_if_it_is_needed_and_refused_if_that_fails() {
    let (desk, outer, inner) = (Desk::offline(), GitServer::open().unwrap(), GitServer::open().unwrap());
    let pinned = inner.commit(&[("all.yaml", &object("inner")), ("kustomization.yaml", "resources: [all.yaml]")]);
    inner.commit(&[("all.yaml", &object("later"))]);
    outer.commit(&[
        CHART,
        ("chart/.helmignore", "docs/\nkustomization.yaml"),
        ("plain/all.yaml", &object("outer")),
        ("plain/.pkgignore", "theme"),
        ("needy/all.yaml", &object("outer")),
        ("overlay/kustomization.yaml", "resources: [own, ../shared]"),
        ("root/kustomization.yaml", "resources: [../needy/private]"),
    ]);
    for path in ["chart/templates", "shared"] {
        add_submodule(&outer, path, &inner.url(), &pinned);
    }
    let own = inner.commit(&[("all.yaml", &object("own"))]);
    add_submodule(&outer, "overlay/own", &inner.url(), &own);
    for path in ["chart/docs", "plain/theme", "needy/private", "overlay/unused"] {
        add_submodule(&outer, path, "../private.git", &pinned);
    }
    let render = |directory: &str| format!("pkg render git+{}//{directory}", outer.url());
    desk.run(&render("shared")).has(&["from inner"]).lacks(&["warning"]);
    desk.run(&render("plain")).has(&["from outer"]).lacks(&["warning"]);
    desk.run(&render("overlay")).has(&["from inner", "from own"]).lacks(&["warning"]);
    desk.run(&format!("pkg show git+{}//chart", outer.url())).has(&["templates/all.yaml"]);
    for directory in ["needy", "root", "needy/private"] {
        desk.fails(&render(directory)).has(&["submodule `needy/private`", "private.git"]);
    }

    let base =
        |directory: &str| desk.write("site/kustomization.yaml", format!("resources: ['{}//{directory}']", outer.url()));
    base("overlay");
    desk.run("pkg render ./site").has(&["from inner", "from own"]);
    desk.run("pkg render ./site --follow").has(&["from inner", "from own"]);
    desk.run("pkg pull ./site -d carried");
    desk.run("pkg render ./carried").has(&["from inner", "from own"]);
    for directory in ["root", "needy/private"] {
        base(directory);
        desk.fails("pkg render ./site").has(&["submodule `needy/private`"]);
        desk.fails("pkg render ./site --follow").has(&["submodule `needy/private`"]);
    }

    add_submodule(&outer, "local", &format!("file://{}", inner.git("rev-parse --absolute-git-dir")), &pinned);
    desk.fails(&render("local")).has(&["cannot refer to one on this machine"]);
}

fn pointer(content: &str) -> String {
    format!(
        "version https://git-lfs.github.com/spec/v1\noid {}\nsize {}\n",
        Digest::of(content.as_bytes()),
        content.len()
    )
}

#[test]
fn an_lfs_file_is_fetched_if_it_is_needed_and_refused_if_that_fails() {
    let (mut desk, server, large) = (Desk::offline(), GitServer::open().unwrap(), object("large"));
    server.commit(&[
        CHART,
        ("chart/.helmignore", "*.png"),
        ("chart/logo.png", &pointer("lost")),
        ("chart/templates/all.yaml", &pointer(&large)),
        ("lost/all.yaml", &pointer("lost")),
        ("altered/all.yaml", &pointer("altered")),
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("base/all.yaml", &pointer(&large)),
        ("base/unused.bin", &pointer("lost")),
    ]);
    let (sender, logins) = mpsc::channel();
    let storage = Proxy::new(&server.host(), move |seen| {
        sender.send([seen.header("authorization"), seen.header("x-ticket")].join("|")).unwrap();
        Fault::Answer(200, Vec::new(), large.clone().into())
    });
    let href = format!("http://{}/object", storage.host());
    let front = Proxy::new(&server.host(), move |seen| {
        if seen.path != "/repo.git/info/lfs/objects/batch" {
            return Fault::Pass;
        }
        if seen.header("authorization") != "Basic YTpi" {
            return Fault::Answer(401, Vec::new(), Vec::new());
        }
        let asked: Value = serde_json::from_slice(&seen.body).unwrap();
        let object = match asked["objects"][0]["oid"] == Digest::of(b"lost").hex() {
            true => json!({"error": {"code": 404, "message": "Object does not exist"}}),
            false => json!({"actions": {"download": {"href": href, "header": {"X-Ticket": "7"}}}}),
        };
        Fault::Answer(200, Vec::new(), json!({"objects": [object]}).to_string().into())
    });
    let render = |directory: &str| format!("pkg render git+http://{}/repo.git//{directory}", front.host());
    desk.set_variable("HOME", desk.path("home").display());
    desk.fails(&render("chart")).has(&["templates/all.yaml, which is kept in Git LFS", "401"]);

    desk.write("home/.gitconfig", "[credential]\nhelper = store");
    desk.write("home/.git-credentials", format!("http://a:b@{}", front.host()));
    desk.run(&render("chart")).has(&["from large"]);
    desk.run(&render("base")).has(&["from large"]);
    assert_eq!(logins.try_iter().collect::<Vec<_>>(), ["|7"]);
    desk.fails(&render("lost")).has(&["Git LFS", "Object does not exist"]);
    desk.fails(&render("altered")).has(&["Git LFS", "does not match its digest"]);
}
