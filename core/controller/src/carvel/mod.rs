//! Carvel's `PackageInstall`, `App` and `PackageRepository`, in kapp-controller's place.

mod packages;
mod status;

use std::time::Duration;

use kube::api::DynamicObject;
use serde_json::{Value, json};
pub(crate) use status::{is_mirror, status};

use crate::crd::definition;
use crate::subject::{Kind, Terms};

pub(crate) const FINALIZERS: [&str; 4] = [
    "finalizers.kapp-ctrl.k14s.io/delete",
    "finalizers.packageinstall.packaging.carvel.dev/delete",
    "finalizers.packagerepository.packaging.carvel.dev/delete",
    "finalizers.packaging.carvel.dev/delete",
];

/// A PackageRepository has no field for the service account that reads its Secret.
const ACCOUNT: &str = "packaging.pkg/service-account";

pub(crate) fn read_terms(terms: &mut Terms, kind: Kind, object: &DynamicObject) {
    let (spec, annotations) = (&object.data["spec"], object.metadata.annotations.clone().unwrap_or_default());
    terms.account = match kind {
        Kind::PackageRepository => Some(annotations.get(ACCOUNT).map_or("default", String::as_str).to_owned()),
        _ => spec["serviceAccountName"].as_str().map(str::to_owned),
    };
    // These are kapp-controller's defaults, and it too takes a period of zero for none.
    let (default, period) =
        (if kind == Kind::App { 30 } else { 600 }, spec["syncPeriod"].as_str().filter(|it| *it != "0s"));
    terms.interval = terms.duration("syncPeriod", period, Duration::from_secs(default));
    terms.is_suspended = spec["paused"] == true || spec["canceled"] == true;

    terms.is_kept = terms.is_suspended || spec["noopDelete"] == true;
    // kapp takes over what exists, and what it deployed itself must pass to us.
    terms.allow.adopt = true;
    collect_inputs(spec, terms);
    let attaches = |key: &str| key.starts_with("ext.packaging.carvel.dev/") && key.contains("-secret-name");
    terms.secrets.extend(annotations.into_iter().filter(|(key, _)| attaches(key)).map(|(_, secret)| secret));
}

fn collect_inputs(value: &Value, terms: &mut Terms) {
    let named = |key: &str| value[key]["name"].as_str().map(str::to_owned);
    terms.secrets.extend(named("secretRef"));
    terms.config_maps.extend(named("configMapRef"));
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    fields.chain(value.as_array().into_iter().flatten()).for_each(|child| collect_inputs(child, terms));
}

/// They take any field: `pkg-core` checks each one, and the status names what it does not support.
pub(crate) fn definitions() -> Vec<Value> {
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
