//! What is known of one release, and what that comes to.

use pkg_core::{Health, Managed, Report, RevisionInfo, StackPlace, Status, Summary};
use serde::Serialize;

use crate::clock::Time;

/// Each part is absent until it has been looked at.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Release {
    #[serde(flatten)]
    pub(crate) listing: Listing,
    pub(crate) status: Option<Result<Status, Vec<Report>>>,
    pub(crate) pending: Option<Pending>,
    pub(crate) past: Option<Result<Past, Vec<Report>>>,
    /// Its source, if this machine may not fetch from that until the viewer asks.
    pub(crate) unasked: Option<String>,
    /// The last sync or rollback from this view.
    pub(crate) run: Option<Run>,
    /// Counts the changes after which an object's fields may be different.
    pub(crate) edits: u64,
}

/// What a listing tells of a release.
#[derive(Default, Serialize)]
pub(crate) struct Listing {
    /// Absent if the record cannot be read, or if a controller was asked for it and has installed nothing.
    pub(crate) latest: Option<RevisionInfo>,
    /// Why the record cannot be read.
    pub(crate) damage: Option<Report>,
    pub(crate) managed: Option<Managed>,
    pub(crate) stack: Option<StackPlace>,
}

/// What a run would do.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pending {
    /// Absent if no plan could be made.
    pub(crate) summary: Option<Summary>,
    pub(crate) has_changes: bool,
    pub(crate) problems: Vec<Report>,
    pub(crate) warnings: Vec<Report>,
}

#[derive(Serialize)]
pub(crate) struct Past {
    pub(crate) history: Vec<RevisionInfo>,
    pub(crate) notes: Option<String>,
}

#[derive(Default, Serialize)]
pub(crate) struct Run {
    /// The plan that was confirmed.
    pub(crate) id: String,
    pub(crate) title: String,
    /// What it is doing, or how it ended.
    pub(crate) progress: String,
    pub(crate) done: bool,
    /// When it ended, if it has.
    pub(crate) ended: Time,
    /// Whether it ended because the viewer stopped it.
    pub(crate) stopped: bool,
    pub(crate) errors: Vec<Report>,
}

impl Release {
    pub(crate) fn status(&self) -> Option<&Status> {
        self.status.as_ref()?.as_ref().ok()
    }

    /// What a diff would fetch from.
    pub(crate) fn source(&self) -> Option<&str> {
        self.status()?.fetches_from.as_deref()
    }

    /// A controller that is down leaves its last word standing, so its `Synced` is checked against the record.
    pub(crate) fn is_compared_here(&self) -> bool {
        self.listing.managed.as_ref().map_or(self.unasked.is_none(), |managed| managed.state == "Synced")
    }

    fn recorded(&self) -> &str {
        self.listing.latest.as_ref().map_or("", |latest| &latest.status)
    }

    pub(crate) fn is_under_way(&self) -> bool {
        matches!(self.recorded(), "applying" | "uninstalling")
    }

    pub(crate) fn sync(&self) -> &str {
        match (&self.listing.managed, self.recorded(), &self.pending) {
            _ if self.listing.damage.is_some() => "Damaged",
            (_, "damaged", _) => "Damaged",
            (Some(managed), ..) if managed.suspended => "Suspended",
            (Some(managed), _, Some(Pending { has_changes: true, .. })) if managed.state == "Synced" => "OutOfSync",
            (Some(managed), ..) => &managed.state,
            (_, "applying", _) => "Syncing",
            (_, "uninstalling", _) => "Uninstalling",
            (_, "failed" | "interrupted", _) => "Failed",
            _ if self.unasked.is_some() => "NotCompared",
            (.., None) => "Checking",
            (.., Some(Pending { summary: None, .. })) => "Unknown",
            (.., Some(Pending { summary: Some(summary), has_changes, problems, .. })) => {
                if *has_changes || summary.from != summary.to || !problems.is_empty() { "OutOfSync" } else { "Synced" }
            }
        }
    }

    pub(crate) fn health(&self) -> &'static str {
        let objects = match &self.status {
            None if self.listing.damage.is_some() => return "Unknown",
            None if self.listing.latest.is_none() => return "NotInstalled",
            None => return "Checking",
            Some(Err(_)) => return "Unknown",
            Some(Ok(status)) => &status.objects,
        };
        let any = |health| objects.iter().any(|object| object.health == health);
        match () {
            () if any(Health::Failed) || objects.iter().any(|object| !object.findings.is_empty()) => "Degraded",
            () if any(Health::Missing) => "Missing",
            () if any(Health::Waiting) => "Progressing",
            () => "Healthy",
        }
    }

    /// The one line that best says what is wrong.
    pub(crate) fn trouble(&self) -> Option<String> {
        let objects = || self.status().into_iter().flat_map(|status| &status.objects);
        let finding = || objects().find_map(|it| Some(format!("{}: {}", it.object, it.findings.first()?.reason)));
        let managed = || {
            self.listing
                .managed
                .as_ref()
                .filter(|it| it.state != "Synced" && !it.message.is_empty())
                .map(|it| it.message.clone())
        };
        let unread = || Some(self.status.as_ref()?.as_ref().err()?.first()?.message.clone());
        let unplanned = || Some(self.pending.as_ref()?.problems.first()?.message.clone());
        let missing =
            || objects().find(|it| it.health == Health::Missing).map(|it| format!("{} is missing", it.object));
        let damage = self.listing.damage.as_ref().map(|report| report.message.clone());
        let text = damage.or_else(unread).or_else(finding).or_else(managed);
        let text = text.or_else(|| self.listing.latest.as_ref()?.error.clone()).or_else(unplanned).or_else(missing);
        text?.lines().next().map(str::to_owned)
    }
}
