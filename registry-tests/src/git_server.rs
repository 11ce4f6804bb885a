//! One Git repository, served over smart HTTP on loopback by `git http-backend`.

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::{Request, Response};
use reqwest::Body;
use tokio::task::spawn_blocking;

use crate::process::Scratch;
use crate::serve::Server;
use crate::{Registry, Result};

/// It starts with no commit, on the branch `main`, and stops when dropped.
pub struct GitServer {
    server: Server,
    scratch: Scratch,
}

impl GitServer {
    pub const PATH: &str = "/repo.git";

    pub fn open() -> Result<Self> {
        Self::start(None)
    }

    /// It asks for [`Registry::USER`] and [`Registry::PASSWORD`].
    pub fn private() -> Result<Self> {
        Self::start(Some(format!("Basic {}", BASE64.encode(format!("{}:{}", Registry::USER, Registry::PASSWORD)))))
    }

    fn start(authorization: Option<String>) -> Result<Self> {
        let scratch = Scratch::new()?;
        let root = scratch.path.clone();
        let server = Server::start(None, move |request| handle(root.clone(), authorization.clone(), request))?;
        let this = Self { server, scratch };
        fs::create_dir(this.work_tree())?;
        this.git("init --initial-branch=main");
        Ok(this)
    }

    /// `127.0.0.1:PORT`
    pub fn host(&self) -> String {
        format!("127.0.0.1:{}", self.server.port)
    }

    pub fn url(&self) -> String {
        format!("http://{}{}", self.host(), Self::PATH)
    }

    /// Runs `git` in the repository with these words, and gives what it printed.
    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let mut command = git();
        command.args(["-c", "user.name=test", "-c", "user.email=test@localhost"]).args(line.split(' '));
        let output = command.current_dir(self.work_tree()).output().expect("cannot run git");
        assert!(output.status.success(), "`git {line}` failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Writes these paths and contents, and gives the commit that has them.
    #[track_caller]
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, content) in files {
            let path = self.work_tree().join(name);
            fs::create_dir_all(path.parent().expect("it is in the work tree")).expect("cannot make a directory");
            fs::write(path, content).expect("cannot write a file");
        }
        self.git("add --all");
        self.git("commit --message=change");
        self.git("rev-parse HEAD")
    }

    fn work_tree(&self) -> PathBuf {
        self.scratch.path.join(&Self::PATH[1..])
    }
}

/// With none of the user's settings.
fn git() -> Command {
    let mut command = Command::new("git");
    command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

async fn handle(root: PathBuf, authorization: Option<String>, request: Request<Incoming>) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let body = body.collect().await?.to_bytes();
    let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if authorization.is_some_and(|wanted| wanted != header("authorization")) {
        let refusal = Response::builder().status(401).header("www-authenticate", "Basic realm=\"sandbox\"");
        return Ok(refusal.body(Body::from(""))?);
    }
    let variables = [
        ("REQUEST_METHOD", head.method.as_str()),
        ("PATH_INFO", head.uri.path()),
        ("QUERY_STRING", head.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
        ("GIT_PROTOCOL", header("git-protocol")),
    ]
    .map(|(name, value)| (name, value.to_owned()));
    spawn_blocking(move || backend(&root, variables.into(), &body)).await?
}

/// Runs it as a CGI program, which prints headers, an empty line and the body.
fn backend(root: &Path, variables: Vec<(&'static str, String)>, body: &[u8]) -> Result<Response<Body>> {
    let mut input = tempfile::tempfile()?;
    input.write_all(body)?;
    input.rewind()?;
    let mut command = git();
    command.arg("http-backend").env("GIT_PROJECT_ROOT", root).env("GIT_HTTP_EXPORT_ALL", "1").envs(variables);
    let output = command.stdin(input).output()?.stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").ok_or("the backend gave no answer")?;
    let mut response = Response::builder();
    for (name, value) in std::str::from_utf8(&output[..end])?.lines().filter_map(|line| line.split_once(": ")) {
        response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
    }
    Ok(response.body(Body::from(output[end + 4..].to_vec()))?)
}
