//! Reads the API server's audit log.
//!
//! A request is logged when it arrives, before it is served. So a command that has ended is all in the log,
//! but the log has no status codes, and no name for an object that is created by `POST`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use serde_json::Value;

/// The requests from the moment at which this was made.
pub struct Audit {
    log: PathBuf,
    start: u64,
    user: Option<String>,
}

/// What does not apply to a request is empty.
#[derive(Clone, Debug)]
pub struct AuditEntry {
    pub user: String,
    pub user_agent: String,
    /// `get`, `list`, `watch`, `create`, `update`, `patch`, `delete` or `deletecollection`.
    pub verb: String,
    pub uri: String,
    pub namespace: String,
    pub resource: String,
    pub name: String,
}

impl AuditEntry {
    /// A dry run is not a write.
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch") && !self.uri.contains("dryRun=")
    }
}

impl Audit {
    pub(crate) fn from_now(log: PathBuf, user: Option<String>) -> Self {
        Self { start: log.metadata().map_or(0, |file| file.len()), log, user }
    }

    pub fn requests(&self) -> Vec<AuditEntry> {
        let mut text = Vec::new();
        let read = File::open(&self.log)
            .and_then(|mut file| file.seek(SeekFrom::Start(self.start)).and_then(|_| file.read_to_end(&mut text)));
        read.expect("cannot read the audit log");
        // Another client's line may be half written at either end.
        let events = text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        events.map(entry).filter(|entry| self.user.as_ref().is_none_or(|user| *user == entry.user)).collect()
    }

    pub fn writes(&self) -> Vec<AuditEntry> {
        self.requests().into_iter().filter(AuditEntry::is_write).collect()
    }
}

fn entry(event: Value) -> AuditEntry {
    let text = |pointer| event.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    AuditEntry {
        user: text("/user/username"),
        user_agent: text("/userAgent"),
        verb: text("/verb"),
        uri: text("/requestURI"),
        namespace: text("/objectRef/namespace"),
        resource: text("/objectRef/resource"),
        name: text("/objectRef/name"),
    }
}
