//! An admission webhook on loopback, whose answers a test gives.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use reqwest::Body;
use serde_json::{Value, json};

use crate::Result;
use crate::process::Scratch;
use crate::serve::Server;
use crate::tls::Certificates;

type Answer = Arc<dyn Fn(&Value) -> Value + Send + Sync>;

pub struct Webhook {
    server: Server,
    authority: String,
}

impl Webhook {
    /// `answer` gets the object under review, and gives the review's `response` without its `uid`.
    pub fn start(answer: impl Fn(&Value) -> Value + Send + Sync + 'static) -> Result<Self> {
        let answer: Answer = Arc::new(answer);
        let certificates = Certificates::create(&Scratch::new()?)?;
        let server = Server::start(Some(certificates.acceptor()?), move |request| review(answer.clone(), request))?;
        Ok(Self { server, authority: certificates.authority })
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.server.port)
    }

    /// Who signed its certificate, in PEM.
    pub fn authority(&self) -> &str {
        &self.authority
    }
}

async fn review(answer: Answer, request: Request<Incoming>) -> Result<Response<Body>> {
    let body = request.into_body().collect().await?.to_bytes();
    let asked: Value = serde_json::from_slice(&body)?;
    let mut response = answer(&asked["request"]["object"]);
    response["uid"] = asked["request"]["uid"].clone();
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
    Ok(Response::builder().header("content-type", "application/json").body(Body::from(review.to_string()))?)
}
