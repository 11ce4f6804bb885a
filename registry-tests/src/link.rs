//! A slow link to the API server. It delays bytes without reading them, so TLS and HTTP/2 work as they do elsewhere.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::{Result, Task, wait};

pub struct Link {
    kubeconfig: PathBuf,
    counts: Arc<Counts>,
    _accepting: Task,
}

#[derive(Default)]
struct Counts {
    opened: AtomicUsize,
    /// How many of the first connections carry nothing any more.
    frozen: AtomicUsize,
}

impl Link {
    /// Writes a copy of the kubeconfig that leads through the link, and not straight to `server`, which is `HOST:PORT`.
    pub(crate) fn open(server: &str, kubeconfig: &Path, round_trip: Duration) -> Result<Self> {
        let listener = wait(TcpListener::bind("127.0.0.1:0"))?;
        let address = listener.local_addr()?;
        let copy = kubeconfig.with_added_extension(address.port().to_string());
        std::fs::write(&copy, std::fs::read_to_string(kubeconfig)?.replace(server, &address.to_string()))?;
        let (counts, server) = (Arc::new(Counts::default()), server.to_owned());
        let shared = counts.clone();
        let accepting = Task::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = listener.accept().await {
                connections.spawn(carry(client, server.clone(), round_trip, shared.clone()));
            }
        });
        Ok(Self { kubeconfig: copy, counts, _accepting: accepting })
    }

    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// How many connections have been opened.
    pub fn connections(&self) -> usize {
        self.counts.opened.load(Ordering::Relaxed)
    }

    /// Has the open connections lose all that is sent, as when a load balancer forgets them. New ones work.
    pub fn freeze(&self) {
        self.counts.frozen.store(self.connections(), Ordering::Relaxed);
    }
}

async fn carry(client: TcpStream, server: String, round_trip: Duration, counts: Arc<Counts>) -> Result<()> {
    let number = counts.opened.fetch_add(1, Ordering::Relaxed);
    let is_frozen = || number < counts.frozen.load(Ordering::Relaxed);
    // TCP's own handshake takes a round trip.
    sleep(round_trip).await;
    let server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
    let delay = round_trip / 2;
    tokio::join!(pass(from_client, to_server, delay, is_frozen), pass(from_server, to_client, delay, is_frozen));
    Ok(())
}

async fn pass(mut from: OwnedReadHalf, mut to: OwnedWriteHalf, delay: Duration, is_frozen: impl Fn() -> bool) {
    let (sender, mut on_the_wire) = mpsc::unbounded_channel();
    let read = async move {
        let mut bytes = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut bytes).await {
            _ = sender.send((Instant::now() + delay, bytes[..length].to_vec()));
        }
    };
    let write = async move {
        while let Some((due, bytes)) = on_the_wire.recv().await {
            sleep_until(due).await;
            if !is_frozen() && to.write_all(&bytes).await.is_err() {
                break;
            }
        }
    };
    tokio::join!(read, write);
}
