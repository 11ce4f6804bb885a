//! The service account and the API server that Kubernetes gives every Pod.

use std::path::PathBuf;
use std::{env, fs};

use super::{Material, Server, User};

const ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(super) struct Pod {
    pub(super) host: String,
    pub(super) port: String,
    /// The directory with the token, the authority and the namespace.
    pub(super) account: PathBuf,
    /// A namespace to use in place of that one.
    pub(super) namespace: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

impl Pod {
    /// `None` outside a Pod, and in one that has no token mounted.
    pub(super) fn detect() -> Option<Self> {
        let (host, port) = (variable("KUBERNETES_SERVICE_HOST")?, variable("KUBERNETES_SERVICE_PORT")?);
        let pod = Self { host, port, account: ACCOUNT.into(), namespace: variable("POD_NAMESPACE") };
        pod.account.join("token").is_file().then_some(pod)
    }

    pub(super) fn server(&self) -> Server {
        let Self { host, port, .. } = self;
        let url =
            if host.contains(':') { format!("https://[{host}]:{port}") } else { format!("https://{host}:{port}") };
        let authority = Some(self.account.join("ca.crt")).filter(|path| path.is_file());
        Server { url, authority: authority.map(Material::of_file).unwrap_or_default(), ..Server::default() }
    }

    pub(super) fn user(&self) -> User {
        User { token_file: Some(self.account.join("token")), ..User::default() }
    }

    pub(super) fn namespace(&self) -> Option<String> {
        let mounted = || Some(fs::read_to_string(self.account.join("namespace")).ok()?.trim().to_owned());
        self.namespace.clone().or_else(mounted).filter(|namespace| !namespace.is_empty())
    }
}
