//! Health and metrics over HTTP.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::controller::Controller;
use crate::log::Entry;
use crate::{Result, failure};

pub(crate) async fn start(controller: Arc<Controller>) -> Result<JoinHandle<()>> {
    let address = controller.options.listen;
    let refused = |error| failure(format!("cannot listen on {address}: {error}"), Some("pass --listen"));
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    controller
        .log(Entry::info(format!("serving health and metrics at http://{}", listener.local_addr().map_err(refused)?)));
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics));
    Ok(tokio::spawn(async move { _ = axum::serve(listener, routes.with_state(controller)).await }))
}

/// One that stands by is ready too, or a rollout would never replace the leader.
async fn ready(State(controller): State<Arc<Controller>>) -> impl IntoResponse {
    match controller.is_ready.load(Ordering::Relaxed) && !controller.stop.is_cancelled() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "not ready\n"),
    }
}

async fn metrics(State(controller): State<Arc<Controller>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], controller.metrics.text())
}
