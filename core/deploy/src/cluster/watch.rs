//! Watches a collection, and resumes the watch when it ends or fails.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use futures::stream::BoxStream;
use futures::{Stream, StreamExt, TryStreamExt, future};
use http_body_util::BodyExt;
use pkg_document::{Diagnostic, Node};
use pkg_net::jitter;
use pkg_plan::ApiError;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio_util::codec::{FramedRead, LinesCodec, LinesCodecError};
use tokio_util::io::StreamReader;

use super::{Address, Call, Cluster, Error, Query};

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// Few enough that a page of large objects is small in memory.
const PAGE_SIZE: usize = 250;
/// A watch from this version begins with the objects that exist.
const ANY_VERSION: &str = "0";
/// The statuses for a version that is too old, and for one that is too new after a server was restored from a backup.
const OUT_OF_DATE: [u16; 2] = [410, 504];
/// Keeps a server that closes every watch at once from being asked again and again.
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);
/// After a failure the pause doubles from the first of these to the second, as in client-go.
const RETRY: (Duration, Duration) = (Duration::from_millis(800), Duration::from_secs(30));

/// What is learnt by listing a collection and then watching it.
pub enum Change {
    /// A list begins: at first, and whenever the watch cannot resume where it stopped.
    ListStarted,
    Listed(Node),
    /// Whatever was not listed since the list began is gone.
    ListEnded,
    Applied(Node),
    /// The object is gone, or no longer matches the selector.
    Deleted(Node),
    /// An object is passed over, for this reason.
    Unreadable(String),
    /// It is tried again after a pause.
    Failed(Error),
}

pub(crate) enum WatchEvent {
    Applied(Node),
    /// The object is gone, or no longer matches the selector.
    Deleted(Node),
    /// The watch has failed, so what it has reported may be out of date.
    Interrupted {
        is_unreachable: bool,
    },
}

impl Cluster {
    /// Reports the objects that exist, and then their changes, with no request but the watch. The stream ends only if
    /// the watch is not allowed.
    ///
    /// The watch is renewed every `seconds`, which also bounds how long a dead connection goes unnoticed.
    pub(crate) fn watch(
        &self,
        address: &Address,
        query: Query<'_>,
        seconds: u32,
    ) -> impl Stream<Item = WatchEvent> + use<> {
        let is_forbidden =
            |change: &Change| matches!(change, Change::Failed(error) if matches!(error.code(), 403 | 405));
        Watcher { lists: false, ..Watcher::new(self, address, query, seconds) }
            .changes()
            .take_while(move |change| future::ready(!is_forbidden(change)))
            .filter_map(|change| {
                future::ready(match change {
                    Change::Applied(object) => Some(WatchEvent::Applied(object)),
                    Change::Deleted(object) => Some(WatchEvent::Deleted(object)),
                    Change::Failed(error) => Some(WatchEvent::Interrupted { is_unreachable: error.code() == 0 }),
                    Change::Unreadable(_) => Some(WatchEvent::Interrupted { is_unreachable: false }),
                    Change::ListStarted | Change::Listed(_) | Change::ListEnded => None,
                })
            })
            .chain(futures::stream::iter([WatchEvent::Interrupted { is_unreachable: false }]))
    }
}

/// One answer to a list. Its items are parsed one by one, so that one which is nested too deeply hides no other.
#[derive(Deserialize)]
struct Page<'a> {
    metadata: Node,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

type Lines = BoxStream<'static, Result<String, LinesCodecError>>;

#[derive(Default)]
enum Stage {
    /// Nothing is known of the collection.
    #[default]
    Start,
    /// With the token of the next page.
    Listing(String),
    Connecting,
    Watching(Lines),
}

pub(super) struct Watcher {
    cluster: Cluster,
    address: Address,
    labels: String,
    metadata_only: bool,
    seconds: u32,
    /// Whether it begins with a list. Without one, it cannot tell what was deleted while it was cut off.
    lists: bool,
    stage: Stage,
    /// The resource version from which the watch resumes.
    version: String,
    failures: u32,
    /// How long to wait before the next request.
    pause: Duration,
    unreported: VecDeque<Change>,
}

impl Watcher {
    pub(super) fn new(cluster: &Cluster, address: &Address, query: Query<'_>, seconds: u32) -> Self {
        Self {
            cluster: cluster.clone(),
            address: address.clone(),
            labels: query.labels.to_owned(),
            metadata_only: query.metadata_only,
            seconds,
            lists: true,
            stage: Stage::Start,
            version: String::new(),
            failures: 0,
            pause: Duration::ZERO,
            unreported: VecDeque::new(),
        }
    }

