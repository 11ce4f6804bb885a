//! Decides what is worth telling a resource's webhooks, and tells them in order without holding the reconcile up.

use std::sync::Arc;

use kube::Resource;
use pkg_document::Diagnostic;
use pkg_fetch::{Fetcher, attached_files};
use tokio::task::JoinHandle;

use super::Reconcile;
use super::report::event;
use super::session::ReleaseSession;
use crate::log::Entry;
use crate::notify::{Notification, Occasion, Webhook};
use crate::status::{Pending, State, Status, now};

#[derive(Default)]
pub(super) struct Notified {
    /// As their Secrets were last read, so that they can still be told when the service account is gone.
    webhooks: Vec<(String, Webhook)>,
    is_failing: bool,
    pending: Option<Pending>,
    /// The delivery that the next one waits for.
    last: Option<JoinHandle<()>>,
}

impl Notified {
    /// What an earlier controller has told of.
    pub(super) fn of(status: &Status) -> Self {
        let is_failing = matches!(status.state, Some(State::Failed | State::Degraded));
        Self { is_failing, pending: status.pending.clone(), ..Self::default() }
    }
}

impl Reconcile<'_> {
    /// A webhook that cannot be read gives a warning in the status, and keeps nothing from being deployed.
    pub(super) async fn read_webhooks(&mut self, session: &ReleaseSession) {
        let earlier = std::mem::take(&mut self.memory.notified.webhooks);
        for wanted in &self.policy.webhooks {
            let read = async {
                let files =
                    attached_files(&session.tenant.session.fetcher, &self.key.namespace, &wanted.secret, "webhook")
                        .await?;
                let url =
                    files.get("url").ok_or_else(|| Diagnostic::error(format!("{} has no key `url`", files.label())))?;
                let url = String::from_utf8_lossy(url).trim().to_owned();
                Ok::<_, Diagnostic>((wanted.secret.clone(), Webhook { url, format: wanted.format.unwrap_or_default() }))
            };
            let webhook = read.await.map_err(|error| session.progress.warn(format!("`notify`: {}", error.message())));
            let known = || earlier.iter().find(|(secret, _)| *secret == wanted.secret).cloned();
            self.memory.notified.webhooks.extend(webhook.ok().or_else(known));
        }
    }

    /// `is_news` tells whether the state or its message has changed.
    pub(super) fn notify_of_status(&mut self, is_news: bool) {
        let (status, notified) = (&self.memory.status, &mut self.memory.notified);
        let occasion = match (status.state, &status.pending) {
            (Some(State::Failed | State::Degraded), _) => is_news.then_some(Occasion::Failed),
            (Some(State::Synced), _) => notified.is_failing.then_some(Occasion::Recovered),
            // A diff changes with a chart's random values, and an id with the controller's process.
            (_, Some(new)) => {
                let is_other = notified.pending.as_ref().is_none_or(|old| old.id != new.id && old.diff != new.diff);
                is_other.then_some(Occasion::Pending)
            }
            _ => None,
        };
        notified.pending = status.pending.clone();
        let (Some(occasion), Some(ready)) = (occasion, status.ready().cloned()) else { return };
        if occasion != Occasion::Pending {
            notified.is_failing = occasion == Occasion::Failed;
        }
        self.notify(occasion, &ready.reason, &ready.message);
    }

    pub(super) fn notify(&mut self, occasion: Occasion, reason: &str, message: &str) {
        let (controller, status, notified) = (self.controller.clone(), &self.memory.status, &mut self.memory.notified);
        if notified.webhooks.is_empty() && controller.options.webhook.is_none() {
            return;
        }
        let notification = Notification {
            event: occasion,
            time: now(),
            about: self.key.clone(),
            state: status.state,
            reason: reason.to_owned(),
            message: message.to_owned(),
            package: status.attempted.clone().or(status.package.clone()),
            revision: status.revision,
            diff: status.pending.as_ref().map(|pending| pending.diff.clone()),
        };
        let (webhooks, before) = (notified.webhooks.clone(), notified.last.take());
        let resource = self.object.object_ref(&self.key.kind.resource());
        notified.last = Some(self.controller.tasks.spawn(async move {
            if let Some(before) = before {
                _ = before.await;
            }
            let fetcher = Fetcher { events: Arc::new(drop), ..controller.connector.fetcher.clone() };
            let (own, confined) = (fetcher.with_client(fetcher.client.settings().clone()), fetcher.confined());
            let post = async |name: String, webhook: &Webhook, fetcher: &Fetcher| {
                let Err(error) = notification.post(webhook, &fetcher.client, &controller.stop).await else { return };
                let text = format!("cannot notify {name}: {}", error.message());
                controller.log(Entry::warning(&text).about(&notification.about));
                _ = controller.recorder().publish(&event(true, "NotificationFailed", &text), &resource).await;
            };
            let mut posts = Vec::new();
            posts.extend(
                controller.options.webhook.as_ref().map(|it| post("the controller's webhook".into(), it, &own)),
            );
            for (secret, webhook) in &webhooks {
                posts.push(post(format!("the webhook in the Secret `{secret}`"), webhook, &confined));
            }
            futures::future::join_all(posts).await;
        }));
    }
}
