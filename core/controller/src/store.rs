//! The resources of one kind, as a watch last saw them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::SetOnce;

use crate::key::Key;
use crate::locked;
use crate::resource::Resource;

pub(crate) type Listed = HashMap<Key, Arc<Resource>>;

#[derive(Default)]
pub(crate) struct Store {
    resources: Mutex<Listed>,
    first_list: SetOnce<()>,
}

impl Store {
    pub(crate) fn get(&self, key: &Key) -> Option<Arc<Resource>> {
        locked(&self.resources).get(key).cloned()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Resource>> {
        locked(&self.resources).values().cloned().collect()
    }

    pub(crate) fn insert(&self, key: Key, resource: Arc<Resource>) {
        locked(&self.resources).insert(key, resource);
    }

    pub(crate) fn remove(&self, key: &Key) {
        locked(&self.resources).remove(key);
    }

    /// Takes a whole list in place of what it had, so that a reader never sees a part of one.
    pub(crate) fn replace(&self, listed: Listed) {
        *locked(&self.resources) = listed;
        _ = self.first_list.set(());
    }

    pub(crate) async fn first_list(&self) {
        self.first_list.wait().await;
    }
}
