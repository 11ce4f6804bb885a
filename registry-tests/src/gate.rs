//! The only way out for the API server: a `CONNECT` proxy that leads to loopback and nowhere else.
//!
//! The addresses of Pods and Services are invented, and webhooks may name any host. None of them is ever dialled.

use std::net::SocketAddr;
use std::path::Path;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpStream, UnixListener, UnixStream};

use crate::{RUNTIME, Result, Task};

pub(crate) fn start(socket: &Path) -> Result<Task> {
    let _context = RUNTIME.enter();
    let listener = UnixListener::bind(socket)?;
    Ok(Task::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(tunnel(stream));
        }
    }))
}

async fn tunnel(stream: UnixStream) -> Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > "\r\n".len() {}
    let target = head.split(' ').nth(1).and_then(|target| target.parse::<SocketAddr>().ok());
    let Some(target) = target.filter(|target| target.ip().is_loopback()) else {
        return Ok(stream
            .write_all(b"HTTP/1.1 403 The sandbox reaches loopback only\r\ncontent-length: 0\r\n\r\n")
            .await?);
    };
    let mut upstream = TcpStream::connect(target).await?;
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
    tokio::io::copy_bidirectional(&mut stream, &mut upstream).await?;
    Ok(())
}
