//! The routes. They are for the page alone, and may change with it.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use axum::{Json, Router};
use pkg_core::{ExplainOptions, Explanation, Inputs};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::board::{Entry, Key, Known};
use crate::http_error::HttpError;
use crate::runs::{self, Action};
use crate::schedule::Task;
use crate::{App, access, assets};

type Shared = State<Arc<App>>;
type Answer<T = Value> = Result<Json<T>, HttpError>;

pub(crate) fn router(app: &Arc<App>) -> Router {
    let mut data = Router::new()
        .route("/api/about", get(about))
        .route("/api/releases", get(releases))
        .route("/api/releases/{namespace}/{name}", get(release))
        .route("/api/releases/{namespace}/{name}/fields", get(fields))
        .route("/api/sources", post(allow_source));
    if let Some(options) = app.options.changes.clone() {
        let plan = async move |State(app): Shared, Path(key): Path<Key>, Json(action): Json<Action>| {
            require_listed(&app, &key, matches!(action, Action::Rollback { .. }))?;
            Answer::Ok(Json(runs::propose(&app, key, action, &options).await?))
        };
        data = data
            .route("/api/releases/{namespace}/{name}/plans", post(plan))
            .route("/api/releases/{namespace}/{name}/stop", post(stop))
            .route("/api/plans/{id}", post(confirm).delete(decline));
    }
    data.route_layer(from_fn_with_state(app.clone(), access::require_session))
        .route("/api/session", post(session))
        .merge(assets::router())
        .layer(from_fn_with_state(app.clone(), access::guard))
        .with_state(app.clone())
}

async fn session(State(app): Shared, headers: HeaderMap) -> Answer {
    let session = app.access.exchange(&headers).ok_or_else(|| {
        let hint = "a link works once; start `pkg ui` again for a new one";
        HttpError::new(StatusCode::UNAUTHORIZED, "the link has been used, or is not this server's", hint)
    })?;
    Ok(Json(json!({"session": session})))
}

async fn about(State(app): Shared) -> Answer {
    let namespace = if app.options.all_namespaces { None } else { Some(app.pkg.namespace().await) };
    let server = app.pkg.server().await?;
    Ok(Json(json!({"server": server, "namespace": namespace, "allowChanges": app.options.changes.is_some()})))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Poll {
    /// The version of the last answer.
    since: u64,
    /// `NAMESPACE/NAME` of each row on the screen, with spaces between them.
    shown: String,
    /// Whether the page shows old data, and so wants its answer soon.
    stale: bool,
}

impl Poll {
    fn known(&self) -> Known {
        Known { version: self.since, is_stale: self.stale }
    }
}

async fn releases(State(app): Shared, Query(poll): Query<Poll>) -> Json<Value> {
    let key = |(namespace, name): (&str, &str)| Key { namespace: namespace.to_owned(), name: name.to_owned() };
    let shown: Vec<Key> = poll.shown.split(' ').filter_map(|word| word.split_once('/')).map(key).collect();
    Json(app.board.rows(poll.known(), &shown).await)
}

async fn release(State(app): Shared, Path(key): Path<Key>, Query(poll): Query<Poll>) -> Json<Value> {
    Json(app.board.release(poll.known(), &key).await)
}

#[derive(Deserialize)]
struct Object {
    /// As `pkg explain` takes it.
    object: String,
}

async fn fields(State(app): Shared, Path(key): Path<Key>, Query(query): Query<Object>) -> Answer<Explanation> {
    require_listed(&app, &key, true)?;
    let (pkg, inputs, options) =
        (app.sources.limit(app.pkg_for(&key, drop).await?), Inputs::default(), ExplainOptions::default());
    // `explain` takes the name of a release that it cannot load for a package's.
    pkg.masked_notes(&key.name).await?;
    Ok(Json(pkg.explain(&key.name, &query.object, None, &inputs, &options).await?))
}

#[derive(Deserialize)]
struct Source {
    /// As a release's `unasked` gives it.
    source: String,
}

async fn allow_source(State(app): Shared, Json(Source { source }): Json<Source>) -> Json<Value> {
    app.sources.allow(&source);
    let names_it = |entry: &Entry| entry.release.unasked.as_ref() == Some(&source);
    let keys =
        Vec::from_iter(app.board.state().entries.iter().filter(|(_, it)| names_it(it)).map(|(key, _)| key.clone()));
    for key in keys {
        app.board.update(&key, |entry| {
            entry.release.unasked = None;
            entry.schedule.outdate(Task::Diff);
        });
    }
    Json(json!({}))
}

/// Keeps requests within the view's namespaces, and keeps a name from being taken for a package or a path.
fn require_listed(app: &App, key: &Key, installed: bool) -> Result<(), HttpError> {
    match app.board.state().entries.get(key) {
        Some(entry) if !installed || entry.release.listing.latest.is_some() => Ok(()),
        _ => {
            Err(HttpError::new(StatusCode::NOT_FOUND, "this view has no such release", "`pkg ui -A` shows all of them"))
        }
    }
}

async fn confirm(State(app): Shared, Path(id): Path<String>) -> Answer {
    if !app.runs.answer(&id, true) {
        return Err(HttpError::new(
            StatusCode::GONE,
            "the plan is no longer waiting",
            "make a new plan, and review it",
        ));
    }
    Ok(Json(json!({})))
}

async fn decline(State(app): Shared, Path(id): Path<String>) -> Json<Value> {
    app.runs.answer(&id, false);
    Json(json!({}))
}

async fn stop(State(app): Shared, Path(key): Path<Key>) -> Answer {
    require_listed(&app, &key, false)?;
    runs::stop(&app, &key).await?;
    Ok(Json(json!({})))
}
