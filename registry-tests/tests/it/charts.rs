//! Charts' dependencies and locks, packages that wrap a chart, and what Helm makes of the charts that we build.

use std::fs;
use std::path::Path;
use std::process::Command;

use pkg_registry_tests::{Fault, Proxy, Sandbox};

use crate::desk::Desk;

/// A desk on which Helm keeps its own files too.
pub(crate) fn desk() -> Desk {
    let mut desk = Desk::new();
    for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
        desk.set_variable(name, desk.path(&format!(".home/{name}")).display());
    }
    desk
}

/// A chart that renders a ConfigMap with the text `NAME-VERSION-COLOUR`.
fn chart(desk: &Desk, name: &str, version: &str, dependencies: &str) {
    let metadata = format!("apiVersion: v2\nname: {name}\nversion: {version}\ndependencies: [{dependencies}]");
    desk.write(&format!("{name}/Chart.yaml"), metadata);
    desk.write(&format!("{name}/values.yaml"), "colour: red");
    desk.write(
        &format!("{name}/templates/all.yaml"),
        "
        apiVersion: v1
        kind: ConfigMap
        metadata:
          name: {{ .Chart.Name }}
        data:
          seen: {{ .Chart.Name }}-{{ .Chart.Version }}-{{ .Values.colour }}
        ",
    );
}

fn registry(desk: &Desk) -> String {
    format!("oci://{}/{}", Sandbox::shared().registry(), desk.namespace().name())
}

fn push(desk: &Desk, name: &str, version: &str) {
    chart(desk, name, version, "");
    desk.run(&format!("pkg push {name}"));
}

/// Serves the desk's `repo/` as a chart repository, and returns its URL.
fn serve(desk: &Desk) -> (Proxy, String) {
    let root = desk.path("repo");
    let server = Proxy::new(Sandbox::shared().registry(), move |seen| match fs::read(root.join(&seen.path[1..])) {
        Ok(body) => Fault::Answer(200, Vec::new(), body),
        Err(_) => Fault::Answer(404, Vec::new(), Vec::new()),
    });
    let url = format!("http://{}", server.host());
    (server, url)
}

fn publish(desk: &Desk, name: &str, version: &str) {
    chart(desk, name, version, "");
    desk.run(&format!("helm package {name} -d repo"));
    desk.run("helm repo index repo");
}

/// Commits all that is in a directory.
fn commit(directory: &Path) {
    let author = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
    for arguments in [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "Change"]] {
        assert!(Command::new("git").current_dir(directory).args(author).args(arguments).status().unwrap().success());
    }
}

#[test]
fn dependencies_are_fetched_and_locked_as_helm_locks_them() {
    let desk = desk();
    let (_server, url) = serve(&desk);
    publish(&desk, "db", "1.0.0");
    push(&desk, "cache", "2.0.0");
    chart(&desk, "common", "0.1.0", "");
    let dependencies = [
        format!("{{name: db, version: '>=1 <2', repository: '{url}', tags: [back]}}"),
        format!("{{name: cache, version: 2.x, repository: '{}', alias: fast}}", registry(&desk)),
        "{name: common, version: 0.1.0, repository: 'file://../common'}".to_owned(),
    ];
    chart(&desk, "app", "1.0.0", &dependencies.join(", "));
    desk.run("pkg render ./app").has(&["db-1.0.0", "fast-2.0.0", "common-0.1.0"]);
    assert!(!desk.path("app/Chart.lock").exists() && !desk.path("app/charts").exists());

    desk.run("pkg build app");
    publish(&desk, "db", "1.1.0");
    desk.run("pkg render ./app").has(&["db-1.0.0"]);
    desk.run("helm template app-1.0.0.tgz").has(&["db-1.0.0", "fast-2.0.0", "common-0.1.0"]);

    desk.run("pkg build app --update-lock");
    desk.run("pkg render ./app").has(&["db-1.1.0"]);
    desk.run(&format!("helm repo add served {url}"));
    desk.run("helm dependency build app --plain-http");
    assert!(desk.path("app/charts/db-1.1.0.tgz").exists());
}

