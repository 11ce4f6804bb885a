//! What a build asks its host to fetch and to render.

use pkg_kustomize::Remote;

use crate::memory::{Memory, documents};

const POD: &str = "{apiVersion: v1, kind: Pod, metadata: {name: a}}";

#[test]
fn git_addresses_split_into_repository_directory_and_reference() {
    for (address, repository, reference) in [
        ("https://example.com/team/apps//base?ref=v1", "https://example.com/team/apps", Some("v1")),
        ("https://example.com/team/apps/base", "https://example.com/team/apps", None),
        ("https://example.com/a/b/apps.git/base?version=a%2Fb", "https://example.com/a/b/apps.git", Some("a/b")),
        ("https://example.com/a/b/_git/apps/base", "https://example.com/a/b/_git/apps", None),
        ("git@example.com:team/apps/base", "git@example.com:team/apps", None),
        ("git::ssh://git@example.com:22/team/apps//base", "ssh://git@example.com:22/team/apps", None),
        ("github.com/team/apps/base?ref=main&timeout=9", "https://github.com/team/apps", Some("main")),
        ("file:///srv/apps//base", "file:///srv/apps", None),
    ] {
        let memory = Memory::new(&format!(
            "resources: ['{address}']\n-- repository/base/kustomization.yaml\nresources: [a.yaml]\n-- repository/base/a.yaml\n{POD}"
        ));
        assert_eq!(memory.build().documents, documents(POD));
        let expected = Remote::Git { repository: repository.to_owned(), reference: reference.map(str::to_owned) };
        assert_eq!(memory.fetched.borrow().last(), Some(&expected));
    }
}

#[test]
fn a_file_can_be_given_by_url() {
    let memory = Memory::new(&format!("resources: ['https://example.com/a/b/c.yaml']\n-- download\n{POD}"));
    assert_eq!(memory.build().documents, documents(POD));
    assert_eq!(*memory.fetched.borrow(), [Remote::File { url: "https://example.com/a/b/c.yaml".to_owned() }]);
}

#[test]
fn a_repository_can_neither_reach_outside_nor_include_itself() {
    let top = "resources: ['https://example.com/a.git']\n-- local/kustomization.yaml\nresources: []";
    for (entry, expected) in [("../local", "outside the Git repository"), ("https://example.com/a.git", "cycle")] {
        let error = Memory::new(&format!("{top}\n-- repository/kustomization.yaml\nresources: ['{entry}']")).error();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_chart_gets_its_place_namespace_and_merged_values() {
    let memory = Memory::new(
        "namespace: live
helmGlobals: {chartHome: vendor}
helmCharts:
- {name: app, releaseName: one, valuesInline: {image: {tag: two}}, additionalValuesFiles: [more.yaml]}
-- vendor/app/values.yaml
{image: {name: app, tag: one}, size: 1}
-- more.yaml
size: 3
",
    );
    let built = memory.build().documents;
    assert!(built[0]["metadata"]["namespace"].is_null(), "the chart decides where its objects go");
    let charts = memory.charts.borrow();
    assert_eq!((charts[0].directory.as_str(), charts[0].namespace.as_deref()), ("vendor/app", Some("live")));
    assert_eq!(charts[0].values, documents("{image: {name: app, tag: two}, size: 3}")[0]);
}
