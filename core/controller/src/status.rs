//! The status of a `Release` resource. Its comments are what `kubectl explain` prints.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What the controller last found. It holds no secret value.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) observed_generation: Option<i64>,
    pub(crate) state: Option<State>,
    /// Ready and Synced; Reconciling and Stalled while they hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) conditions: Vec<Condition>,
    /// When it was first Failed or Degraded, if it has not been Synced since.
    pub(crate) failing_since: Option<String>,
    /// The latest revision that the controller has seen deployed.
    pub(crate) revision: Option<i64>,
    /// The package of that revision.
    pub(crate) package: Option<Package>,
    /// What the source resolves to, while that is not deployed.
    pub(crate) attempted: Option<Package>,
    /// What each overlay changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) overlays: Vec<Effect>,
    /// What `pkg sync` would apply.
    pub(crate) pending: Option<Pending>,
    /// The release's objects that would stay if its namespace were deleted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) objects_elsewhere: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) enum State {
    Waiting,
    Syncing,
    Synced,
    OutOfSync,
    Degraded,
    Failed,
    Suspended,
    Deleting,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) observed_generation: Option<i64>,
    pub(crate) last_transition_time: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    /// For a package from Git, its commit.
    pub(crate) digest: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Effect {
    pub(crate) name: String,
    /// `secret`, `configMap`, `file` or `package`.
    pub(crate) source: String,
    pub(crate) changes: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Pending {
    /// Names this diff, so that a sync applies the one that was seen.
    pub(crate) id: String,
    pub(crate) diff: String,
}

impl Status {
    pub(crate) fn ready(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == "Ready")
    }

    pub(crate) fn message(&self) -> &str {
        self.ready().map_or("", |ready| &ready.message)
    }

    /// Sets the state, and the conditions that follow from it.
    pub(crate) fn enter(&mut self, state: State, reason: &str, message: &str) {
        let was_ready = self.ready().map_or("Unknown", |ready| &ready.status);
        let (ready, synced) = match state {
            State::Synced => ("True", "True"),
            State::Degraded => ("False", "True"),
            State::OutOfSync => ("False", "False"),
            State::Waiting | State::Failed | State::Deleting => ("False", "Unknown"),
            State::Syncing => ("Unknown", "False"),
            // What depends on it need not stop too.
            State::Suspended => (was_ready, "Unknown"),
        };
        let passing = match state {
            State::Waiting | State::Syncing | State::Deleting => Some(("Reconciling", "True")),
            State::Failed => Some(("Stalled", "True")),
            _ => None,
        };
        let condition = |(kind, status): (&str, &str)| {
            let before = self.conditions.iter().find(|it| it.kind == kind && it.status == status);
            Condition {
                kind: kind.into(),
                status: status.into(),
                reason: reason.into(),
                message: if kind == "Ready" { message } else { message.lines().next().unwrap_or_default() }.into(),
                observed_generation: self.observed_generation,
                last_transition_time: before.map_or_else(now, |it| it.last_transition_time.clone()),
            }
        };
        self.conditions = [("Ready", ready), ("Synced", synced)].into_iter().chain(passing).map(condition).collect();
        self.state = Some(state);
        match state {
            State::Failed | State::Degraded => _ = self.failing_since.get_or_insert_with(now),
            State::Synced => self.failing_since = None,
            _ => {}
        }
        self.pending.take_if(|_| state != State::OutOfSync);
    }
}

pub(crate) fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}
