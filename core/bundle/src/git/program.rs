//! Runs `git` on a scratch repository, with the right credentials and within limits.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use percent_encoding::percent_decode_str;
use pkg_document::{Diagnostic, FileSet, without_userinfo};
use pkg_net::system_authorities;
use reqwest::Url;
use tempfile::TempDir;

use crate::disk::write_with_mode;
use crate::process::kill_descendants;
use crate::{Client, Login, Result};

/// For all that the scratch repository holds.
const MAX_BYTES: u64 = 1 << 30;
/// What one run prints is read whole, and a few nested trees can list without end.
pub(super) const MAX_PRINTED: u64 = 32 << 20;
const PRINTED: [&str; 2] = ["output", "log"];

/// Set when we are run from a Git hook; they would point `git` at the user's repository.
const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_QUARANTINE_PATH",
];

/// All that a confined `git` inherits: where programs are, and whom to trust.
const INHERITED: [&str; 4] = ["PATH", "SSL_CERT_FILE", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH"];

/// The login is in the environment, where the shell takes it for text and other users cannot see it.
const HELPER: &str = r#"!printf 'username=%s\npassword=%s\n' "$PKG_GIT_USERNAME" "$PKG_GIT_PASSWORD" #"#;

/// It uses the given key and hosts, and nothing of the machine's. Git does not pass `GIT_DIR` on to it.
pub(super) const SSH: &str = "ssh -F /dev/null -i \"$PKG_SSH/key\" -o IdentitiesOnly=yes -o IdentityAgent=none -o BatchMode=yes \
    -o UserKnownHostsFile=\"$PKG_SSH/hosts\" -o GlobalKnownHostsFile=/dev/null -o StrictHostKeyChecking=yes \
    -o ConnectTimeout=10 -o ServerAliveInterval=20";

pub(super) struct Git {
    /// Its deadline bounds every run.
    client: Client,
    /// What reports of a long wait call the repository.
    name: String,
    /// The user of an HTTP URL, which may be a token.
    user: String,
    scratch: TempDir,
    is_confined: bool,
    settings: Vec<String>,
    variables: Vec<(&'static str, OsString)>,
    pub(super) route: Route,
}

/// The settings and variables that lead a confined `git` to a checked address. They come after the others, and win.
#[derive(Default)]
pub(super) struct Route {
    pub(super) settings: Vec<String>,
    pub(super) variables: Vec<(&'static str, OsString)>,
}

impl Git {
    /// An empty repository, from which `url` can be fetched.
    pub(super) fn start(client: &Client, url: &Url) -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        // The repository may be private.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let scratch =
            builder.tempdir().map_err(|error| Diagnostic::error(format!("cannot make a directory: {error}")))?;
        let settings = ["gc.auto=0", "maintenance.auto=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=60"];
        let (settings, is_confined) = (settings.map(String::from).into(), client.settings().confined);
        let is_http = matches!(url.scheme(), "http" | "https");
        let user = if is_http { percent_decode_str(url.username()).decode_utf8_lossy().into() } else { String::new() };
        let (name, variables, route) = (without_userinfo(url.as_str()), Vec::new(), Route::default());
        let mut git =
            Self { client: client.with_deadline(), name, user, scratch, is_confined, settings, variables, route };
        match (url.scheme(), &client.settings().ssh) {
            ("ssh", Some(identity)) => {
                // `ssh` refuses a key whose last line does not end.
                write_with_mode(&git.scratch.path().join("key"), format!("{}\n", identity.key).as_bytes(), 0o600)?;
                write_with_mode(&git.scratch.path().join("hosts"), identity.known_hosts.as_bytes(), 0o600)?;
                git.variables.extend([("GIT_SSH_COMMAND", SSH.into()), ("PKG_SSH", git.scratch.path().into())]);
            }
            ("ssh", None) if is_confined => {
                return Err(Diagnostic::error("there is no key for SSH")
                    .hint("name a Secret with `ssh-privatekey` and `known_hosts` in `credentialsFrom`"));
            }
            _ => git.log_in(url, client.given_login(url)),
        }
        git.init("sha1")?;
        if is_http && !is_confined {
            let proxies = client.settings().proxies.for_git(url).into_iter().filter(|(_, value)| !value.is_empty());
            git.variables.extend(proxies.map(|(name, value)| (name, value.into())));
        }
        if is_http {
            git.use_certificates()?;
        }
        Ok(git)
    }

    /// The formats are given as variables, which win over the user's defaults, and which an old `git` ignores.
    fn init(&mut self, hash: &str) -> Result<()> {
        self.variables.extend([("GIT_DEFAULT_HASH", hash.into()), ("GIT_DEFAULT_REF_FORMAT", "files".into())]);
        self.run(&["init", "--quiet", "--bare", "--template="]).map(drop)
    }

    /// Makes the repository, which must still be empty, one that can fetch from a repository of SHA-256 objects.
    pub(super) fn use_sha256(&mut self) -> Result<()> {
        for name in ["HEAD", "config"] {
            fs::remove_file(self.scratch.path().join(name)).map_err(cannot_run)?;
        }
        self.init("sha256")
    }

    /// Git takes one file of authorities, in place of its own, so the given ones are written after those.
    fn use_certificates(&mut self) -> Result<()> {
        let tls = self.client.settings().tls();
        if let Some(files) = &tls.client_certificate {
            let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone()).into();
            self.variables.push(("GIT_SSL_CERT", absolute(&files.cert_file)));
            self.variables.push(("GIT_SSL_KEY", absolute(&files.key_file)));
        }
        if tls.ca_files.is_empty() {
            return Ok(());
        }
        let configured = self.attempt(&["config", "--path", "--get-urlmatch", "http.sslCAInfo", &self.name])?.ok();
        let own = std::env::var_os("GIT_SSL_CAINFO").or(configured.map(|path| path.trim_end().into()));
        let (mut bundle, mut added) = match own.filter(|path| !path.is_empty()) {
            Some(path) => ([FileSet::read_file(path.as_ref())?, b"\n".to_vec()].concat(), Vec::new()),
            None => (Vec::new(), system_authorities()),
        };
        added.extend(tls.authorities()?);
        for certificate in added {
            bundle.extend(pem::encode(&pem::Pem::new("CERTIFICATE", certificate.to_vec())).bytes());
        }
        let path = self.scratch.path().join("authorities.pem");
        write_with_mode(&path, &bundle, 0o600)?;
        self.variables.push(("GIT_SSL_CAINFO", path.into()));
        Ok(())
    }

    /// The login that `git` would send to `url`, if it knows one.
    pub(super) fn login_for(&self, url: &Url) -> Result<Option<Login>> {
        let input = self.scratch.path().join("input");
        write_with_mode(&input, format!("url={url}\n\n").as_bytes(), 0o600)?;
        let answer = self.attempt_with(&["credential", "fill"], File::open(input).map_err(cannot_run)?.into())?;
        let answer = answer.unwrap_or_default();
        let field = |prefix: &str| answer.lines().find_map(|line| line.strip_prefix(prefix));
        Ok(field("username=").zip(field("password=")).map(|(username, password)| Login::password(username, password)))
    }

    /// Git quotes the URL when it asks for a password, and a server may quote the user. A short one is a name.
    fn without_user(&self, text: &str) -> String {
        const SHORTEST_TOKEN: usize = 16;
        let text = without_userinfo(text);
        if self.user.len() >= SHORTEST_TOKEN { text.replace(&self.user, "***") } else { text }
    }

    /// Whether the last run wrote these words to its standard error.
    pub(super) fn has_said(&self, words: &str) -> bool {
        let [_, log] = PRINTED.map(|name| self.scratch.path().join(name));
        let is_short = fs::metadata(&log).is_ok_and(|log| log.len() <= MAX_PRINTED);
        is_short && fs::read(log).is_ok_and(|said| String::from_utf8_lossy(&said).contains(words))
    }

    pub(super) fn log_in(&mut self, url: &Url, login: Option<&Login>) {
        let Some((username, password)) = login.and_then(user_and_password) else { return };
        let key = format!("credential.{}.helper", url.origin().ascii_serialization());
        // An empty helper drops those that are configured, which might store the login.
        self.settings.extend([format!("{key}="), format!("{key}={HELPER}")]);
        self.variables.extend([("PKG_GIT_USERNAME", username.into()), ("PKG_GIT_PASSWORD", password.into())]);
    }

    pub(super) fn command(&self, arguments: &[&str]) -> Command {
        let (mut command, scratch) = (Command::new("git"), self.scratch.path());
        if self.is_confined {
            let is_inherited = |name: &OsString| INHERITED.iter().any(|known| name.eq_ignore_ascii_case(known));
            command.env_clear().envs(std::env::vars_os().filter(|(name, _)| is_inherited(name)));
            command.env("HOME", scratch).env("GIT_CONFIG_NOSYSTEM", "1");
        }
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        let protocols = if self.is_confined { "https:http:ssh" } else { "https:http:ssh:file" };
        command.env("GIT_DIR", scratch).env("GIT_ALLOW_PROTOCOL", protocols).env("GIT_TERMINAL_PROMPT", "0");
        command.envs(self.variables.iter().chain(&self.route.variables).cloned()).current_dir(scratch);
        command
            .args(self.settings.iter().chain(&self.route.settings).flat_map(|setting| ["-c", setting]))
            .args(arguments);
        command
    }

    /// What `git` printed, or why it failed.
    pub(super) fn run(&self, arguments: &[&str]) -> Result<String> {
        self.attempt(arguments)?
    }

    /// The outer error is one that no other attempt would mend.
    pub(super) fn attempt(&self, arguments: &[&str]) -> Result<Result<String>> {
        self.attempt_with(arguments, Stdio::null())
    }

    fn attempt_with(&self, arguments: &[&str], input: Stdio) -> Result<Result<String>> {
        let [output, log] = PRINTED.map(|name| self.scratch.path().join(name));
        let (mut command, create) = (self.command(arguments), |path| File::create(path).map_err(cannot_run));
        let status = self.watch(command.stdin(input).stdout(create(&output)?).stderr(create(&log)?))?;
        if !status.success() {
            let said = fs::read(log).map_err(cannot_run)?;
            let said = self.without_user(&String::from_utf8_lossy(&said));
            let error = Diagnostic::error(format!("`git {}` failed", arguments[0])).note(said.trim());
            // A confined `git` has no locale, so these are its words.
            if self.is_confined && said.contains("terminal prompts disabled") {
                return Ok(Err(error.hint("name a Secret with the login for this host in `credentialsFrom`")));
            }
            if said.contains("could not read Username") || said.contains("could not read Password") {
                return Ok(Err(error.hint("check the URL, and give the login to one of Git's credential helpers")));
            }
            return Ok(Err(error));
        }
        Ok(fs::read_to_string(output).map_err(|_| Diagnostic::error("a name in the repository is not UTF-8")))
    }

    fn watch(&self, command: &mut Command) -> Result<ExitStatus> {
        let (mut child, started) = (command.spawn().map_err(cannot_run)?, Instant::now());
        let past = |limit: String| Diagnostic::error(format!("the repository is past the limit of {limit}"));
        let error = loop {
            let status = child.try_wait().map_err(cannot_run)?;
            let is_long =
                |name: &&str| fs::metadata(self.scratch.path().join(name)).is_ok_and(|it| it.len() > MAX_PRINTED);
            if PRINTED.iter().any(is_long) {
                break past(format!("{} MiB for a listing", MAX_PRINTED >> 20));
            }
            if let Some(status) = status {
                return Ok(status);
            }
            if let Err(error) = self.client.check_deadline(&self.name) {
                break error;
            }
            if size_of(self.scratch.path()) > MAX_BYTES {
                break past(format!("{} GiB", MAX_BYTES >> 30));
            }
            std::thread::sleep((started.elapsed() / 10).clamp(Duration::from_micros(500), Duration::from_millis(200)));
        };
        if child.try_wait().is_ok_and(|status| status.is_none()) {
            kill_descendants(child.id());
        }
        _ = child.kill().and_then(|()| child.wait());
        Err(error)
    }
}

pub(super) fn user_and_password(login: &Login) -> Option<(&str, &str)> {
    match login {
        Login::Password { username, password } => Some((username, password)),
        // Servers take a token as the password of any user, or of this one.
        Login::Bearer(token) => Some(("x-access-token", token)),
        _ => None,
    }
}

fn size_of(directory: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(metadata) if metadata.is_dir() => size_of(&entry.path()),
        metadata => metadata.map_or(0, |metadata| metadata.len()),
    };
    directory.read_dir().into_iter().flatten().flatten().map(size).sum()
}

pub(super) fn cannot_run(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot run git: {error}")).hint("Git sources need the `git` program on PATH")
}
