use pkg_helmfile::{Chart, add_dependency, load_chart};

use crate::{CHART, Tree, assert_says};

fn tree(release: &str) -> Tree {
    Tree::new(&format!(
        "repositories:
- {{name: web, url: 'https://charts.example.com/', username: me}}
- {{name: my-registry, url: registry.example.com/charts, oci: true}}
releases: [{{name: a, {release}}}]"
    ))
}

#[test]
fn each_form_of_chart_is_recognised() {
    for (release, expected) in [
        (
            "chart: web/nginx, version: 1.10",
            &["Repository", "\"https://charts.example.com\"", "\"nginx\"", "\"1.10\""][..],
        ),
        ("chart: my-registry/team/db", &["Oci", "\"oci://registry.example.com/charts/team/db\""]),
        ("chart: 'oci://registry.example.com/db', version: '1@sha256:ab'", &["/db@sha256:ab\"", "my-registry"]),
        ("chart: stable/redis", &["Undeclared", "\"stable\"", "\"redis\""]),
        ("chart: 'https://example.com/a.tgz'", &["Url"]),
        (
            "chart: 'git::ssh://git@example.com/r.git@charts/a?ref=v1'",
            &["\"ssh://git@example.com/r.git\"", "\"charts/a\"", "v1"],
        ),
        ("chart: app", &["Directory"]),
        ("chart: built/app.tgz", &["Archive"]),
    ] {
        assert_says(&format!("{:?}", tree(release).with("built/app.tgz", "").content().chart), expected);
    }
}

#[test]
fn a_login_is_completed_from_the_environment_and_never_printed() {
    let mut tree = tree("chart: web/nginx");
    tree.variables.insert("WEB_PASSWORD", "hunter2");
    let Chart::Repository { repository, .. } = tree.content().chart else { panic!("a repository") };
    assert!(!format!("{repository:?}").contains("hunter2"));
    assert_eq!(repository.login.map(|login| login.username + ":" + &login.password).unwrap(), "me:hunter2");
}

#[test]
fn the_lock_file_pins_a_range() {
    let lock = "dependencies: [{name: nginx, version: 2.0.0}, {name: nginx, version: 1.4.2}]";
    let chart = tree("chart: web/nginx, version: ^1").with("helmfile.lock", lock).content().chart;
    assert!(matches!(chart, Chart::Repository { version: Some(version), .. } if version == "1.4.2"));
    assert_says(&tree("chart: web/nginx, version: ^3").with("helmfile.lock", lock).error(), &["helmfile.lock", "^3"]);
}

#[test]
fn local_and_ad_hoc_dependencies_become_subcharts() {
    let tree = tree("chart: ./app, dependencies: [{chart: ./db, alias: cache}]")
        .with(
            "app/Chart.yaml",
            &format!("{CHART}dependencies: [{{name: db, version: '*', repository: 'file://../db'}}]"),
        )
        .with("app/.helmignore", "*.bak")
        .with("app/values.bak", "")
        .with("app/charts/db-0.1.0.tgz", "stale")
        .with("db/Chart.yaml", &CHART.replace("app", "db"));
    let mut files = load_chart(&tree.path("app"), &tree, &tree.sources).unwrap();
    assert_eq!(files.paths().collect::<Vec<_>>(), [".helmignore", "Chart.yaml", "charts/db/Chart.yaml"]);

    let dependency = tree.content().dependencies.remove(0);
    let Chart::Directory(directory) = &dependency.chart else { panic!("a directory") };
    let subchart = load_chart(directory, &tree, &tree.sources).unwrap();
    add_dependency(&tree.sources, &mut files, &subchart, dependency.alias.as_deref()).unwrap();
    let chart = pkg_helm::Chart::load_packed(&tree.sources, &files).unwrap();
    assert_eq!(chart.metadata()["dependencies"][1]["condition"].text(), "cache.enabled");
    assert_eq!(chart.missing_dependencies().count(), 0);
}

#[test]
fn a_chart_that_depends_on_itself_meets_a_limit() {
    let tree =
        Tree::new("").with("app/Chart.yaml", &format!("{CHART}dependencies: [{{name: app, repository: 'file://.'}}]"));
    assert_says(load_chart(&tree.path("app"), &tree, &tree.sources).unwrap_err().message(), &["limit of 32"]);
}

#[test]
fn a_directory_of_manifests_becomes_a_chart_that_prints_them() {
    let tree = tree("chart: ./plain, namespace: shop")
        .with("plain/a.yaml", "text: '{{ kept }}'")
        .with("plain/sub/b.yml.gotmpl", "name: {{ .Release.Name }}")
        .with("plain/_left-out.yaml", "")
        .with("plain/README.md", "");
    let content = tree.content();
    let Chart::Manifests(files) = &content.chart else { panic!("manifests") };
    assert_eq!(files.paths().collect::<Vec<_>>(), ["Chart.yaml", "templates/a.yaml", "templates/sub/b.yml"]);
    assert_eq!(&**files.get("templates/a.yaml").unwrap(), br#"text: '{{"{{"}} kept }}'"#);
    assert_eq!(&**files.get("templates/sub/b.yml").unwrap(), b"name: a");
    assert_eq!(content.patches.namespace.as_deref(), Some("shop"));
}
