//! Watches a collection with `kube`'s watcher, over this crate's transport.

use std::time::Duration;

use futures::{Stream, StreamExt, future};
use http::{Request, Response};
use kube::api::{Api, ApiResource, DynamicObject, GroupVersionKind};
use kube::client::Body;
use kube::runtime::watcher::{Config, Error, Event};
use kube::runtime::{WatchStreamExt, watcher};
use pkg_document::Node;

use super::{Address, Call, Cluster, Query};

const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
/// The watcher's list gets this answer without a request. A watch from version 0 begins with the objects that exist, so
/// a real list would only repeat them.
const EMPTY_LIST: &[u8] = br#"{"metadata": {"resourceVersion": "0"}, "items": []}"#;
/// The watcher itself reconnects at once when a server closes a watch without an error.
const RECONNECT_PAUSE: Duration = Duration::from_millis(500);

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
    /// Reports the objects that exist, and then their changes. The stream ends only if the watch is not allowed.
    ///
    /// The watch is renewed every `seconds`, which also bounds how long a dead connection goes unnoticed.
    pub(crate) fn watch(
        &self,
        address: &Address,
        query: Query<'_>,
        seconds: u32,
    ) -> impl Stream<Item = WatchEvent> + use<> {
        let accept = if query.metadata_only { METADATA_ONLY } else { "application/json" };
        let (cluster, path, mut pause) = (self.clone(), address.path.clone(), Duration::ZERO);
        let send = move |request: Request<Body>| {
            let watch = request.uri().query().filter(|query| query.contains("watch=true")).map(|query| {
                let call = Call::get(format!("{path}?{}", query.trim_start_matches('&'))).accept(accept);
                (cluster.clone(), call, std::mem::replace(&mut pause, pkg_net::jitter(RECONNECT_PAUSE)))
            });
            async move {
                let Some((cluster, call, pause)) = watch else { return Ok(Response::new(EMPTY_LIST.to_vec().into())) };
                tokio::time::sleep(pause).await;
                cluster.send(&call, None).await
            }
        };
        // `send` supplies the path, so the resource is a placeholder.
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("", "v1", "Object"));
        let api = Api::<DynamicObject>::all_with(kube::Client::new(tower::service_fn(send), ""), &resource);
        let node = |object| Node::from(serde_json::json!(object));
        watcher(api, Config::default().labels(query.labels).timeout(seconds))
            .default_backoff()
            .take_while(|event| future::ready(!event.as_ref().is_err_and(is_forbidden)))
            .filter_map(move |event| {
                future::ready(match event {
                    Ok(Event::Apply(object) | Event::InitApply(object)) => Some(WatchEvent::Applied(node(object))),
                    Ok(Event::Delete(object)) => Some(WatchEvent::Deleted(node(object))),
                    Ok(Event::Init | Event::InitDone) => None,
                    Err(error) => {
                        let is_unreachable = matches!(error, Error::WatchStartFailed(kube::Error::Service(_)));
                        Some(WatchEvent::Interrupted { is_unreachable })
                    }
                })
            })
            .chain(futures::stream::iter([WatchEvent::Interrupted { is_unreachable: false }]))
    }
}

fn is_forbidden(error: &Error) -> bool {
    matches!(error, Error::WatchStartFailed(kube::Error::Api(status)) if matches!(status.code, 403 | 405))
}
