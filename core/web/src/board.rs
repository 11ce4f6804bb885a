//! All that is known of the releases. Every change has a number, so that a page can wait for what it has not seen.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pkg_core::Report;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::clock::{Time, now};
use crate::lock;
use crate::release::{Listing, Release};
use crate::schedule::{Attention, Schedule, Stale, Task};

/// How long a page's question is held when nothing is new. The answer tells the page that what it shows still holds.
const HOLD: Duration = Duration::from_secs(2);
/// The same, for a page that shows old data.
const SHORT_HOLD: Duration = Duration::from_millis(200);

/// What a page has, and so what is news to it.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    /// The version of its last answer.
    pub(crate) version: u64,
    pub(crate) is_stale: bool,
}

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
    /// When the cluster was last asked a question that it answered, and why it has not answered since, if that is known.
    pub(crate) heard: Time,
    pub(crate) silence: Vec<Report>,
    /// Since when a listing has been needed.
    pub(crate) unlisted_since: Option<Time>,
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
    stale: Stale,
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
        let (hash, stale) = (hasher.finish(), self.schedule.stale(release));
        if (hash, stale) == (self.hash, self.stale) {
            return false;
        }
        if std::mem::replace(&mut self.hash, hash) != hash {
            self.changed_at = version;
        }
        self.stale = stale;
        let latest = release.listing.latest.as_ref();
        let row = json!({
            "name": key.name,
            "namespace": key.namespace,
            "package": latest.map(|it| &it.package),
            "revision": latest.map(|it| it.revision),
            "updated": latest.map(|it| &it.updated),
            "managed": release.listing.managed.is_some(),
            "stack": release.listing.stack,
            "sync": release.sync(),
            "health": release.health(),
            "trouble": release.trouble(),
            "unasked": release.unasked.as_ref().filter(|_| release.listing.managed.is_none()),
            "stale": stale,
        });
        if row != self.row {
            (self.row, self.row_at) = (row, version);
        }
        true
    }

    fn relist(&mut self, listing: Listing) {
        let release = &mut self.release;
        let gist = |it: &Listing| json!([it.latest, it.managed.is_some()]);
        if gist(&release.listing) != gist(&listing) {
            Task::ALL.into_iter().for_each(|task| self.schedule.outdate(task));
            (release.pending, release.edits) = (None, release.edits + 1);
        }
        if listing.latest.is_none() {
            (release.status, release.past, release.unasked) = (None, None, None);
            self.schedule = Schedule::default();
        }
        release.listing = listing;
    }
}

pub(crate) type Listed = BTreeMap<Key, Listing>;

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
    pub(crate) fn relist(&self, listed: Result<Listed, Vec<Report>>) {
        let state = &mut *self.state();
        state.version += 1;
        let (count, errors) = (state.entries.len(), listed.as_ref().err().cloned().unwrap_or_default());
        if let Ok(listed) = &listed {
            state.entries.retain(|key, _| listed.contains_key(key));
            state.unlisted_since = None;
        }
        if state.entries.len() < count || json!(state.listing) != json!(errors) {
            (state.listing, state.reset_at) = (Some(errors), state.version);
        }
        for (key, listing) in listed.into_iter().flatten() {
            let entry = state.entries.entry(key.clone()).or_default();
            if json!(entry.release.listing) != json!(listing) {
                entry.relist(listing);
                entry.publish(&key, state.version);
            }
        }
        self.changed.notify_waiters();
    }

    /// From now on, everything is stale until it has been read again.
    pub(crate) fn lose_contact(&self) {
        let state = &mut *self.state();
        state.unlisted_since = Some(state.confirmed());
        for entry in state.entries.values_mut() {
            entry.schedule.lose_contact();
            entry.is_edited = true;
        }
    }

    /// The rows that have changed, or all of them. `shown` are those on the screen.
    pub(crate) async fn rows(&self, known: Known, shown: &[Key]) -> Value {
        let attend = |state: &mut State| {
            state.list_shown = Some(Instant::now());
            shown.iter().for_each(|key| state.attend(key, Attention::Shown));
        };
        self.wait(known, attend, |state, whole| {
            let news = state.entries.values().filter(|entry| whole || entry.row_at > known.version);
            let rows: Vec<&Value> = news.map(|entry| &entry.row).collect();
            (whole || !rows.is_empty(), json!({"whole": whole, "rows": rows}))
        })
        .await
    }

    /// A release's row, and the release too if it has changed. Both are null if there is no such release.
    pub(crate) async fn release(&self, known: Known, key: &Key) -> Value {
        let attend = |state: &mut State| state.attend(key, Attention::Open);
        self.wait(known, attend, |state, whole| match state.entries.get(key) {
            None => (whole, json!({"row": null, "release": null})),
            Some(it) if whole || it.changed_at > known.version => (true, json!({"row": it.row, "release": it.release})),
            Some(it) => (it.row_at > known.version, json!({"row": it.row})),
        })
        .await
    }

    /// Answers once there is news, or the time is up. `answer` is told whether the page needs everything, and tells
    /// whether it has news.
    async fn wait(
        &self,
        known: Known,
        attend: impl Fn(&mut State),
        answer: impl Fn(&State, bool) -> (bool, Value),
    ) -> Value {
        let end = Instant::now() + if known.is_stale { SHORT_HOLD } else { HOLD };
        loop {
            let changed = self.changed.notified();
            {
                let state = &mut *self.state();
                state.asked = Some(Instant::now());
                self.asked.notify_one();
                // A later version is another process's.
                let whole = !(state.reset_at..=state.version).contains(&known.version);
                attend(state);
                state.mark_stale();
                let (has_news, mut answer) = answer(state, whole);
                if has_news || Instant::now() >= end {
                    (answer["version"], answer["errors"]) = (json!(state.version), json!(state.listing));
                    (answer["now"], answer["confirmed"]) = (json!(now()), json!(state.confirmed()));
                    answer["silence"] = json!(state.silence);
                    return answer;
                }
            }
            // Each round shows that the page is still there.
            _ = timeout(end.saturating_duration_since(Instant::now()).min(Duration::from_secs(1)), changed).await;
        }
    }
}

impl State {
    fn attend(&mut self, key: &Key, attention: Attention) {
        self.entries.get_mut(key).into_iter().for_each(|entry| entry.schedule.attend(attention));
    }

    /// The last time at which the board is known to have followed the cluster; 0 if it never has.
    fn confirmed(&self) -> Time {
        self.unlisted_since.map_or(self.heard, |since| since.min(self.heard))
    }

    /// Going stale is the one change that nothing announces.
    fn mark_stale(&mut self) {
        for (key, entry) in &mut self.entries {
            if entry.schedule.stale(&entry.release) != entry.stale && entry.publish(key, self.version + 1) {
                self.version += 1;
            }
        }
    }
}
