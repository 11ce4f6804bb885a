//! Reads the answer to a watch, which is one event to a line.

use std::collections::VecDeque;

use http_body_util::BodyExt;
use kube::client::Body;
use pkg_document::Node;

pub(crate) struct WatchEvents {
    body: Body,
    lines: VecDeque<Vec<u8>>,
    partial: Vec<u8>,
}

impl WatchEvents {
    pub(crate) fn new(body: Body) -> Self {
        Self { body, lines: VecDeque::new(), partial: Vec::new() }
    }

    /// `None` once the stream ends or reports an error.
    pub(crate) async fn next(&mut self) -> Option<Node> {
        while self.lines.is_empty() {
            let Ok(data) = self.body.frame().await?.ok()?.into_data() else { continue };
            for piece in data.split_inclusive(|&byte| byte == b'\n') {
                self.partial.extend_from_slice(piece);
                self.lines.extend(piece.ends_with(b"\n").then(|| std::mem::take(&mut self.partial)));
            }
        }
        Node::from_json(&self.lines.pop_front()?).ok().filter(|event| event["type"].text() != "ERROR")
    }
}
