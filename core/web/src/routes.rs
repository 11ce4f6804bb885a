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

use crate::board::Key;
use crate::http_error::HttpError;
use crate::runs::{self, Action};
use crate::{App, access, assets};

type Shared = State<Arc<App>>;
type Answer<T = Value> = Result<Json<T>, HttpError>;

pub(crate) fn router(app: &Arc<App>) -> Router {
    let mut data = Router::new()
        .route("/api/about", get(about))
        .route("/api/releases", get(releases))
        .route("/api/releases/{namespace}/{name}", get(release))
        .route("/api/releases/{namespace}/{name}/fields", get(fields));
    if let Some(options) = app.options.changes.clone() {
        let plan = async move |State(app): Shared, Path(key): Path<Key>, Json(action): Json<Action>| {
            require_listed(&app, &key, matches!(action, Action::Rollback { .. }))?;
            Answer::Ok(Json(runs::propose(&app, key, action, options.clone()).await?))
        };
        data = data
            .route("/api/releases/{namespace}/{name}/plans", post(plan))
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
}

async fn releases(State(app): Shared, Query(poll): Query<Poll>) -> Json<Value> {
    let key = |(namespace, name): (&str, &str)| Key { namespace: namespace.to_owned(), name: name.to_owned() };
    let shown: Vec<Key> = poll.shown.split(' ').filter_map(|word| word.split_once('/')).map(key).collect();
    Json(app.board.rows(poll.since, &shown).await)
}

async fn release(State(app): Shared, Path(key): Path<Key>, Query(poll): Query<Poll>) -> Json<Value> {
    Json(app.board.release(poll.since, &key).await)
}

#[derive(Deserialize)]
struct Object {
    /// As `pkg explain` takes it.
    object: String,
}

async fn fields(State(app): Shared, Path(key): Path<Key>, Query(query): Query<Object>) -> Answer<Explanation> {
    require_listed(&app, &key, true)?;
    let pkg = app.pkg_for(&key, drop).await?;
    Ok(Json(pkg.explain(&key.name, &query.object, None, &Inputs::default(), &ExplainOptions::default()).await?))
}

/// Keeps requests within the view's namespaces, and keeps a name from being taken for a package or a path.
fn require_listed(app: &App, key: &Key, installed: bool) -> Result<(), HttpError> {
    match app.board.state().entries.get(key) {
        Some(entry) if !installed || entry.release.latest.is_some() => Ok(()),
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
