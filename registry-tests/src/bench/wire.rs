//! The cheapest client for the API server: requests that are bytes beforehand, over blocking connections.
//!
//! It shares the cores with the server, and is often built without optimisation. An HTTP library would then raise the
//! floor, and so flatter what is compared with it.

use std::collections::HashSet;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use pkg_registry_tests::{Namespace, Result};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::Value;

use crate::ensure;

/// For one answer, and for all of a collection to get ready.
const SILENCE: Duration = Duration::from_secs(120);
const PATIENCE: Duration = Duration::from_secs(1800);

pub(crate) struct Wire {
    address: SocketAddr,
    token: String,
    tls: Arc<ClientConfig>,
}

struct Connection(BufReader<StreamOwned<ClientConnection, TcpStream>>);

impl Wire {
    /// As the namespace's user.
    pub(crate) fn new(namespace: &Namespace) -> Result<Self> {
        let config: Value = serde_json::from_slice(&fs::read(namespace.kubeconfig())?)?;
        let text = |pointer: &str| config.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(&fs::read(text("/clusters/0/cluster/certificate-authority"))?)?)?;
        let provider = CryptoProvider::get_default().ok_or("the sandbox has not set TLS up")?;
        let tls = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        Ok(Self {
            address: text("/clusters/0/cluster/server").trim_start_matches("https://").parse()?,
            token: text("/users/0/user/token").to_owned(),
            tls: Arc::new(tls.with_root_certificates(roots).with_no_client_auth()),
        })
    }

    /// A server-side apply.
    pub(crate) fn apply(&self, path: &str, object: &Value, dry_run: bool) -> String {
        let query = if dry_run { "&dryRun=All" } else { "" };
        let rest = format!("Content-Type: application/apply-patch+yaml\r\n{}", with_length(&object.to_string()));
        self.request("PATCH", &format!("{path}?fieldManager=bench{query}"), &rest)
    }

    pub(crate) fn delete(&self, path: &str) -> String {
        self.request("DELETE", path, "\r\n")
    }

    fn request(&self, method: &str, path: &str, rest: &str) -> String {
        format!("{method} {path} HTTP/1.1\r\nHost: {}\r\nAuthorization: Bearer {}\r\n{rest}", self.address, self.token)
    }

    /// Sends requests that must all succeed. Returns how long that took once connected, and the answers.
    pub(crate) fn send_all(&self, requests: &[String], concurrency: usize) -> Result<(Duration, String)> {
        let connections = (0..concurrency.min(requests.len())).map(|_| self.connect()).collect::<Result<Vec<_>>>()?;
        let next = AtomicUsize::new(0);
        let work = |mut connection: Connection| -> Result<Vec<u8>> {
            let mut answers = Vec::new();
            while let Some(request) = requests.get(next.fetch_add(1, Ordering::Relaxed)) {
                let length = connection.ask(request)?;
                connection.read_body(length, &mut answers)?;
            }
            Ok(answers)
        };
        let (work, start) = (&work, Instant::now());
        let answers = std::thread::scope(|scope| {
            let threads: Vec<_> = connections.into_iter().map(|it| scope.spawn(move || work(it))).collect();
            threads.into_iter().map(|thread| thread.join().expect("a sender panicked")).collect::<Result<Vec<_>>>()
        })?;
        let time = start.elapsed();
        Ok((time, String::from_utf8(answers.concat())?))
    }

    /// Watches a collection until `count` of its objects have the condition. `check` may end the wait now and then.
    pub(crate) fn await_condition(
        &self,
        collection: &str,
        condition: &str,
        count: usize,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        let watch = self.request("GET", &format!("{collection}?watch=true&timeoutSeconds=30"), "\r\n");
        let (start, mut ready) = (Instant::now(), HashSet::new());
        while ready.len() < count {
            check()?;
            ensure(start.elapsed() < PATIENCE, || format!("only {} of {count} became {condition}", ready.len()))?;
            let (mut connection, mut pending) = (self.connect()?, Vec::new());
            connection.ask(&watch)?;
            while ready.len() < count && connection.read_chunk(&mut pending)? {
                if pending.ends_with(b"\n") {
                    note_events(&pending, condition, &mut ready)?;
                    pending.clear();
                }
            }
        }
        Ok(())
    }

    fn connect(&self) -> Result<Connection> {
        let mut socket = TcpStream::connect(self.address)?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(SILENCE))?;
        let mut tls = ClientConnection::new(self.tls.clone(), ServerName::from(self.address.ip()))?;
        while tls.is_handshaking() {
            tls.complete_io(&mut socket)?;
        }
        Ok(Connection(BufReader::new(StreamOwned::new(tls, socket))))
    }
}

fn with_length(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

/// Keeps `ready` to the UIDs of the objects whose condition is true.
fn note_events(events: &[u8], condition: &str, ready: &mut HashSet<String>) -> Result<()> {
    for event in serde_json::Deserializer::from_slice(events).into_iter::<Value>() {
        let event = event?;
        let (uid, status) = (event["object"]["metadata"]["uid"].to_string(), &event["object"]["status"]);
        let mut conditions = status["conditions"].as_array().into_iter().flatten();
        if conditions.any(|it| it["type"] == condition && it["status"] == "True") {
            ready.insert(uid);
        } else {
            ready.remove(&uid);
        }
    }
    Ok(())
}

impl Connection {
    /// Reads the head of an answer, which must be a success. Returns the body's length, unless it comes in chunks.
    fn ask(&mut self, request: &str) -> Result<Option<u64>> {
        self.0.get_mut().write_all(request.as_bytes())?;
        self.0.get_mut().flush()?;
        let (status, mut length) = (self.read_line()?, None);
        loop {
            let header = self.read_line()?;
            if header == "\r\n" {
                break;
            } else if let Some(value) = header.strip_prefix("Content-Length: ") {
                length = Some(value.trim_end().parse::<u64>()?);
            }
        }
        if status.starts_with("HTTP/1.1 2") {
            return Ok(length);
        }
        let (asked, mut body) = (request.lines().next().unwrap_or_default(), Vec::new());
        self.read_body(length, &mut body)?;
        Err(format!("{asked} was answered {status}{}", String::from_utf8_lossy(&body)).into())
    }

    fn read_body(&mut self, length: Option<u64>, into: &mut Vec<u8>) -> Result<()> {
        match length {
            Some(length) => self.read_bytes(length, into)?,
            None => while self.read_chunk(into)? {},
        }
        Ok(())
    }

    /// Returns whether more may follow.
    fn read_chunk(&mut self, into: &mut Vec<u8>) -> Result<bool> {
        let length = u64::from_str_radix(self.read_line()?.trim_end(), 16)?;
        self.read_bytes(length, into)?;
        self.read_line()?;
        Ok(length > 0)
    }

    fn read_bytes(&mut self, length: u64, into: &mut Vec<u8>) -> Result<()> {
        let read = (&mut self.0).take(length).read_to_end(into)?;
        ensure(read as u64 == length, || "the API server hung up".into())
    }

    fn read_line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure(self.0.read_line(&mut line)? > 0, || "the API server hung up".into())?;
        Ok(line)
    }
}
