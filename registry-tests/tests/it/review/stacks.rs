//! `Release` documents, helmfiles and single packages.

use serde_json::json;

use super::{changes, chart, commit, edit};
use crate::desk::Desk;
use crate::stacks::release;

#[test]
fn only_the_release_that_reads_a_file_changes_with_it() {
    let desk = Desk::offline();
    chart(&desk);
    desk.write("prod/shop.values.yaml", "# For the shop.\ntag: one");
    desk.write(
        "prod/shop.yaml",
        release("shop", json!({"package": "../chart", "valuesFiles": [{"path": "shop.values.yaml"}]})),
    );
    desk.write("prod/docs.yaml", release("docs", json!({"package": "../chart"})));
    desk.write(
        "helmfile.yaml",
        "releases: [{name: shop, chart: ./chart, values: [prod/shop.values.yaml]}, {name: docs, chart: ./chart}]",
    );
    commit(&desk);
    edit(&desk, "prod/shop.values.yaml", "one", "two");
    for (path, unit) in [
        ("./prod --follow", "Release default/shop"),
        ("./helmfile.yaml", "release default/shop"),
        ("./chart -f prod/shop.values.yaml", "./chart"),
    ] {
        let found = changes(&desk.run(&format!("pkg compare {path} --base HEAD -o json")));
        assert_eq!(
            (found.len(), &found[0][1], &found[0][2]),
            (1, &json!(unit), &json!([["web:two", ["prod/shop.values.yaml:2"]]])),
            "{path}"
        );
    }
    desk.run("pkg compare ./prod --base HEAD").has(&["--follow also compares"]);
    desk.fails("pkg compare ./prod --base nowhere").has(&["cannot find `nowhere`"]);

    edit(&desk, "chart/values.yaml", "extra: false", "extra: true");
    desk.fails("pkg lint ./prod --follow")
        .has(&["ConfigMap/extra is claimed by both Release default/docs and Release default/shop"]);
}
