//! No request waits in silence, or for ever.

use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use pkg_registry_tests::Fault;
use serde_json::json;

use super::{Front, configure, desk};
use crate::desk::{Desk, config_map};

#[test]
fn retries_are_announced_and_end_with_the_runs_timeout() {
    let desk = desk();
    let front = Front::deciding(&desk, |_| Fault::Answer(503, Vec::new(), br#"{"message": "etcd is down"}"#.into()));
    configure(&desk, json!({"server": front.url()}), json!({}));
    desk.package("app", "1.0.0", &[&config_map("settings", json!({}))]);
    let said = desk.fails("pkg install ./app --timeout 1s");
    said.has(&["waiting for the cluster", "at most 12 s", "503 Service Unavailable: etcd is down"]);
}

/// A server that starts each answer with `head`, and then sends `drip` again and again.
fn endless(head: &'static str, drip: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        _ = stream.read(&mut [0; 4096]);
        _ = stream.write_all(head.as_bytes());
        for _ in 0..600 {
            std::thread::sleep(Duration::from_millis(100));
            _ = stream.write_all(drip.as_bytes());
        }
    });
    format!("http://{address}")
}

#[test]
fn a_server_that_is_silent_or_drips_bytes_meets_the_deadline() {
    let desk = Desk::offline();
    let silent = desk.fails(&format!("pkg list --server {} --request-timeout 6s", endless("", "")));
    silent.has(&["waiting for the cluster", "no answer yet", "no answer in 6 s"]);
    let dripping = endless("HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n", " ");
    desk.fails(&format!("pkg history app --server {dripping} --request-timeout 3")).has(&["cannot reach the cluster"]);
}