    /// The stream never ends.
    pub(super) fn changes(self) -> BoxStream<'static, Change> {
        let next = |mut watcher: Self| async move {
            loop {
                if let Some(change) = watcher.unreported.pop_front() {
                    return Some((change, watcher));
                }
                if !watcher.pause.is_zero() {
                    tokio::time::sleep(jitter(std::mem::take(&mut watcher.pause))).await;
                }
                watcher.stage = watcher.advance().await;
            }
        };
        futures::stream::unfold(self, next).boxed()
    }

    /// Sends one request or reads one event, and gives the stage that follows.
    async fn advance(&mut self) -> Stage {
        match std::mem::take(&mut self.stage) {
            Stage::Start if self.lists => {
                self.unreported.push_back(Change::ListStarted);
                Stage::Listing(String::new())
            }
            Stage::Start => {
                self.version = ANY_VERSION.to_owned();
                Stage::Connecting
            }
            Stage::Listing(token) => match self.list(&token).await {
                Ok(stage) => stage,
                Err(error) => self.fail(error, Stage::Start),
            },
            Stage::Connecting => match self.connect().await {
                Ok(lines) => Stage::Watching(lines),
                Err(error) if OUT_OF_DATE.contains(&error.code()) => self.fail(error, Stage::Start),
                Err(error) => self.fail(error, Stage::Connecting),
            },
            Stage::Watching(mut lines) => match lines.next().await {
                Some(Ok(line)) => self.read(&line, lines),
                Some(Err(error)) => self.fail(self.broken(error), Stage::Connecting),
                None => {
                    (self.failures, self.pause) = (0, RECONNECT_PAUSE);
                    Stage::Connecting
                }
            },
        }
    }

    async fn list(&mut self, token: &str) -> Result<Stage, Error> {
        let query = Query { labels: &self.labels, fields: "", metadata_only: self.metadata_only };
        let answer = self.cluster.bytes(&self.address.page(query, PAGE_SIZE, token).once()).await?;
        let Page { metadata, items } = serde_json::from_slice(&answer).map_err(|error| self.broken(error))?;
        self.unreported.extend(items.into_iter().flatten().map(|item| match Node::from_json(item.get().as_bytes()) {
            Ok(object) => Change::Listed(self.address.with_type(object)),
            Err(error) => Change::Unreadable(error.to_string()),
        }));
        let [next, version] = ["continue", "resourceVersion"].map(|key| metadata[key].text().to_owned());
        if !next.is_empty() {
            return Ok(Stage::Listing(next));
        }
        self.unreported.push_back(Change::ListEnded);
        self.version = version;
        Ok(Stage::Connecting)
    }

    async fn connect(&mut self) -> Result<Lines, Error> {
        let mut call = Call::get(&*self.address.path)
            .query("watch", "true")
            .query("timeoutSeconds", &self.seconds.to_string())
            .query("allowWatchBookmarks", "true")
            .query("resourceVersion", &self.version);
        if !self.labels.is_empty() {
            call = call.query("labelSelector", &self.labels);
        }
        if self.metadata_only {
            call = call.accept(METADATA_ONLY);
        }
        let (head, body) = self.cluster.send(&call, None).await.map_err(|cause| self.broken(cause))?.into_parts();
        if !head.status.is_success() {
            let body = body.collect().await.map_err(|cause| self.broken(cause))?;
            return Err(Error::Api(ApiError::parse(head.status.as_u16(), &body.to_bytes())));
        }
        let bytes = StreamReader::new(body.into_data_stream().map_err(io::Error::other));
        Ok(FramedRead::new(bytes, LinesCodec::new()).boxed())
    }

    /// Takes in one event. `rest` has those that follow.
    fn read(&mut self, line: &str, rest: Lines) -> Stage {
        let event = match Node::from_json(line.as_bytes()) {
            Ok(event) => event,
            Err(error) if error.is_eof() => return self.fail(self.broken(error), Stage::Connecting),
            // It would come again, and keep the other objects' changes from being seen.
            Err(error) => {
                self.unreported.push_back(Change::Unreadable(error.to_string()));
                return Stage::Watching(rest);
            }
        };
        let object = event["object"].clone();
        if event["type"].text() == "ERROR" {
            // Most often the server no longer has the changes since the version.
            let code = object["code"].as_i64().and_then(|code| code.try_into().ok()).unwrap_or(500);
            return self.fail(Error::Api(ApiError::parse(code, object.to_json().as_bytes())), Stage::Start);
        }
        self.failures = 0;
        if let Some(version) = object["metadata"]["resourceVersion"].as_str() {
            self.version = version.to_owned();
        }
        match event["type"].text() {
            "ADDED" | "MODIFIED" => self.unreported.push_back(Change::Applied(object)),
            "DELETED" => self.unreported.push_back(Change::Deleted(object)),
            _ => {}
        }
        Stage::Watching(rest)
    }

    fn fail(&mut self, error: Error, next: Stage) -> Stage {
        self.unreported.push_back(Change::Failed(error));
        self.pause = RETRY.1.min(RETRY.0 * (1 << self.failures.min(8)));
        self.failures += 1;
        next
    }

    fn broken(&self, cause: impl std::fmt::Display) -> Error {
        Diagnostic::error(format!("the watch on {} has failed: {cause}", self.cluster.server())).into()
    }
}
