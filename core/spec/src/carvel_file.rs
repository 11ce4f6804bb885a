//! Finds Carvel's requests in a file, and gives each the documents of the file that it uses.

use pkg_document::{Diagnostic, Node};

use crate::carvel::{Carvel, kind, mentions, name, shape};
use crate::{Request, Requested, SYNC_REQUEST, SyncPolicy};

fn group(document: &Node) -> &str {
    document["apiVersion"].text().split('/').next().unwrap_or_default()
}

pub(crate) fn is_request(document: &Node) -> bool {
    matches!(
        (group(document), kind(document)),
        ("packaging.carvel.dev", "PackageInstall") | ("kappctrl.k14s.io", "App")
    )
}

fn is_companion(document: &Node) -> bool {
    matches!(
        (group(document), kind(document)),
        ("v1", "Secret" | "ConfigMap")
            | ("data.packaging.carvel.dev", "Package" | "PackageMetadata")
            | ("packaging.carvel.dev", "PackageRepository")
    )
}

/// What such files hold to give kapp-controller a place and rights.
fn is_setup(document: &Node) -> bool {
    matches!(
        (group(document), kind(document)),
        ("v1", "ServiceAccount" | "Namespace") | ("rbac.authorization.k8s.io", _)
    )
}

/// The requests among a file's documents, in order. `read_own` reads any document that is not Carvel's.
pub(crate) fn read_carvel_file(
    documents: &[Node],
    warnings: &mut Vec<Diagnostic>,
    mut read_own: impl FnMut(&Node, &mut Vec<Diagnostic>) -> Result<Requested, Diagnostic>,
) -> Result<Vec<Requested>, Diagnostic> {
    let is_aside = |document: &&Node| is_companion(document) || is_setup(document);
    let has_carvel = documents.iter().any(is_request);
    let (aside, wanted): (Vec<&Node>, Vec<&Node>) = documents.iter().partition(|it| has_carvel && is_aside(it));
    let mut used = vec![false; aside.len()];
    let (mut requests, mut additions) = (Vec::new(), Vec::new());
    for document in wanted {
        if is_request(document) {
            requests.push(read(document, &aside, &mut used, warnings)?);
            continue;
        }
        let own = read_own(document, warnings)?;
        match own.request.package.split_once('/') {
            Some(("PackageInstall" | "App", _)) => additions.push((own, document.origin)),
            _ => requests.push(own),
        }
    }
    for (own, origin) in additions {
        let is_meant = |it: &&mut Requested| {
            it.request.carvel.is_some()
                && (&it.name, &it.namespace, &it.request.package) == (&own.name, &own.namespace, &own.request.package)
        };
        let Some(meant) = requests.iter_mut().find(is_meant) else {
            let error =
                Diagnostic::error(format!("the file has no {} of this name and namespace", own.request.package));
            return Err(error.at(origin).without_excerpt());
        };
        meant.request = Request { carvel: meant.request.carvel.take(), ..own.request };
    }
    for (document, _) in aside.iter().zip(used).filter(|(document, used)| !used && kind(document) != "PackageMetadata")
    {
        let message = format!("the {} `{}` is not applied, and no request reads it", kind(document), name(document));
        warnings.push(Diagnostic::warning(message).at(document.origin).without_excerpt());
    }
    for requested in &requests {
        let pause_flag = requested.request.carvel.as_deref().and_then(pause_flag);
        warnings.extend(pause_flag.map(|flag| {
            Diagnostic::warning(format!("{} is {flag}, so it is left as it is", requested.request.package))
        }));
    }
    Ok(requests)
}

/// The request of a PackageInstall or App in a cluster, whose controller sees to when and as whom.
pub(crate) fn read_carvel_resource(resource: &Node, packages: &[Node]) -> Result<Requested, Diagnostic> {
    let mut document = resource.clone();
    if let Some(spec) = document.get_mut("spec").and_then(Node::as_map_mut) {
        spec.retain(|key, _| {
            !matches!(key, "serviceAccountName" | "syncPeriod" | "noopDelete" | "paused" | "canceled")
        });
    }
    if let Some(annotations) = document.get_path_mut(&["metadata", "annotations"]) {
        annotations.remove(SYNC_REQUEST);
    }
    let packages: Vec<&Node> = packages.iter().collect();
    read(&document, &packages, &mut vec![false; packages.len()], &mut Vec::new())
}

