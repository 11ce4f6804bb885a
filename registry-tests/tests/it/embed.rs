//! The example that embeds `pkg-core`, against the sandbox.

#[allow(dead_code, reason = "its `main` reads the real environment")]
#[path = "../../../core/api/examples/embed.rs"]
mod example;

use pkg_core::Config;
use serde_json::json;

use crate::desk::{Desk, config_map, deployment};

const SETTINGS: &str = r#"
    #@ load("@ytt:data", "data")
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings}
    data:
      level: #@ data.values.level
"#;

fn embed(desk: &Desk, value: &str) -> Result<String, String> {
    let mut config = Config::default();
    config.kubeconfig = Some(desk.namespace().kubeconfig().into());
    (config.cache_directory, config.data_directory) = (desk.path("cache"), desk.path("data"));
    let (package, values, mut out) = (desk.path("app").display().to_string(), [value.to_owned()], Vec::new());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(example::run(config, "app", &package, &values, &mut out)).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(out).unwrap())
}

#[test]
fn the_example_installs_upgrades_and_declines_a_deletion() {
    let desk = Desk::new();
    desk.package("app", "1.0.0", &[&SETTINGS, &deployment("web", "web:1")]);
    desk.write("app/values.yaml", "level: info");
    let said = embed(&desk, "level=warn").unwrap();
    for line in ["rendered 2 objects", "Create ConfigMap/settings []", "at revision 1", "Deployment/web is Ready"] {
        assert!(said.contains(line), "`{line}` is not in:\n{said}");
    }

    let said = embed(&desk, "level=debug").unwrap();
    assert!(said.contains("Update ConfigMap/settings [\"data.level\"]\nat revision 2"), "{said}");
    assert_eq!(desk.get("v1", "configmaps/settings")["data"]["level"], "debug");

    desk.package("app", "1.1.0", &[&SETTINGS, &config_map("other", json!({}))]);
    assert!(embed(&desk, "level=debug").unwrap_err().contains("declined"));
    assert_eq!(desk.names("apps/v1", "deployments"), ["web"]);
    assert_eq!(desk.names("v1", "configmaps"), ["settings"]);
}
