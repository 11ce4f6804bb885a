//! The definitions of the resources that the controller follows.

use pkg_spec::{Spec, schema_of};
use serde_json::{Value, json};

use crate::key::Kind;
use crate::status::Status;

/// A package, with values and overlays, that the controller keeps installed.
#[derive(schemars::JsonSchema)]
#[expect(dead_code, reason = "it only gives the schema its root")]
struct Release {
    spec: Spec,
    status: Option<Status>,
}

/// The CRD of `Release`, and with `carvel` those of Carvel's kinds, for a cluster that lacks them.
pub fn definitions(carvel: bool) -> Vec<Value> {
    let mut all = vec![release()];
    all.extend(if carvel { carvel_definitions() } else { Vec::new() });
    all
}

fn release() -> Value {
    let columns = [
        ("Ready", ".status.conditions[?(@.type==\"Ready\")].status", 0),
        ("State", ".status.state", 0),
        ("Version", ".status.package.version", 0),
        ("Package", ".spec.package", 1),
        ("Digest", ".status.package.digest", 1),
        ("Message", ".status.conditions[?(@.type==\"Synced\")].message", 0),
    ];
    let mut definition = definition(Kind::Release, schema_of::<Release>(), &columns);
    // The name goes into labels.
    let rule =
        json!({"rule": "self.metadata.name.size() <= 63", "message": "a Release's name has at most 63 characters"});
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["x-kubernetes-validations"] = json!([rule]);
    definition
}

/// A column is a heading, a JSON path and a priority.
fn definition(kind: Kind, schema: Value, columns: &[(&str, &str, u8)]) -> Value {
    let resource = kind.resource();
    let column = |(name, path, priority): &(&str, &str, u8)| json!({"name": name, "type": "string", "jsonPath": path, "priority": priority});
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{}.{}", resource.plural, resource.group)},
        "spec": {
            "group": resource.group,
            "scope": "Namespaced",
            "names": {"kind": resource.kind, "plural": resource.plural, "singular": resource.kind.to_lowercase()},
            "versions": [{
                "name": resource.version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns.iter().map(column).chain([age]).collect::<Vec<_>>(),
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

/// They take any field: `pkg-spec` checks each one, and the status names what it does not support.
fn carvel_definitions() -> Vec<Value> {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let schema = json!({"type": "object", "required": ["spec"], "properties": {"spec": open, "status": open}});
    let description = ("Description", ".status.friendlyDescription", 0);
    let install =
        [("Package name", ".spec.packageRef.refName", 0), ("Package version", ".status.version", 0), description];
    let package = [("Package name", ".spec.refName", 0), ("Version", ".spec.version", 0)];
    let kinds: [(Kind, &[&str], &[_]); 5] = [
        (Kind::PackageInstall, &["pkgi"], &install),
        (Kind::App, &[], &[description]),
        (Kind::PackageRepository, &["pkgr"], &[description]),
        (Kind::Package, &["pkg"], &package),
        (Kind::PackageMetadata, &["pkgm"], &[("Description", ".spec.shortDescription", 0)]),
    ];
    let define = |(kind, short_names, columns): (Kind, &[&str], &[_])| {
        let mut definition = definition(kind, schema.clone(), columns);
        definition["spec"]["names"]["shortNames"] = json!(short_names);
        if kind == Kind::Package {
            // kctrl lists a package's versions by this field.
            let version = &mut definition["spec"]["versions"][0];
            version["selectableFields"] = json!([{"jsonPath": ".spec.refName"}]);
            version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"] =
                json!({"refName": {"type": "string"}});
        }
        definition
    };
    kinds.into_iter().map(define).collect()
}
