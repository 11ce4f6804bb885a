//! The page's files, which are compiled in as they are. They hold no data, so anyone may fetch them.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($media_type:literal: $($name:literal),+;)+) => {
        [$($((concat!("/", $name), $media_type, include_str!(concat!("../page/", $name)))),+),+]
    };
}

pub(crate) fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let files = files! {
        "text/html; charset=utf-8": "index.html";
        "text/css; charset=utf-8": "base.css", "views.css";
        "image/svg+xml": "icon.svg";
        "text/javascript; charset=utf-8": "api.js", "change.js", "diff.js", "dom.js", "explanation.js", "feed.js",
            "fields.js", "freshness.js", "keys.js", "lines.js", "list.js", "main.js", "parts.js", "release.js", "route.js",
            "run.js", "sources.js", "stacks.js";
    };
    files.into_iter().fold(Router::new(), |router, (path, media_type, text)| {
        let path = path.strip_suffix("index.html").unwrap_or(path);
        router.route(path, get(move || async move { ([(CONTENT_TYPE, media_type)], text) }))
    })
}
