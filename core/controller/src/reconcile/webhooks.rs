//! Decides what is worth telling a resource's webhooks, and tells them in order without holding the reconcile up.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::Resource;
use pkg_fetch::{Fetcher, files_of};
use pkg_resource::ObjectId;
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{Receiver, Sender, channel};

use super::Reconcile;
use super::report::event;
use super::session::ReleaseSession;
use crate::controller::Controller;
use crate::log::Entry;
use crate::notify::{Notification, NotificationKind, Webhook};
use crate::status::{Pending, State, Status, now};

/// If more than these wait for one webhook, the oldest are dropped.
const QUEUE: usize = 16;
/// How long deliveries may go on once the controller is asked to stop.
const GRACE: Duration = Duration::from_secs(5);

type Delivery = (Arc<Notification>, Webhook);

#[derive(Default)]
pub(super) struct Notified {
    /// As their Secrets were last read, so that they can still be told when the service account is gone.
    webhooks: Vec<(String, Webhook)>,
    is_failing: bool,
    pending: Option<Pending>,
    /// One for each Secret, and for the controller's own webhook, so that one which fails holds no other up.
    queues: HashMap<Option<String>, Sender<Delivery>>,
}

impl Notified {
    /// What an earlier controller has told of.
    pub(super) fn of(status: &Status) -> Self {
        Self { is_failing: status.failing_since.is_some(), pending: status.pending.clone(), ..Self::default() }
    }
}

impl Reconcile<'_> {
    /// A webhook that cannot be read gives a warning in the status, and keeps nothing from being deployed.
    pub(super) async fn read_webhooks(&mut self, session: &ReleaseSession) {
        let earlier = std::mem::take(&mut self.memory.notified.webhooks);
        for wanted in &self.policy.webhooks {
            let (name, format) = (&wanted.secret, wanted.format.unwrap_or_default());
            let id = ObjectId::new("", "Secret", &self.key.namespace, name);
            let (webhooks, cluster) = (&mut self.memory.notified.webhooks, &session.tenant.session.fetcher.cluster);
            let problem = match cluster.read("v1", &id).await {
                Ok(None) => format!("there is no Secret `{name}`"),
                Ok(Some(secret)) => match files_of(&secret).unwrap_or_default().get("url") {
                    Some(url) => {
                        webhooks
                            .push((name.clone(), Webhook { url: String::from_utf8_lossy(url).trim().into(), format }));
                        continue;
                    }
                    None => format!("the Secret `{name}` has no key `url`"),
                },
                Err(error) => {
                    webhooks.extend(earlier.iter().find(|(secret, _)| secret == name).cloned());
                    error.message().to_owned()
                }
            };
            session.progress.warn(format!("`notify`: {problem}"));
        }
    }

    /// `is_news` tells whether the state or its message has changed.
    pub(super) fn notify_of_status(&mut self, is_news: bool) {
        let (status, notified) = (&self.memory.status, &mut self.memory.notified);
        let occasion = match (status.state, &status.pending) {
            (Some(State::Failed | State::Degraded), _) => is_news.then_some(NotificationKind::Failed),
            (Some(State::Synced), _) => notified.is_failing.then_some(NotificationKind::Recovered),
            // A diff changes with a chart's random values, and an id with the controller's process.
            (_, Some(new)) => {
                let is_other = notified.pending.as_ref().is_none_or(|old| old.id != new.id && old.diff != new.diff);
                is_other.then_some(NotificationKind::Pending)
            }
            _ => None,
        };
        notified.pending = status.pending.clone();
        let (Some(occasion), Some(ready)) = (occasion, status.ready().cloned()) else { return };
        if occasion != NotificationKind::Pending {
            notified.is_failing = occasion == NotificationKind::Failed;
        }
        self.notify(occasion, &ready.reason, &ready.message);
    }

    pub(super) fn notify(&mut self, occasion: NotificationKind, reason: &str, message: &str) {
        let (controller, status, notified) = (self.controller, &self.memory.status, &mut self.memory.notified);
        if notified.webhooks.is_empty() && controller.options.webhook.is_none() {
            return;
        }
        let notification = Arc::new(Notification {
            event: occasion,
            time: now(),
            about: self.key.clone(),
            state: status.state,
            reason: reason.to_owned(),
            message: message.to_owned(),
            package: status.attempted.clone().or(status.package.clone()),
            revision: status.revision,
            diff: status.pending.as_ref().map(|pending| pending.diff.clone()),
        });
        let own = controller.options.webhook.iter().map(|webhook| (None, webhook));
        for (secret, webhook) in own.chain(notified.webhooks.iter().map(|(secret, it)| (Some(secret.clone()), it))) {
            let queue = notified.queues.entry(secret).or_insert_with_key(|secret| {
                let ((sender, receiver), resource) =
                    (channel(QUEUE), self.object.object_ref(&self.key.kind.resource()));
                controller.tasks.spawn(deliver(controller.clone(), secret.clone(), resource, receiver));
                sender
            });
            _ = queue.send((notification.clone(), webhook.clone()));
        }
    }
}

/// Posts what is queued for one webhook, until its resource is gone. Without a `secret` it is the controller's own.
async fn deliver(
    controller: Arc<Controller>,
    secret: Option<String>,
    resource: ObjectReference,
    mut queue: Receiver<Delivery>,
) {
    let name =
        secret.as_ref().map_or("the controller's webhook".into(), |it| format!("the webhook in the Secret `{it}`"));
    let post_all = async {
        loop {
            let (notification, webhook) = match queue.recv().await {
                Ok(delivery) => delivery,
                Err(RecvError::Lagged(_)) => continue,
                Err(RecvError::Closed) => return,
            };
            let quiet = Fetcher { events: Arc::new(drop), ..controller.connector.fetcher.clone() };
            let fetcher =
                if secret.is_some() { quiet.confined() } else { quiet.with_client(quiet.client.settings().clone()) };
            if let Err(error) = Box::pin(notification.post(&webhook, &fetcher.client, &controller.stop)).await {
                let text = format!("cannot notify {name}: {}", error.message());
                controller.log(Entry::warning(&text).about(&notification.about));
                let (recorder, event) = (controller.recorder(), event(true, "NotificationFailed", &text));
                _ = Box::pin(recorder.publish(&event, &resource)).await;
            }
        }
    };
    let too_late = async {
        controller.stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        () = post_all => {}
        () = too_late => {}
    }
}