#[test]
fn dependencies_and_sources_may_name_an_added_source() {
    let desk = desk();
    let (_server, url) = serve(&desk);
    publish(&desk, "db", "1.0.0");
    push(&desk, "cache", "2.0.0");
    let dependencies =
        "{name: db, version: 1.x, repository: '@served'}, {name: cache, version: 2.x, repository: 'alias:team'}";
    chart(&desk, "app", "1.0.0", dependencies);
    desk.fails("pkg render ./app").has(&["no source called", "pkg repo add"]);

    desk.run(&format!("pkg repo add served {url}"));
    desk.run(&format!("pkg repo add team {}", registry(&desk)));
    let head = "apiVersion: packaging.pkg/v1\nkind: Package\nname: wrap\nversion: 1.0.0";
    let sources = "[{repository: '@served', chart: db, version: '1'}, team/cache@2]";
    desk.write("wrap/package.yaml", format!("{head}\nsources: {sources}"));
    for directory in ["./app", "./wrap"] {
        desk.run(&format!("pkg render {directory}")).has(&["db-1.0.0", "cache-2.0.0"]);
        desk.run(&format!("pkg build {directory}"));
    }

    publish(&desk, "db", "1.1.0");
    push(&desk, "cache", "2.1.0");
    for directory in ["./app", "./wrap"] {
        desk.run(&format!("pkg render {directory}")).has(&["db-1.0.0", "cache-2.0.0"]);
    }
}

#[test]
fn a_lock_that_helm_wrote_is_followed_until_it_is_stale() {
    let desk = desk();
    push(&desk, "db", "1.0.0");
    let dependency = |range: &str| format!("{{name: db, version: '{range}', repository: '{}'}}", registry(&desk));
    chart(&desk, "app", "1.0.0", &dependency("^1"));
    desk.run("helm dependency update app --plain-http");
    fs::remove_dir_all(desk.path("app/charts")).unwrap();
    push(&desk, "db", "1.1.0");
    desk.run("pkg render ./app").has(&["db-1.0.0"]);

    chart(&desk, "app", "1.0.0", &dependency("^1.1"));
    for command in ["pkg render ./app", "pkg push app"] {
        desk.fails(command).has(&["Chart.lock", "--update-lock"]);
    }
    desk.run("pkg push app --update-lock");
    desk.run("pkg render app@1").has(&["db-1.1.0"]);
}

#[test]
fn what_charts_holds_is_not_fetched_and_what_cannot_be_is_named() {
    let desk = Desk::offline();
    chart(&desk, "app", "1.0.0", "{name: db, version: 1.x, repository: 'file://../nowhere'}");
    desk.fails("pkg render ./app").has(&["`db`", "Chart.yaml:4"]);
    desk.write("app/charts/renamed/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0");
    desk.run("pkg render ./app");

    chart(&desk, "bare", "1.0.0", "{name: db, version: 1.x}");
    desk.fails("pkg render ./bare").has(&["`db`", "missing in charts/"]);
    chart(&desk, "ring", "1.0.0", "{name: ring, version: 1.x, repository: 'file://.'}");
    desk.fails("pkg render ./ring").has(&["depends on itself"]);
}

#[test]
fn a_release_keeps_the_dependencies_of_its_directory() {
    let desk = desk();
    chart(&desk, "db", "1.0.0", "");
    chart(&desk, "app", "1.0.0", "{name: db, version: 1.x, repository: 'file://../db'}");
    desk.write("app/.helmignore", "charts/");
    desk.run("pkg install ./app");
    fs::remove_dir_all(desk.path("db")).unwrap();
    desk.run("pkg upgrade app --set db.colour=blue");
    assert_eq!(desk.get("v1", "configmaps/db")["data"]["seen"], "db-1.0.0-blue");
}