impl Requested {
    /// Whether it is one of Carvel's that is paused or canceled, and must not be applied.
    pub fn is_paused(&self) -> bool {
        self.request.carvel.as_deref().and_then(pause_flag).is_some()
    }
}

fn pause_flag(carvel: &Carvel) -> Option<&'static str> {
    ["paused", "canceled"].into_iter().find(|flag| carvel.document["spec"][*flag].as_bool() == Some(true))
}

fn read(
    document: &Node,
    aside: &[&Node],
    used: &mut [bool],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Requested, Diagnostic> {
    if name(document).is_empty() {
        return Err(Diagnostic::error("`name` must be given, as a string").at(document.origin).without_excerpt());
    }
    // What has no effect is warned of whenever the request is rendered.
    let is_app = kind(document) == "App";
    shape::check(document, if is_app { &shape::APP } else { &shape::INSTALL }, &mut Vec::new())?;

    let wanted = &document["spec"]["packageRef"]["refName"];
    let is_package = |other: &Node| !is_app && kind(other) == "Package" && other["spec"]["refName"] == *wanted;
    let packages: Vec<&Node> = aside.iter().copied().filter(|other| is_package(other)).collect();
    let namespace = document["metadata"]["namespace"].as_str();
    let is_used = |other: &Node| match kind(other) {
        "Package" => is_package(other),
        "PackageRepository" => !is_app && packages.is_empty(),
        "Secret" | "ConfigMap" => {
            let is_near = namespace.zip(other["metadata"]["namespace"].as_str()).is_none_or(|(own, its)| own == its);
            let mut readers = [&document["spec"], &document["metadata"]["annotations"]]
                .into_iter()
                .chain(packages.iter().map(|package| &package["spec"]["template"]));
            is_near && readers.any(|reader| mentions(reader, name(other)))
        }
        _ => false,
    };
    let mut companions = Vec::new();
    for (other, used) in aside.iter().zip(used).filter(|(other, _)| is_used(other)) {
        *used = true;
        if kind(other) == "Package" {
            // Of several versions only the chosen one has to be sound.
            let faulty = shape::check(other, &shape::PACKAGE, &mut Vec::new()).err();
            match faulty {
                Some(error) if packages.len() == 1 => return Err(error),
                faulty => warnings.extend(faulty.map(|error| error.with_severity(pkg_document::Severity::Warning))),
            }
        }
        companions.push(stripped(other)?);
    }
    let carvel = Carvel { document: stripped(document)?, companions };
    Ok(Requested {
        name: name(document).to_owned(),
        namespace: namespace.map(str::to_owned),
        origin: document.origin,
        labels: document["metadata"]["labels"].clone(),
        policy: SyncPolicy::default(),
        request: Request { package: carvel.reference(), carvel: Some(Box::new(carvel)), ..Request::default() },
    })
}

/// A document without what a cluster adds to it, and without its positions, which mean nothing in a later run.
fn stripped(document: &Node) -> Result<Node, Diagnostic> {
    let mut stripped = Node::from_json(document.to_json().as_bytes()).map_err(|_| {
        Diagnostic::error("this document cannot be written as JSON").at(document.origin).without_excerpt()
    })?;
    stripped.remove("status");
    if let Some(metadata) = stripped.get_mut("metadata").and_then(Node::as_map_mut) {
        metadata.retain(|key, _| matches!(key, "name" | "namespace" | "labels" | "annotations"));
    }
    if let Some(annotations) = stripped.get_path_mut(&["metadata", "annotations"]) {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
        if annotations.fields().next().is_none() {
            stripped.get_mut("metadata").and_then(|metadata| metadata.remove("annotations"));
        }
    }
    Ok(stripped)
}
