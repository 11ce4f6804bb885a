//! A user's desk: an empty directory, the `pkg` binary and, on request, a namespace and a registry of its own.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use pkg_document::{Sources, yaml};
use pkg_registry_tests::{Api, Namespace, Sandbox, tools};
use serde_json::{Value, json};

pub(crate) const PKG: &str = env!("CARGO_BIN_EXE_pkg-under-test");

pub(crate) struct Desk {
    directory: tempfile::TempDir,
    namespace: Option<Namespace<'static>>,
    environment: Vec<(String, String)>,
}

/// What a command printed.
pub(crate) struct Said {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Said {
    pub(crate) fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    /// Asserts that each of the words was printed, on either stream.
    #[track_caller]
    pub(crate) fn has(&self, words: &[&str]) -> &Self {
        let all = self.all();
        words.iter().for_each(|word| assert!(all.contains(word), "`{word}` is not in:\n{all}"));
        self
    }

    #[track_caller]
    pub(crate) fn lacks(&self, words: &[&str]) -> &Self {
        let all = self.all();
        words.iter().for_each(|word| assert!(!all.contains(word), "`{word}` is in:\n{all}"));
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.stdout))
    }

    /// The YAML documents on stdout.
    #[track_caller]
    pub(crate) fn documents(&self) -> Vec<Value> {
        let parsed = yaml::parse(&Sources::new().add("stdout", &self.stdout)).unwrap();
        parsed.documents.iter().map(|document| document.to_serde().unwrap()).collect()
    }
}

/// A path in the project.
pub(crate) fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

impl Desk {
    /// No cluster, no registry but the built-in directory, and no settings of the real user's.
    pub(crate) fn offline() -> Self {
        let mut desk = Self { directory: tempfile::tempdir().unwrap(), namespace: None, environment: Vec::new() };
        for name in
            ["XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "DOCKER_CONFIG", "KUBECONFIG", "KUBECACHEDIR"]
        {
            desk.set_variable(name, desk.path(&format!(".home/{name}")).display());
        }
        desk.set_variable("PKG_REGISTRY", "");
        desk.set_variable("NO_COLOR", "1");
        desk
    }

    /// A desk whose context is a new namespace, with a default registry of its own.
    pub(crate) fn new() -> Self {
        let (mut desk, namespace) = (Self::offline(), Sandbox::shared().namespace());
        desk.set_variable("KUBECONFIG", namespace.kubeconfig().display());
        desk.set_variable("PKG_REGISTRY", format_args!("{}/{}", Sandbox::shared().registry(), namespace.name()));
        desk.namespace = Some(namespace);
        desk
    }

    /// As [`Desk::new`], for a user with the role `admin` in the namespace and no other rights.
    pub(crate) fn restricted() -> Self {
        let mut desk = Self::new();
        let namespace = desk.namespace().restricted();
        desk.set_variable("KUBECONFIG", namespace.kubeconfig().display());
        desk.namespace = Some(namespace);
        desk
    }

    pub(crate) fn set_variable(&mut self, name: &str, value: impl ToString) {
        self.environment.push((name.to_owned(), value.to_string()));
    }

    pub(crate) fn namespace(&self) -> &Namespace<'static> {
        self.namespace.as_ref().expect("this desk has no cluster")
    }

    /// As the cluster's administrator.
    pub(crate) fn api(&self) -> &Api {
        self.namespace().api()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Writes a file without the indentation that all its lines share, and without a first line that is empty.
    pub(crate) fn write(&self, name: &str, text: impl ToString) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, dedent(&text.to_string())).unwrap();
    }

    /// Writes, or writes anew, the package `./NAME` with these documents in `templates/all.yaml`.
    pub(crate) fn package(&self, name: &str, version: &str, documents: &[&dyn ToString]) {
        let manifest = format!("apiVersion: packaging.pkg/v1\nkind: Package\nname: {name}\nversion: {version}");
        self.write(&format!("{name}/package.yaml"), manifest);
        let documents: Vec<String> = documents.iter().map(|document| dedent(&document.to_string())).collect();
        self.write(&format!("{name}/templates/all.yaml"), documents.join("---\n"));
    }

    /// A command line, split as a shell would. Its first word is `pkg` or one of the sandbox's tools.
    pub(crate) fn command(&self, line: &str) -> Command {
        let words = shlex::split(line).expect("a command line");
        let mut command = Command::new(if words[0] == "pkg" { PKG.into() } else { tools::find(&words[0]).unwrap() });
        command
            .args(&words[1..])
            .current_dir(self.directory.path())
            .envs(self.environment.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    /// Starts a command; [`finish`] gives what it printed.
    pub(crate) fn start(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Runs a command that must exit with `code`.
    #[track_caller]
    pub(crate) fn exits(&self, code: i32, line: &str) -> Said {
        let said = finish(self.start(line));
        assert_eq!(said.code, Some(code), "`{line}` said:\n{}", said.all());
        said
    }

    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> Said {
        self.exits(0, line)
    }

    #[track_caller]
    pub(crate) fn fails(&self, line: &str) -> Said {
        self.exits(1, line)
    }

    /// An object of the namespace, as in `get("apps/v1", "deployments/web")`; null if there is none.
    pub(crate) fn get(&self, api_version: &str, object: &str) -> Value {
        self.api().get(&self.namespace().path(api_version, object)).unwrap_or_default()
    }

    pub(crate) fn list(&self, api_version: &str, plural: &str) -> Vec<Value> {
        self.api().list(&self.namespace().path(api_version, plural))
    }

    /// The sorted names of the namespace's objects of a kind, without the one that Kubernetes makes.
    pub(crate) fn names(&self, api_version: &str, plural: &str) -> Vec<String> {
        let objects = self.list(api_version, plural);
        let names: BTreeSet<&str> = objects.iter().filter_map(|object| object["metadata"]["name"].as_str()).collect();
        names.into_iter().filter(|name| *name != "kube-root-ca.crt").map(str::to_owned).collect()
    }
}

pub(crate) fn finish(child: Child) -> Said {
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Said { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn dedent(text: &str) -> String {
    let text = text.strip_prefix('\n').unwrap_or(text).trim_end();
    let indent =
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| line.len() - line.trim_start().len()).min();
    text.lines().map(|line| format!("{}\n", line.get(indent.unwrap_or(0)..).unwrap_or_default())).collect()
}

pub(crate) fn config_map(name: &str, data: Value) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data})
}

/// A Deployment with one container, `app`.
pub(crate) fn deployment(name: &str, image: &str) -> Value {
    let pod = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [{"name": "app", "image": image}]}});
    let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": pod});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}
