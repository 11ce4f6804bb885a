//! A small JSON client for the API server. Objects are addressed by path, such as `/api/v1/namespaces/a/pods/b`.

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{PATIENCE, Result, wait};

#[derive(Clone)]
pub struct Api {
    pub(crate) http: reqwest::Client,
    pub(crate) url: String,
    pub(crate) token: String,
}

impl Api {
    /// The object, or nothing if it does not exist.
    #[track_caller]
    pub fn get(&self, path: &str) -> Option<Value> {
        match self.request("GET", path, "", &Value::Null) {
            (404, _) => None,
            answer => Some(success(path, answer)),
        }
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        success(path, self.request("GET", path, "", &Value::Null))["items"].as_array().cloned().unwrap_or_default()
    }

    /// `path` is the collection's.
    #[track_caller]
    pub fn create(&self, path: &str, object: Value) -> Value {
        success(path, self.request("POST", path, "application/json", &object))
    }

    /// A forced server-side apply.
    #[track_caller]
    pub fn apply(&self, path: &str, manager: &str, object: Value) -> Value {
        let path = format!("{path}?force=true&fieldManager={manager}");
        success(&path, self.request("PATCH", &path, "application/apply-patch+yaml", &object))
    }

    /// A JSON 6902 patch if `patch` is a list, otherwise a merge patch.
    #[track_caller]
    pub fn patch(&self, path: &str, patch: Value) -> Value {
        let media_type = if patch.is_array() { "application/json-patch+json" } else { "application/merge-patch+json" };
        success(path, self.request("PATCH", path, media_type, &patch))
    }

    /// Returns whether the object existed.
    #[track_caller]
    pub fn delete(&self, path: &str) -> bool {
        match self.request("DELETE", path, "application/json", &json!({"propagationPolicy": "Background"})) {
            (404, _) => false,
            answer => !success(path, answer).is_null(),
        }
    }

    /// Any request, and its status and body. A body that is not JSON, such as a log, comes as a string.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, media_type: &str, body: &Value) -> (u16, Value) {
        let request = self.build(method.parse().expect("not a method"), path, media_type, body);
        match wait(send(request)) {
            Ok(answer) => answer,
            Err(error) => panic!("{method} {path}: {error:?}"),
        }
    }

    /// The body, if the server is up and answers 200.
    pub(crate) fn probe(&self, path: &str) -> Option<Value> {
        wait(send(self.build(Method::GET, path, "", &Value::Null)))
            .ok()
            .filter(|(status, _)| *status == 200)
            .map(|(_, body)| body)
    }

    pub(crate) fn build(&self, method: Method, path: &str, media_type: &str, body: &Value) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        if body.is_null() { request } else { request.header("content-type", media_type).body(body.to_string()) }
    }

    pub(crate) fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }
}

pub(crate) async fn send(request: RequestBuilder) -> Result<(u16, Value)> {
    let response = request.timeout(PATIENCE).send().await?;
    let (status, text) = (response.status().as_u16(), response.text().await?);
    Ok((status, serde_json::from_str(&text).unwrap_or(Value::String(text))))
}

#[track_caller]
fn success(path: &str, (status, body): (u16, Value)) -> Value {
    assert!((200..300).contains(&status), "{path} answered {status}: {body}");
    body
}

/// A kubeconfig's text. JSON is YAML.
pub(crate) fn kubeconfig(cluster: Value, user: Value, namespace: &str) -> String {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "sandbox", "cluster": cluster}],
        "users": [{"name": "sandbox", "user": user}],
        "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}}],
        "current-context": "sandbox",
    });
    format!("{config:#}\n")
}
