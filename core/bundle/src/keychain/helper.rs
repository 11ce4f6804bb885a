//! Runs one of Docker's credential helpers, by the protocol of `docker-credential-helpers`.

use std::io;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};

use pkg_document::Diagnostic;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

use crate::http::SMALL;
use crate::process::kill_descendants;
use crate::{Client, Login, Result};

/// The user's name under which a helper keeps an identity token.
const TOKEN_USER: &str = "<token>";

pub(super) struct Helper<'a> {
    pub(super) client: &'a Client,
    /// `docker-credential-NAME`
    pub(super) program: String,
    /// The file that names the helper.
    pub(super) config: PathBuf,
}

impl Helper<'_> {
    pub(super) async fn get(&self, key: &str) -> Result<Option<Login>> {
        let Some(answer) = self.run("get", key, key).await?.filter(|it| !it.trim_ascii().is_empty()) else {
            return Ok(None);
        };
        let answer: Value = serde_json::from_slice(&answer)
            .map_err(|_| Diagnostic::error(format!("`{} get` printed something that is not JSON", self.program)))?;
        // Helpers are read by Go, to which the case of a field's name means nothing.
        let field = |name: &str| {
            let found = answer.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found?.1.as_str().filter(|text| !text.is_empty())
        };
        Ok(field("Secret").map(|secret| match field("Username") {
            Some(TOKEN_USER) => Login::IdentityToken(secret.into()),
            username => Login::password(username.unwrap_or_default(), secret),
        }))
    }

    /// Returns false for a kind of login that helpers cannot keep.
    pub(super) async fn store(&self, key: &str, login: &Login) -> Result<bool> {
        let (username, secret) = match login {
            Login::Password { username, password } => (username.as_str(), password),
            Login::IdentityToken(token) => (TOKEN_USER, token),
            Login::Bearer(_) => return Ok(false),
        };
        let input = json!({"ServerURL": key, "Username": username, "Secret": secret});
        self.run("store", key, &input.to_string()).await.map(|_| true)
    }

    /// Returns whether there was a login.
    pub(super) async fn erase(&self, key: &str) -> Result<bool> {
        Ok(self.get(key).await?.is_some() && self.run("erase", key, key).await?.is_some())
    }

    /// The helper's output, or nothing if it knows no login.
    async fn run(&self, action: &str, key: &str, input: &str) -> Result<Option<Vec<u8>>> {
        let program = &self.program;
        let cannot_run = |error: io::Error| {
            let error = Diagnostic::error(format!("cannot run {program}: {error}"));
            error.hint(format!("install it, or take it out of {}", self.config.display()))
        };
        let mut command = Command::new(program);
        command.arg(action).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().map_err(cannot_run)?;
        let outcome = self.client.wait_for(&format!("`{program} {action}`"), converse(&mut child, input)).await;
        // There is an id only if the helper is still running.
        child.id().into_iter().for_each(kill_descendants);
        let (status, output, log) = outcome?.map_err(cannot_run)?;
        if status.success() {
            return Ok(Some(output));
        }
        let said = String::from_utf8_lossy(&[output, log].concat()).into_owned();
        let error = Diagnostic::error(format!("`{program} {action}` failed for {key} with {status}"));
        match action {
            // It may quote its input, which holds the password.
            "store" => Err(error),
            _ if said.contains("credentials not found") => Ok(None),
            _ if said.to_lowercase().contains("\"secret\"") => Err(error),
            _ => Err(error.note(said.trim().chars().take(2000).collect::<String>())),
        }
    }
}

/// Gives the helper its input, and returns its status and what it printed on each stream.
async fn converse(child: &mut Child, input: &str) -> io::Result<(ExitStatus, Vec<u8>, Vec<u8>)> {
    async fn read(stream: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        if let Some(stream) = stream {
            stream.take(SMALL).read_to_end(&mut content).await?;
        }
        Ok(content)
    }
    if let Some(mut stdin) = child.stdin.take() {
        // A helper that does not read its input still says by its status how it fared.
        _ = stdin.write_all(input.as_bytes()).await;
    }
    let (output, log) = tokio::try_join!(read(child.stdout.take()), read(child.stderr.take()))?;
    Ok((child.wait().await?, output, log))
}
