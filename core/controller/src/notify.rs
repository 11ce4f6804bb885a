//! Posts what has become of a resource to a webhook.

use std::time::Duration;

use pkg_bundle::Client;
use pkg_document::Diagnostic;
use pkg_spec::WebhookFormat;
use serde::Serialize;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::key::Key;
use crate::status::{Package, State};

/// A round is a request with its quick retries.
const ROUND_TIMEOUT: Duration = Duration::from_secs(10);
/// After a round that has failed.
const PAUSES: [Duration; 3] = [Duration::from_secs(5), Duration::from_secs(30), Duration::from_secs(120)];
/// Slack folds a longer text, and cuts one of 40,000 characters.
const MAX_SLACK_BYTES: usize = 2500;

#[derive(Clone)]
pub struct Webhook {
    /// It is secret.
    pub url: String,
    pub format: WebhookFormat,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum NotificationKind {
    Failed,
    Recovered,
    Pending,
    Orphaned,
}

/// Its JSON form is what a plain webhook gets. Like a status, it holds no secret value.
#[derive(Serialize)]
pub(crate) struct Notification {
    pub(crate) event: NotificationKind,
    pub(crate) time: String,
    #[serde(flatten)]
    pub(crate) about: Key,
    pub(crate) state: Option<State>,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) package: Option<Package>,
    pub(crate) revision: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) diff: Option<String>,
}

impl Notification {
    fn for_slack(&self) -> Value {
        let Key { kind, namespace, name } = &self.about;
        let what = match self.event {
            NotificationKind::Failed if self.state == Some(State::Degraded) => "is no longer ready",
            NotificationKind::Failed => "has failed",
            NotificationKind::Recovered => "has recovered",
            NotificationKind::Pending => "waits for a sync",
            NotificationKind::Orphaned => "is deleted, and has left objects behind",
        };
        let details: Vec<&str> = [&self.message].into_iter().chain(&self.diff).map(String::as_str).collect();
        // A package or a container wrote part of this. Escaped, it can mention nobody, link nowhere and not end the block.
        let details = crate::cut(&details.join("\n\n"), MAX_SLACK_BYTES)
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('`', "'");
        json!({"text": format!("{kind:?} `{namespace}/{name}` {what}\n```\n{details}\n```"), "unfurl_links": false})
    }

    /// Tries for some minutes, or until `stop` is cancelled.
    pub(crate) async fn post(
        &self,
        webhook: &Webhook,
        client: &Client,
        stop: &CancellationToken,
    ) -> Result<(), Diagnostic> {
        let body = if webhook.format == WebhookFormat::Slack { self.for_slack() } else { json!(self) };
        let mut pauses = PAUSES.into_iter();
        loop {
            let outcome = tokio::time::timeout(ROUND_TIMEOUT, client.post_json(&webhook.url, &body)).await;
            let outcome = outcome.unwrap_or_else(|_| Err(Diagnostic::error("it does not answer")));
            match pauses.next().filter(|_| outcome.is_err()) {
                Some(pause) if stop.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() => {}
                _ => return outcome,
            }
        }
    }
}
