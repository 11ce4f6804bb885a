//! Kustomizations: beside real Kustomize, in bundles and releases, and from Git.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use pkg_registry_tests::{Fault, Proxy, Sandbox, tools};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, deployment};

/// Commits all that is in a directory, tags it, and returns the commit.
fn commit(desk: &Desk, directory: &str, tag: &str) -> String {
    let git = |line: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(line.split(' '));
        let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").current_dir(desk.path(directory)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    for line in ["init -q -b main", "add -A", "commit -q -m change", &format!("tag -f {tag}")] {
        git(line);
    }
    git("rev-parse HEAD")
}

/// Asserts that `pkg` builds a directory as Kustomize does, and a bundle of it too once `sources` are gone.
#[track_caller]
fn builds_like_kustomize(desk: &Desk, directory: &str, sources: &[&str]) -> Vec<Value> {
    let ours = desk.run(&format!("pkg render ./{directory} --raw")).documents();
    desk.run(&format!("pkg push {directory} --package-name app --version 1.0.0"));
    let helm = tools::find("helm").unwrap();
    let theirs = desk.run(&format!("kustomize build {directory} --enable-helm --helm-command {}", helm.display()));
    assert_eq!(ours, theirs.documents());

    sources.iter().for_each(|source| fs::remove_dir_all(desk.path(source)).unwrap());
    let _ = fs::remove_dir_all(desk.path(".home/XDG_CACHE_HOME"));
    assert_eq!(desk.run("pkg render app@1 --raw").documents(), ours);
    desk.run("pkg pull app@1");
    assert_eq!(desk.run("pkg render ./app --raw").documents(), ours);
    assert_eq!(desk.run("pkg push app --package-name app --version 1.0.0 -o json").json()["changed"], false);
    ours
}

fn write_base(desk: &Desk, directory: &str, level: &str) {
    desk.write(&format!("{directory}/kustomization.yaml"), "configMapGenerator: [{name: settings, envs: [.env]}]");
    desk.write(&format!("{directory}/.env"), format!("LEVEL={level}"));
}

#[test]
fn a_bundle_carries_bases_and_named_dotfiles_but_no_others() {
    let desk = Desk::offline();
    write_base(&desk, "repo/deep/common", "info");
    desk.write("repo/deep/base/kustomization.yaml", "resources: [../common]\nnamePrefix: base-");
    symlink("deep/base", desk.path("repo/link")).unwrap();
    desk.write("repo/prod/kustomization.yaml", "resources: [../link]\nsecretGenerator: [{name: key, files: [.key]}]");
    desk.write("repo/prod/.key", "named");
    desk.write("repo/prod/.other", "not named");
    desk.write("repo/deep/base/notes.txt", "not read");
    assert_eq!(builds_like_kustomize(&desk, "repo/prod", &["repo"]).len(), 2);
    assert!(!desk.path("app/.other").exists() && !desk.path("app/.pkg-bases/up-1/deep/base/notes.txt").exists());
}

#[test]
fn crds_teach_references_and_labels() {
    let desk = Desk::offline();
    let secret = json!({"x-kubernetes-object-ref-api-version": "v1", "x-kubernetes-object-ref-kind": "Secret"});
    let text = json!({"type": "string"});
    let fields = json!({"apiVersion": text, "kind": text, "metadata": {}, "spec": {"$ref": "example.com/v1.BeeSpec"}});
    let spec = json!({"secretRef": secret, "selector": {"x-kubernetes-label-selector": ""}});
    let types = json!({
        "example.com/v1.Bee": {"Schema": {"properties": fields}},
        "example.com/v1.BeeSpec": {"Schema": {"properties": spec}},
    });
    desk.write("own/bee.json", types);
    desk.write(
        "own/bee.yaml",
        "{apiVersion: example.com/v1, kind: Bee, metadata: {name: b}, spec: {secretRef: {name: key}, selector: {}}}",
    );
    desk.write(
        "own/kustomization.yaml",
        "crds: [bee.json]\nresources: [bee.yaml]\nnamePrefix: p-\ncommonLabels: {team: a}\n\
         secretGenerator: [{name: key, literals: [a=b]}]",
    );
    let objects = builds_like_kustomize(&desk, "own", &["own"]);
    assert_eq!(objects[1]["spec"]["secretRef"]["name"], objects[0]["metadata"]["name"]);
}

