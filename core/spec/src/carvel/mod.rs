//! Carvel's `PackageInstall` and `App` as part of a request.

pub mod shape;

use std::fmt;

use pkg_document::Node;
use serde::{Deserialize, Serialize};

/// The annotations of a PackageInstall that change the App which it makes.
pub const EXTENSION: &str = "ext.packaging.carvel.dev/";

/// It is stored in release records: fields may be added, never renamed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Carvel {
    /// The PackageInstall or App.
    pub document: Node,
    /// What it uses of the file that it came in: Packages, PackageRepositories, Secrets and ConfigMaps.
    pub companions: Vec<Node>,
}

impl fmt::Debug for Carvel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reference())
    }
}

pub fn kind(document: &Node) -> &str {
    document["kind"].text()
}

pub fn name(document: &Node) -> &str {
    document["metadata"]["name"].text()
}

/// Whether the text is a string anywhere in the node.
pub(crate) fn mentions(node: &Node, text: &str) -> bool {
    node.as_str() == Some(text)
        || node.items().iter().chain(node.fields().map(|(_, child)| child)).any(|child| mentions(child, text))
}

impl Carvel {
    /// What stands for the package in the request, as in `PackageInstall/app`.
    pub fn reference(&self) -> String {
        format!("{}/{}", kind(&self.document), name(&self.document))
    }

    pub fn names(&self, secret: &str) -> bool {
        mentions(&self.document["spec"], secret) || mentions(&self.document["metadata"]["annotations"], secret)
    }

    /// The user or query in a fetch step's URL may be a token, which must not be recorded.
    pub fn forget_url_users(&mut self) {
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
    pub fn detach(&mut self, secret: &str) -> bool {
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
