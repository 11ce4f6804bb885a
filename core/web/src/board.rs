//! All that is known of the releases. Every change has a number, so that a page can wait for what it has not seen.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pkg_core::{Managed, Report, RevisionInfo};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::lock;
use crate::release::Release;
use crate::schedule::{Attention, Schedule, Task};

/// How long a page's question is held when nothing is new.
const HOLD: Duration = Duration::from_secs(25);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct Key {
    pub(crate) namespace: String,
    pub(crate) name: String,
}

#[derive(Default)]
pub(crate) struct Board {
    state: Mutex<State>,
    changed: Notify,
    /// Wakes the survey when a page asks.
    pub(crate) asked: Notify,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) entries: BTreeMap<Key, Entry>,
    /// When any page last asked, and when one last showed the list.
    pub(crate) asked: Option<Instant>,
    pub(crate) list_shown: Option<Instant>,
    /// Why the last listing failed, if it did; absent before the first.
    listing: Option<Vec<Report>>,
    version: u64,
    /// When a release last left, or the listing's outcome changed. A page from before then needs the whole list.
    reset_at: u64,
}

#[derive(Default)]
pub(crate) struct Entry {
    pub(crate) release: Release,
    pub(crate) schedule: Schedule,
    /// Whether an object was edited, and the page is yet to be told.
    pub(crate) is_edited: bool,
    row: Value,
    row_at: u64,
    hash: u64,
    changed_at: u64,
}

impl Entry {
    /// Notes whether the release, and its row in the list, have changed. Returns whether it has.
    fn publish(&mut self, key: &Key, version: u64) -> bool {
        let (release, mut hasher) = (&self.release, DefaultHasher::new());
        json!(release).to_string().hash(&mut hasher);
        if std::mem::replace(&mut self.hash, hasher.finish()) == self.hash {
            return false;
        }
        let latest = release.latest.as_ref();
        let row = json!({
            "name": key.name,
            "namespace": key.namespace,
            "package": latest.map(|it| &it.package),
            "revision": latest.map(|it| it.revision),
            "updated": latest.map(|it| &it.updated),
            "managed": release.managed.is_some(),
            "sync": release.sync(),
            "health": release.health(),
            "trouble": release.trouble(),
        });
        if row != self.row {
            (self.row, self.row_at) = (row, version);
        }
        self.changed_at = version;
        true
    }

    fn relist(&mut self, latest: Option<RevisionInfo>, managed: Option<Managed>) {
        let release = &mut self.release;
        if json!(release.latest) != json!(latest) || release.managed.is_some() != managed.is_some() {
            Task::ALL.into_iter().for_each(|task| self.schedule.outdate(task));
            (release.pending, release.edits) = (None, release.edits + 1);
        }
        if latest.is_none() {
            (release.status, release.past) = (None, None);
        }
        (release.latest, release.managed) = (latest, managed);
    }
}

pub(crate) type Listed = BTreeMap<Key, (Option<RevisionInfo>, Option<Managed>)>;

impl Board {
    /// For reading, and for changing schedules.
    pub(crate) fn state(&self) -> std::sync::MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Changes a release, if it is still there.
    pub(crate) fn update(&self, key: &Key, change: impl FnOnce(&mut Entry)) {
        let state = &mut *self.state();
        let Some(entry) = state.entries.get_mut(key) else { return };
        change(entry);
        if entry.publish(key, state.version + 1) {
            state.version += 1;
            self.changed.notify_waiters();
        }
    }

    /// Takes in a listing. After one that failed, what was known stays.
    pub(crate) fn relist(&self, listed: Option<Listed>, errors: Vec<Report>) {
        let state = &mut *self.state();
        state.version += 1;
        let count = state.entries.len();
        state.entries.retain(|key, _| listed.as_ref().is_none_or(|listed| listed.contains_key(key)));
        if state.entries.len() < count || json!(state.listing) != json!(errors) {
            (state.listing, state.reset_at) = (Some(errors), state.version);
        }
        for (key, (latest, managed)) in listed.into_iter().flatten() {
            let entry = state.entries.entry(key.clone()).or_default();
            if json!((&entry.release.latest, &entry.release.managed)) != json!((&latest, &managed)) {
                entry.relist(latest, managed);
                entry.publish(&key, state.version);
            }
        }
        self.changed.notify_waiters();
    }

    /// The rows that changed after `since`, or all of them. `shown` are those on the screen.
    pub(crate) async fn rows(&self, since: u64, shown: &[Key]) -> Value {
        self.wait(|state, gives_up| {
            state.list_shown = Some(Instant::now());
            shown.iter().for_each(|key| state.attend(key, Attention::Shown));
            let whole = since < state.reset_at;
            let news = state.entries.values().filter(|entry| whole || entry.row_at > since);
            let rows: Vec<&Value> = news.map(|entry| &entry.row).collect();
            (whole || gives_up || !rows.is_empty())
                .then(|| json!({"version": state.version, "errors": state.listing, "whole": whole, "rows": rows}))
        })
        .await
    }

    /// One release, once it has changed after `since`. It has no row if there is no such release.
    pub(crate) async fn release(&self, since: u64, key: &Key) -> Value {
        self.wait(|state, gives_up| {
            state.attend(key, Attention::Open);
            let entry = state.entries.get(key);
            let (row, release) = (entry.map(|it| &it.row), entry.map(|it| &it.release));
            (gives_up || since < state.reset_at || entry.is_some_and(|it| it.changed_at > since))
                .then(|| json!({"version": state.version, "errors": state.listing, "row": row, "release": release}))
        })
        .await
    }

    /// Asks at each change and each second, which shows that the page is still there.
    async fn wait(&self, mut answer: impl FnMut(&mut State, bool) -> Option<Value>) -> Value {
        let start = Instant::now();
        loop {
            let changed = self.changed.notified();
            let answered = {
                let mut state = self.state();
                state.asked = Some(Instant::now());
                answer(&mut state, start.elapsed() > HOLD)
            };
            self.asked.notify_one();
            if let Some(answer) = answered {
                return answer;
            }
            _ = timeout(Duration::from_secs(1), changed).await;
        }
    }
}

impl State {
    fn attend(&mut self, key: &Key, attention: Attention) {
        self.entries.get_mut(key).into_iter().for_each(|entry| entry.schedule.attend(attention));
    }
}
