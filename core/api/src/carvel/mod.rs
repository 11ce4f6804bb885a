//! Carvel's `PackageInstall` and `App` as requests: finds their Packages and Secrets, and runs their fetch steps.

mod app;
mod fetch;
mod file;
mod install;
mod listing;
mod shape;
mod store;

use std::fmt;

use pkg_document::{Diagnostic, Node, Sources};
use pkg_plan::ReleaseId;
use serde::{Deserialize, Serialize};

use crate::fetch::Fetched;
use crate::request::Request;
use crate::standing::Standing;
use crate::{Inputs, Pkg, Reuse};
pub(crate) use fetch::{image_reference, relocate};
pub(crate) use file::{read_requests, read_resource};

/// The annotations of a PackageInstall that change the App which it makes.
const EXTENSION: &str = "ext.packaging.carvel.dev/";

/// It is stored in release records: fields may be added, never renamed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Carvel {
    /// The PackageInstall or App.
    document: Node,
    /// What it uses of the file that it came in: Packages, PackageRepositories, Secrets and ConfigMaps.
    companions: Vec<Node>,
}

impl fmt::Debug for Carvel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reference())
    }
}

fn kind(document: &Node) -> &str {
    document["kind"].text()
}

fn name(document: &Node) -> &str {
    document["metadata"]["name"].text()
}

/// Whether the text is a string anywhere in the node.
fn mentions(node: &Node, text: &str) -> bool {
    node.as_str() == Some(text)
        || node.items().iter().chain(node.fields().map(|(_, child)| child)).any(|child| mentions(child, text))
}

impl Carvel {
    /// What stands for the package in the request, as in `PackageInstall/app`.
    fn reference(&self) -> String {
        format!("{}/{}", kind(&self.document), name(&self.document))
    }

    pub(crate) fn names(&self, secret: &str) -> bool {
        mentions(&self.document["spec"], secret) || mentions(&self.document["metadata"]["annotations"], secret)
    }

    /// The user or query in a fetch step's URL may be a token, which must not be recorded.
    fn forget_url_users(&mut self) {
        const STEPS: [&[&str]; 2] = [&["spec", "fetch"], &["spec", "template", "spec", "fetch"]];
        const URLS: [&[&str]; 3] = [&["git", "url"], &["http", "url"], &["helmChart", "repository", "url"]];
        for document in self.companions.iter_mut().chain([&mut self.document]) {
            for path in STEPS {
                for step in document.get_path_mut(path).and_then(Node::as_seq_mut).into_iter().flatten() {
                    for path in URLS {
                        if let Some(url) = step.get_path_mut(path).filter(|url| url.text().contains(['@', '?'])) {
                            *url = pkg_bundle::without_secrets(url.text()).into();
                        }
                    }
                }
            }
        }
    }

    /// Takes a Secret out of a PackageInstall's annotations and values. Returns whether it was there.
    pub(crate) fn detach(&mut self, secret: &str) -> bool {
        let before = self.document.clone();
        if let Some(annotations) = self.document.get_path_mut(&["metadata", "annotations"]).and_then(Node::as_map_mut) {
            let attaches = |key: &str| key.starts_with(EXTENSION) && key.contains("-from-secret-name");
            annotations.retain(|key, value| !(attaches(key) && value.text() == secret));
        }
        if let Some(values) = self.document.get_path_mut(&["spec", "values"]).and_then(Node::as_seq_mut) {
            values.retain(|entry| entry["secretRef"]["name"].text() != secret);
        }
        self.document != before
    }
}

impl Pkg {
    /// The package of a request that is applied.
    pub(crate) async fn fetch_requested(
        &self,
        sources: &std::sync::Arc<Sources>,
        request: &mut Request,
        standing: &Standing,
    ) -> Result<Fetched, Diagnostic> {
        match &mut request.carvel {
            Some(carvel) => {
                let fetched = self.with_fetch_deadline().fetch_carvel(sources, carvel, &[], standing, false).await;
                carvel.forget_url_users();
                fetched
            }
            None => self.fetch(sources, &self.reference(&request.package)?).await,
        }
    }

    /// The package for an upgrade of a release that a PackageInstall or App made.
    pub(crate) async fn fetch_carvel_again(
        &self,
        sources: &Sources,
        carvel: &mut Carvel,
        standing: &Standing,
        (package, range, inputs): (Option<&str>, Option<&str>, &Inputs),
    ) -> Result<Fetched, Diagnostic> {
        if package.is_some() || range.is_some() && kind(&carvel.document) == "App" {
            let release = &standing.record.release;
            let error = Diagnostic::error(format!("{} says which package {release} has", carvel.reference()));
            return Err(error.hint(format!("edit what `pkg get request {}` prints, and `pkg apply` it", release.name)));
        }
        if let Some(range) = range {
            carvel.document.set(&["spec", "packageRef", "versionSelection", "constraints"], range);
        }
        if inputs.reuse == Reuse::Reset {
            carvel.document.get_mut("spec").and_then(|spec| spec.remove("values"));
        }
        self.with_fetch_deadline().fetch_carvel(sources, carvel, &inputs.detach, standing, range.is_some()).await
    }

    /// The documents that `pkg apply` takes to make the release again.
    pub(crate) fn request_documents(
        &self,
        request: &Request,
        release: &ReleaseId,
        sources: &Sources,
    ) -> Result<Vec<Node>, Diagnostic> {
        let own = request.to_document(release, sources)?;
        let Some(carvel) = &request.carvel else { return Ok(vec![own]) };
        let (secrets, mut documents): (Vec<Node>, Vec<Node>) =
            carvel.companions.iter().cloned().partition(|document| kind(document) == "Secret");
        let left_out = |secret: &Node| {
            Diagnostic::warning(format!("the Secret `{}` came in the request's file, and is not printed", name(secret)))
                .hint("to apply this, add it to the file or create it in the cluster")
        };
        self.warn(&secrets.iter().map(left_out).collect::<Vec<_>>(), sources);
        let mut document = carvel.document.clone();
        document.set(&["metadata", "namespace"], release.namespace.as_str());
        documents.push(document);
        // What the command line has added goes in a Release that names the request as its package.
        documents.extend(Some(own).filter(|own| own["spec"].fields().any(|(key, _)| key != "package")));
        Ok(documents)
    }
}
