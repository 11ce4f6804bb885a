//! The web view behind `pkg ui`: a page of static files, and the JSON that it asks for.
//!
//! Open pages ask the [`board`] what is new and tell it what they show. The [`survey`] keeps the board current for as
//! long as they do, and each answer says how old it is. Nothing here asks `pkg-core` for an unmasked value.

mod access;
mod assets;
mod board;
mod clock;
mod controlled;
mod heartbeat;
mod hedge;
mod http_error;
mod look;
mod release;
mod routes;
mod runs;
mod schedule;
mod sources;
mod survey;
mod warnings;

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pkg_core::{Error, Event, Pkg, Report, RunOptions};
use tokio::net::TcpListener;

use access::Access;
use board::{Board, Key};
use runs::Runs;
use sources::Sources;

pub struct Options {
    /// It must be a loopback address.
    pub listen: SocketAddr,
    pub all_namespaces: bool,
    /// How to sync and roll back. Without it, there are no routes that change anything.
    pub changes: Option<RunOptions>,
}

pub struct Server {
    listener: TcpListener,
    url: String,
    app: Arc<App>,
    monitor: pkg_core::Monitor,
}

/// What the routes and the survey share.
struct App {
    pkg: Pkg,
    options: Options,
    access: Access,
    board: Board,
    runs: Runs,
    sources: Sources,
}

impl Server {
    /// Takes the port and reads the kubeconfig. It sends the cluster nothing.
    pub async fn bind(pkg: Pkg, options: Options) -> Result<Self, Error> {
        let listen = options.listen;
        if !listen.ip().is_loopback() {
            let hint = "the view acts with your credentials; from another machine, use `ssh -L` with the same port";
            return Err(error(format!("{} is not a loopback address", listen.ip()), hint));
        }
        let monitor = pkg.monitor(options.all_namespaces).await?;
        let sources = Sources::new(&pkg, options.all_namespaces)?;
        let cannot = |cause| error(format!("cannot listen on {listen}: {cause}"), "port 0 is any free port");
        let listener = TcpListener::bind(listen).await.map_err(cannot)?;
        let address = listener.local_addr().map_err(cannot)?;
        let (access, token) = Access::new(address);
        let app = Arc::new(App { pkg, options, access, board: Board::default(), runs: Runs::default(), sources });
        Ok(Self { listener, url: format!("http://{address}/#token={token}"), app, monitor })
    }

    /// The link with the one-time token.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Serves until `stop`, and then waits for the runs that are under way.
    pub async fn serve(self, stop: impl Future<Output = ()>) {
        tokio::select! {
            _ = axum::serve(self.listener, routes::router(&self.app)).into_future() => {}
            () = survey::run(&self.app, self.monitor) => {}
            () = stop => {}
        }
        self.app.runs.finish().await;
    }
}

impl App {
    /// A handle for one piece of work on one release.
    async fn pkg_for(&self, key: &Key, events: impl Fn(Event) + Send + Sync + 'static) -> Result<Pkg, Error> {
        Ok(self.pkg.apart(events).await?.in_namespace(&key.namespace))
    }
}

fn error(message: impl Into<String>, hint: &str) -> Error {
    Report::error(message, hint).into()
}

/// As JSON, reports leave out the excerpt of the file, which may be a file of values.
fn reports(error: &Error) -> Vec<Report> {
    error.reports().to_vec()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
