//! One test's corner of the cluster: a namespace, and a user whose requests can be told from all others.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use crate::tls::random_hex;
use crate::{Api, ApiServer, Audit, Fault, Link, Proxy, Sandbox, Seen, eventually};

/// The namespace of the tests' own accounts, all of which are cluster administrators.
pub(crate) const USERS: &str = "sandbox-users";
const TOKEN_SECONDS: u32 = 24 * 3600;

/// It is left in the cluster when dropped, to be looked at after a failure.
pub struct Namespace<'a> {
    sandbox: &'a Sandbox,
    name: String,
    user: String,
    user_api: Api,
    kubeconfig: PathBuf,
}

impl<'a> Namespace<'a> {
    pub(crate) fn create(sandbox: &'a Sandbox) -> Self {
        let name = format!("test-{}", random_hex::<4>());
        sandbox.api().create("/api/v1/namespaces", json!({"metadata": {"name": name}}));
        let namespace = Self::with_account(sandbox, &name, USERS, &name);
        // A Pod is refused until this account exists.
        eventually("the default service account", || {
            sandbox.api().get(&namespace.path("v1", "serviceaccounts/default"))
        });
        namespace
    }

    fn with_account(sandbox: &'a Sandbox, name: &str, home: &str, account: &str) -> Self {
        let (api, accounts) = (sandbox.api(), format!("/api/v1/namespaces/{home}/serviceaccounts"));
        api.create(&accounts, json!({"metadata": {"name": account}}));
        let grant =
            api.create(&format!("{accounts}/{account}/token"), json!({"spec": {"expirationSeconds": TOKEN_SECONDS}}));
        let user_api = api.with_token(grant["status"]["token"].as_str().expect("no token was granted"));
        let kubeconfig = sandbox.cluster.directory.join(format!("{account}.kubeconfig"));
        fs::write(&kubeconfig, sandbox.cluster.kubeconfig(&user_api, name)).expect("cannot write a kubeconfig");
        Self {
            sandbox,
            name: name.into(),
            user: format!("system:serviceaccount:{home}:{account}"),
            user_api,
            kubeconfig,
        }
    }

    /// The same namespace, for a new service account that has the role `admin` there and no other rights.
    pub fn restricted(&self) -> Self {
        let account = format!("deployer-{}", random_hex::<4>());
        let restricted = Self::with_account(self.sandbox, &self.name, &self.name, &account);
        let subject = json!({"kind": "ServiceAccount", "name": account, "namespace": self.name});
        self.api()
            .create(&self.path("rbac.authorization.k8s.io/v1", "rolebindings"), binding(&account, "admin", subject));
        // The role's rules are gathered by a controller; these come from its three parts.
        for path in
            [self.path("v1", "secrets"), self.path("v1", "pods"), self.path("rbac.authorization.k8s.io/v1", "roles")]
        {
            eventually("the role to take effect", || restricted.user_api.probe(&path));
        }
        restricted
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// For this user, with this namespace as the default.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// As the cluster's administrator, so that a test's own requests stay out of [`Namespace::audit`].
    pub fn api(&self) -> &Api {
        self.sandbox.api()
    }

    /// `path("apps/v1", "deployments/web")` is that object's path in this namespace.
    pub fn path(&self, api_version: &str, rest: &str) -> String {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        format!("/{root}/{api_version}/namespaces/{}/{rest}", self.name)
    }

    /// This user's requests from now on, in any namespace or none.
    pub fn audit(&self) -> Audit {
        Audit::from_now(self.sandbox.cluster.directory.join("audit.log"), Some(self.user.clone()))
    }

    /// A proxy in front of the API server that acts as this user.
    pub fn proxy(&self, decide: impl FnMut(&Seen) -> Fault + Send + 'static) -> Proxy {
        Proxy::for_api(&self.user_api, &self.name, &self.sandbox.cluster.directory, decide)
    }

    /// A way to the API server, for this user, on which each round trip takes this long.
    pub fn link(&self, round_trip: Duration) -> Link {
        let server = self.user_api.url.trim_start_matches("https://");
        Link::open(server, &self.kubeconfig, round_trip).unwrap_or_else(|error| panic!("{error}"))
    }

    /// An API server for this test alone to restart. Requests to it are not in [`Namespace::audit`].
    pub fn private_api_server(&self) -> ApiServer {
        ApiServer::new(&self.sandbox.cluster, &self.user_api.token, &self.name)
            .unwrap_or_else(|error| panic!("{error}"))
    }
}

pub(crate) fn binding(name: &str, role: &str, subject: Value) -> Value {
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role});
    json!({"metadata": {"name": name}, "roleRef": role, "subjects": [subject]})
}
