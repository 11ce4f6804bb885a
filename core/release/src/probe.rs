//! Tells whether a source still gives the same package, without a render and without a request to the cluster.

use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_bundle::{Digest, Reference};
use pkg_document::Sources;
use pkg_fetch::{Fetched, Fetcher, fetch};

/// It is small, because the controller keeps one for each release.
#[derive(Clone)]
pub struct SourceProbe {
    /// With the logins that the release's Secrets held.
    settings: Arc<pkg_bundle::Settings>,
    reference: Reference,
    pub(crate) fingerprint: Digest,
}

/// A commit does not pin the bases and charts that were fetched with it, so the files count too.
fn fingerprint(fetched: &Fetched) -> Digest {
    let files = fetched.package.files().iter().map(|(path, content)| format!("{path}\0{}\0", Digest::of(content)));
    Digest::of(format!("{}\0{}\0{}", fetched.info, fetched.info.digest, files.collect::<String>()).as_bytes())
}

impl SourceProbe {
    pub(crate) fn new(fetcher: &Fetcher, reference: &Reference, fetched: &Fetched) -> Self {
        let settings = Arc::new(fetcher.client.settings().clone());
        Self { settings, reference: reference.clone(), fingerprint: fingerprint(fetched) }
    }

    /// False also if the source cannot be fetched.
    #[boxed]
    pub async fn is_unchanged(&self, fetcher: &Fetcher) -> bool {
        let fetcher = Fetcher { events: Arc::new(drop), ..fetcher.clone() }.with_client((*self.settings).clone());
        let fetched = fetch(&fetcher, &Arc::new(Sources::new()), &self.reference).await;
        fetched.is_ok_and(|fetched| fingerprint(&fetched) == self.fingerprint)
    }
}