#[test]
fn git_bases_and_urls_are_pinned_in_a_bundle() {
    let desk = Desk::offline();
    write_base(&desk, "upstream/common", "old");
    desk.write("upstream/base/kustomization.yaml", "resources: [../common]");
    let pinned = commit(&desk, "upstream", "v1");
    write_base(&desk, "upstream/common", "new");
    commit(&desk, "upstream", "v2");
    let served = desk.path("served/web.yaml");
    desk.write("served/web.yaml", deployment("web", "web:1"));
    let server = Proxy::new(Sandbox::shared().registry(), move |_| match fs::read(&served) {
        Ok(content) => Fault::Answer(200, Vec::new(), content),
        Err(_) => Fault::Answer(404, Vec::new(), Vec::new()),
    });
    let base = format!("file://{}//base?ref=v1", desk.path("upstream").display());
    desk.write("own/kustomization.yaml", json!({"resources": [base, format!("http://{}/web.yaml", server.host())]}));
    assert_eq!(builds_like_kustomize(&desk, "own", &["upstream", "served"])[0]["data"]["LEVEL"], "old");
    assert!(fs::read_to_string(desk.path("app/.pkg-bases/index.json")).unwrap().contains(&pinned));
}

fn write_chart(desk: &Desk, directory: &str) {
    desk.write(&format!("{directory}/Chart.yaml"), "apiVersion: v2\nname: web\nversion: 1.0.0");
    desk.write(&format!("{directory}/values.yaml"), "level: info\nsize: 1");
    let (data, test) = ("{level: '{{ .Values.level }}', size: '{{ .Values.size }}'}", "{helm.sh/hook: test}");
    desk.write(
        &format!("{directory}/templates/all.yaml"),
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{{{ .Release.Name }}}}\n  \
             namespace: {{{{ .Release.Namespace }}}}\ndata: {data}\n---\n\
             apiVersion: v1\nkind: Pod\nmetadata:\n  name: {{{{ .Release.Name }}}}-test\n  annotations: {test}"
        ),
    );
    let crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: bees.example.com}";
    desk.write(&format!("{directory}/crds/bee.yaml"), crd);
}

#[test]
fn charts_render_from_a_directory_and_from_a_repository() {
    let desk = Desk::offline();
    write_chart(&desk, "repo/charts/web");
    desk.run("helm package repo/charts/web -d served");
    desk.run("helm repo index served");
    let served = desk.path("served");
    let server = Proxy::new(Sandbox::shared().registry(), move |seen| match fs::read(served.join(&seen.path[1..])) {
        Ok(content) => Fault::Answer(200, Vec::new(), content),
        Err(_) => Fault::Answer(404, Vec::new(), Vec::new()),
    });
    let local = json!({"name": "web", "releaseName": "near", "valuesFile": "values.yaml", "includeCRDs": true});
    let remote = json!({
        "name": "web", "repo": format!("http://{}", server.host()), "version": "1.0.0", "releaseName": "far",
        "namespace": "ops", "valuesInline": {"size": 3}, "skipTests": true,
    });
    desk.write("repo/own/values.yaml", "level: debug");
    fs::rename(desk.path("repo/charts"), desk.path("repo/own/charts")).unwrap();
    desk.write("repo/own/kustomization.yaml", json!({"helmCharts": [local, remote], "nameSuffix": "-x"}));
    assert_eq!(builds_like_kustomize(&desk, "repo/own", &["repo", "served"]).len(), 4);
}

#[test]
fn what_would_leak_or_be_ignored_is_refused() {
    let desk = Desk::offline();
    write_base(&desk, "own", "info");
    desk.fails("pkg render ./own --set replicas=3").has(&["replicas", "takes no values", "--overlay"]);
    desk.write("own/.pkgignore", ".env");
    desk.fails("pkg push own --package-name app --version 1.0.0").has(&[".env", ".pkgignore"]);

    // Rendering does not look at what the build does not name.
    desk.write("private.env", "PASSWORD=hunter2");
    symlink("../private.env", desk.path("own/link.env")).unwrap();
    desk.run("pkg render ./own");
    desk.write("own/kustomization.yaml", "configMapGenerator: [{name: settings, envs: [link.env]}]");
    desk.fails("pkg render ./own").has(&["link.env", "outside", "kustomization.yaml:1"]).lacks(&["hunter2"]);
}

#[test]
fn a_package_can_list_a_kustomization_whose_overlay_reads_values() {
    let desk = Desk::offline();
    write_base(&desk, "base", "info");
    desk.write(
        "own/package.yaml",
        "apiVersion: packaging.pkg/v1\nkind: Package\nname: app\nversion: 1.0.0\nsources: [k]",
    );
    desk.write("own/k/kustomization.yaml", "resources: [../../base]");
    desk.write("own/values.yaml", "team: none");
    desk.write(
        "own/overlays/team.yaml",
        "#@ load('@ytt:data', 'data')\n---\ntarget: {kind: ConfigMap}\npatch:\n- op: add\n  path: /data/TEAM\n  value: #@ data.values.team",
    );
    desk.run("pkg push own");
    fs::remove_dir_all(desk.path("base")).unwrap();
    assert_eq!(desk.run("pkg render app --set team=a").documents()[0]["data"], json!({"LEVEL": "info", "TEAM": "a"}));
}

