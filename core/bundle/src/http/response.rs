//! A server's answer, and what can be told of a refusal.

use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use pkg_document::{Diagnostic, ErrorKind};
use reqwest::header::{AUTHORIZATION, AsHeaderName, HeaderMap, LINK, RETRY_AFTER, WARNING};
use reqwest::{StatusCode, Url};

use super::Request;
use super::parse::{MAX_REASON_LENGTH, MAX_REASONS, next_link, reasons_in, warning_text};
use crate::Result;

#[derive(Clone)]
pub(crate) struct Response {
    pub(crate) status: StatusCode,
    /// After redirects.
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// The URL and the status as they came, for messages.
    summary: String,
    /// What the server gave as its reasons, if it refused.
    reasons: Vec<String>,
    /// A better error than the status gives, from a caller that knows which login was used.
    pub(crate) explanation: Option<Diagnostic>,
}

impl Response {
    /// `sent` is the chain of requests that led to the answer, and `last` is its end.
    pub(super) fn new(sent: &[Request], last: &Request, response: &reqwest::Response, body: Bytes) -> Self {
        let (status, url, headers) = (response.status(), response.url().clone(), response.headers().clone());
        // A server may quote a secret path in any form.
        let mut reasons = if status.is_success() || last.has_secret_path { Vec::new() } else { reasons_in(&body) };
        for reason in &mut reasons {
            // A server may quote what it was sent.
            let hidden = sent.iter().flat_map(secrets_of).fold(reason.clone(), |text, it| text.replace(&it, "***"));
            *reason = hidden.replace(char::is_control, " ").chars().take(MAX_REASON_LENGTH).collect();
        }
        let summary = format!("{} answered {status}", last.shown());
        Self { status, url, headers, body, summary, reasons, explanation: None }
    }

    pub(crate) fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(crate) fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.refusal()) }
    }

    /// The status, with the reasons that the server gives in the body.
    pub(crate) fn refusal(&self) -> Diagnostic {
        self.explanation.clone().unwrap_or_else(|| self.with_reasons(Diagnostic::error(self.summary())))
    }

    /// Adds the status and the reasons to an error that says what they mean.
    pub(crate) fn as_cause_of(&self, error: Diagnostic) -> Diagnostic {
        self.with_reasons(error.note(self.summary()))
    }

    pub(crate) fn reasons(&self) -> &[String] {
        &self.reasons
    }

    pub(super) fn summary(&self) -> String {
        self.summary.clone()
    }

    fn with_reasons(&self, error: Diagnostic) -> Diagnostic {
        let is_denied = matches!(self.status.as_u16(), 401 | 403);
        self.reasons.iter().fold(if is_denied { error.of_kind(ErrorKind::Denied) } else { error }, Diagnostic::note)
    }

    /// The texts of the `Warning` headers.
    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let headers = self.headers.get_all(WARNING).iter().filter_map(|header| header.to_str().ok());
        headers.filter_map(warning_text).take(MAX_REASONS)
    }

    /// `Retry-After` holds seconds or a date.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        let text = self.header(RETRY_AFTER)?.trim();
        let until =
            || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        text.parse().ok().map(Duration::from_secs).or_else(until)
    }

    /// The next page, by the `Link` header.
    pub(crate) fn next_page(&self) -> Option<Url> {
        let headers = self.headers.get_all(LINK).iter().filter_map(|header| header.to_str().ok());
        self.url.join(next_link(headers)?).ok()
    }
}

/// The login and the query's values, in each form in which they may come back.
fn secrets_of(request: &Request) -> Vec<String> {
    /// Shorter texts would match ordinary words.
    const SHORTEST: usize = 4;
    const PUBLIC: [&str; 7] = ["digest", "scope", "service", "last", "n", "grant_type", "client_id"];
    let mut secrets = vec![request.url.username().to_owned(), request.url.password().unwrap_or_default().to_owned()];
    if let Some((_, token)) = request.headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' ')) {
        let pair = STANDARD.decode(token).ok().and_then(|pair| String::from_utf8(pair).ok()).unwrap_or_default();
        secrets.extend([token, pair.split_once(':').unwrap_or_default().1].map(str::to_owned));
    }
    let form = request.body.as_deref().filter(|_| request.has_secret_body).and_then(|body| str::from_utf8(body).ok());
    let pairs = [request.url.query(), form].into_iter().flatten().flat_map(|query| query.split('&'));
    for (_, value) in pairs.filter_map(|pair| pair.split_once('=')).filter(|(name, _)| !PUBLIC.contains(name)) {
        secrets.extend([value.to_owned(), percent_encoding::percent_decode_str(value).decode_utf8_lossy().into()]);
    }
    secrets.retain(|secret| secret.len() >= SHORTEST);
    secrets
}
