//! An HTTP server on a free loopback port.

use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use reqwest::Body;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;

use crate::{Result, Task, wait};

/// Dropping it closes its connections too.
pub(crate) struct Server {
    pub(crate) port: u16,
    hang_up: mpsc::UnboundedSender<()>,
    _task: Task,
}

impl Server {
    /// When `handler` fails, the connection is closed without an answer.
    pub(crate) fn start<H, F>(tls: Option<TlsAcceptor>, handler: H) -> Result<Self>
    where
        H: Fn(Request<Incoming>) -> F + Clone + Send + 'static,
        F: Future<Output = Result<Response<Body>>> + Send + 'static,
    {
        let listener = wait(TcpListener::bind("127.0.0.1:0"))?;
        let (port, (hang_up, mut orders)) = (listener.local_addr()?.port(), mpsc::unbounded_channel());
        let task = Task::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let stream = tokio::select! {
                    biased;
                    _ = orders.recv() => {
                        connections.abort_all();
                        continue;
                    }
                    Some(_) = connections.join_next() => continue,
                    Ok((stream, _)) = listener.accept() => stream,
                };
                let (tls, service) = (tls.clone(), service_fn(handler.clone()));
                connections.spawn(async move {
                    stream.set_nodelay(true)?;
                    match tls {
                        Some(tls) => {
                            http1::Builder::new()
                                .serve_connection(TokioIo::new(tls.accept(stream).await?), service)
                                .await?
                        }
                        None => http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?,
                    }
                    Result::Ok(())
                });
            }
        });
        Ok(Self { port, hang_up, _task: task })
    }

    pub(crate) fn hang_up(&self) {
        let _ = self.hang_up.send(());
    }
}