#[test]
fn a_release_keeps_its_bases_and_remembers_merge_crds() {
    let desk = Desk::new();
    desk.write("repo/base/map.yaml", config_map("settings", json!({"a": "b"})));
    desk.write("repo/base/kustomization.yaml", "resources: [map.yaml]");
    desk.write("repo/prod/kustomization.yaml", "resources: [../base]");
    desk.run("pkg install app ./repo/prod --merge-crds");
    fs::remove_dir_all(desk.path("repo")).unwrap();
    desk.write("more.yaml", config_map("settings", json!({"c": "d"})));
    desk.run("pkg upgrade app --overlay more.yaml");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"], json!({"a": "b", "c": "d"}));
    desk.run("pkg get request app").has(&["mergeCrds: true"]);
    desk.run("pkg upgrade app --merge-crds=false");
    desk.run("pkg get request app").has(&["mergeCrds: false"]);
}

#[test]
fn a_package_from_git_records_its_commit_and_rolls_back_without_git() {
    let desk = Desk::new();
    let release = |level: &str| {
        desk.write("upstream/base/map.yaml", config_map("settings", json!({"level": level})));
        desk.write("upstream/base/kustomization.yaml", "resources: [map.yaml]");
        desk.write("upstream/prod/kustomization.yaml", "resources: [../base]");
        commit(&desk, "upstream", level)
    };
    let level = || desk.get("v1", "configmaps/settings")["data"]["level"].clone();
    let first = release("one");
    desk.run(&format!("pkg install app git+file://{}//prod?ref=main", desk.path("upstream").display()));
    let second = release("two");
    desk.run("pkg upgrade app");
    assert_eq!(level(), "two");
    desk.run("pkg history app -o json").has(&[&first, &second]);
    ["upstream", ".home/XDG_CACHE_HOME"].iter().for_each(|path| fs::remove_dir_all(desk.path(path)).unwrap());
    desk.run("pkg rollback app");
    assert_eq!(level(), "one");
}

#[test]
fn files_outside_the_directory_are_read_only_from_disk_and_when_allowed() {
    const ALLOW: &str = "--load-restrictor LoadRestrictionsNone";
    let desk = Desk::offline();
    desk.write("repo/common/app.env", "LEVEL=info");
    desk.write("repo/prod/kustomization.yaml", "configMapGenerator: [{name: env, envs: [../common/app.env]}]");
    desk.fails("pkg render ./repo/prod").has(&["not in or below", "--load-restrictor"]);
    let theirs = desk.run(&format!("kustomize build repo/prod {ALLOW}")).documents();
    assert_eq!(desk.run(&format!("pkg render ./repo/prod --raw {ALLOW}")).documents(), theirs);

    commit(&desk, "repo", "v1");
    let url = format!("file://{}//prod?ref=v1", desk.path("repo").display());
    desk.write("user/kustomization.yaml", format!("resources: ['{url}']"));
    desk.fails(&format!("pkg render ./user {ALLOW}")).has(&["not in or below"]);
    desk.fails(&format!("pkg render git+{url} {ALLOW}")).has(&["not in or below"]);

    desk.run(&format!("pkg push repo/prod --package-name app --version 1.0.0 {ALLOW}"));
    fs::remove_dir_all(desk.path("repo")).unwrap();
    assert_eq!(desk.run("pkg render app@1 --raw").documents(), theirs);
}

#[test]
fn folded_strings_change_as_they_do_in_kustomize() {
    let (desk, mut random) = (Desk::offline(), fastrand::Rng::with_seed(1));
    let lines = ["text", "more text", "", "", "  indented", "with\ttab", "spaced ", "# no comment", "é", "🙂"];
    let mut object = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: texts}\ndata:\n".to_owned();
    for key in 0..400 {
        object += &format!("  k{key}: {}\n", random.choice([">2", ">2-", ">+2 # comment", "|2"]).unwrap());
        for _ in 0..random.usize(1..6) {
            object += &format!("    {}\n", random.choice(lines).unwrap());
        }
    }
    desk.write("site/kustomization.yaml", "resources: [texts.yaml]");
    fs::write(desk.path("site/texts.yaml"), object + "  quoted: # >\n    \"a\\n  b\"\n").unwrap();
    let (ours, theirs) =
        (desk.run("pkg render ./site --raw").documents(), desk.run("kustomize build site").documents());
    for (key, text) in theirs[0]["data"].as_object().unwrap() {
        assert_eq!(&ours[0]["data"][key], text, "{key}");
    }
}
