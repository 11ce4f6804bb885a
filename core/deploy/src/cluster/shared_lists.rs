//! Lets the releases that are planned together share their lists.
//!
//! The server answers a list by labels by going through the whole namespace. With one list for each release, its work
//! would grow with the square of their number.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

use pkg_document::Node;
use pkg_plan::{NAME_LABEL, NAMESPACE_LABEL, ReleaseId};
use pkg_resource::ObjectId;
use tokio::sync::OnceCell;

use super::{Address, Cluster, Error, Query};

/// How many releases one selector names. Proxies commonly take a request line of 8 KiB.
const BATCH: usize = 100;

/// Lists are shared for as long as this is kept. Drop it before anything is written.
pub struct SharedLists {
    selectors: HashMap<ReleaseId, Selector>,
    lists: Mutex<HashMap<(Address, Selector), Arc<List>>>,
}

type Selector = Arc<str>;
/// The objects that no release has taken yet, by their names.
type List = OnceCell<Mutex<HashMap<String, Node>>>;

impl Cluster {
    pub fn share_lists<'a>(&mut self, releases: impl Iterator<Item = &'a ReleaseId>) -> Arc<SharedLists> {
        let mut by_namespace: BTreeMap<&str, Vec<&ReleaseId>> = BTreeMap::new();
        releases.for_each(|release| by_namespace.entry(&release.namespace).or_default().push(release));
        let mut selectors = HashMap::new();
        for batch in by_namespace.values().flat_map(|all| all.chunks(BATCH)).filter(|batch| batch.len() > 1) {
            let names = batch.iter().map(|release| release.name.as_str()).collect::<Vec<_>>().join(",");
            let selector: Selector =
                format!("{NAME_LABEL} in ({names}),{NAMESPACE_LABEL}={}", batch[0].namespace).into();
            selectors.extend(batch.iter().map(|release| ((*release).clone(), selector.clone())));
        }
        let lists = Arc::new(SharedLists { selectors, lists: Mutex::default() });
        self.lists = Arc::downgrade(&lists);
        lists
    }

    /// Takes those of the objects that a shared list has. `None` if the release shares none.
    pub(crate) async fn take_listed(
        &self,
        release: &ReleaseId,
        address: &Address,
        ids: &[ObjectId],
    ) -> Option<Result<Vec<Node>, Error>> {
        let shared = self.lists.upgrade()?;
        let labels = shared.selectors.get(release)?;
        let key = (address.clone(), labels.clone());
        let list = shared.lists.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let read = async || {
            let objects = self.list_if_possible(address, Query { labels, ..Query::default() }).await?;
            let named = objects.into_iter().flatten().map(|it| (it["metadata"]["name"].text().to_owned(), it));
            Ok(Mutex::new(named.collect()))
        };
        Some(list.get_or_try_init(read).await.map(|objects| {
            let mut objects = objects.lock().unwrap_or_else(PoisonError::into_inner);
            ids.iter().filter_map(|id| objects.remove(id.name.as_str())).collect()
        }))
    }
}