#[test]
fn helm_pulls_what_we_push() {
    let desk = desk();
    chart(&desk, "web", "1.0.0", "");
    desk.write("web/.helmignore", "*.key");
    for name in ["files/server.key", "files/.htaccess", ".env"] {
        desk.write(&format!("web/{name}"), "text");
    }
    desk.run("pkg push web --version 1.2.0");
    desk.run(&format!("helm pull {}/web --version 1.2.0 --plain-http --untar -d out", registry(&desk)));
    desk.run("helm template out/web").has(&["web-1.2.0"]);
    let kept = ["files/server.key", "files/.htaccess", ".env"].map(|name| desk.path("out/web").join(name).exists());
    assert_eq!(kept, [false, true, false]);

    desk.run("helm package web");
    desk.run("pkg push web-1.0.0.tgz");
    desk.run(&format!("helm template {}/web --version 1.0.0 --plain-http", registry(&desk))).has(&["web-1.0.0"]);
}

fn wrapper(desk: &Desk, sources: &str) {
    let manifest =
        format!("apiVersion: packaging.pkg/v1\nkind: Package\nname: site\nversion: 1.0.0\nsources: {sources}");
    desk.write("site/package.yaml", manifest);
    desk.write("site/values.yaml", "colour: green");
}

#[test]
fn a_package_wraps_pinned_charts_and_its_bundle_holds_them() {
    let desk = desk();
    let (server, url) = serve(&desk);
    publish(&desk, "db", "1.0.0");
    push(&desk, "web", "1.0.0");
    wrapper(&desk, &format!("[{{repository: '{url}', chart: db, version: '1'}}, '{}/web@1']", registry(&desk)));
    desk.write(
        "site/overlays/mine.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {a: overlaid}}",
    );
    desk.run("pkg render ./site").has(&["db-1.0.0-green", "web-1.0.0-green", "overlaid", "package.lock"]);
    assert!(!desk.path("site/package.lock").exists());

    desk.run("pkg build site");
    publish(&desk, "db", "1.1.0");
    desk.write("web/values.yaml", "colour: other");
    desk.write("web/templates/all.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: replaced}}");
    desk.run("pkg push web --force");
    desk.run("pkg render ./site").has(&["db-1.0.0", "web-1.0.0"]).lacks(&["replaced", "package.lock"]);

    desk.run("pkg build site --update-lock");
    drop(server);
    fs::remove_dir_all(desk.path(".home/XDG_CACHE_HOME")).unwrap();
    desk.run("pkg render site-1.0.0.tgz").has(&["db-1.1.0-green", "replaced"]);

    wrapper(&desk, &format!("['{}/web@1']", registry(&desk)));
    desk.fails("pkg render ./site").has(&["package.lock", "--update-lock"]);
    desk.write("site/package.lock", "formatVersion: 2");
    desk.fails("pkg render ./site").has(&["format version 2"]);
}

#[test]
fn other_content_under_a_pinned_version_is_refused() {
    let desk = desk();
    let (_server, url) = serve(&desk);
    publish(&desk, "db", "1.0.0");
    wrapper(&desk, &format!("[{{repository: '{url}', chart: db}}]"));
    desk.run("pkg build site");
    desk.write("db/extra.txt", "new");
    publish(&desk, "db", "1.0.0");
    fs::remove_dir_all(desk.path(".home/XDG_CACHE_HOME")).unwrap();
    desk.fails("pkg render ./site").has(&["no longer has the content", "package.yaml:5"]);
}

#[test]
fn a_source_from_git_is_pinned_to_its_commit_with_its_neighbours() {
    let (desk, upstream) = (Desk::offline(), Desk::offline());
    chart(&upstream, "db", "1.0.0", "");
    chart(&upstream, "app", "1.0.0", "{name: db, version: 1.x, repository: 'file://../db'}");
    let root = upstream.path("app").parent().unwrap().to_owned();
    commit(&root);
    wrapper(&desk, &format!("['git+file://{}//app']", root.display()));
    desk.run("pkg build site");

    chart(&upstream, "db", "1.1.0", "");
    commit(&root);
    desk.run("pkg render ./site").has(&["app-1.0.0-green", "db-1.0.0"]);
    desk.run(&format!("pkg render git+file://{}//app", root.display())).has(&["db-1.1.0"]);
}
