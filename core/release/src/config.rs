//! Where things are: the cluster, the default registry, and the user's directories.

use std::env;
use std::path::PathBuf;

use pkg_document::Sources;
use pkg_fetch::{read_cache_limit, read_config_file, read_trust};
use pkg_report::{Located, Result};

/// Where the cluster, the registry and the user's files are. Start from [`Config::from_environment`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Config {
    /// The default is what `KUBECONFIG` names, else `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context. The default is its current one.
    pub context: Option<String>,
    /// Settings that take the place of the kubeconfig's, such as a token or a user to impersonate.
    pub cluster: pkg_deploy::ClusterOverrides,
    /// The namespace of releases. The default is the context's.
    pub namespace: Option<String>,
    /// `host[:port][/prefix]` or a directory. The default is a directory in `data_directory`.
    pub registry: Option<String>,
    /// Lets registries that are not on loopback speak HTTP without TLS.
    pub plain_http: bool,
    /// PEM files of authorities that registries' certificates may come from, besides the system's.
    pub ca_files: Vec<PathBuf>,
    /// The PEM file of a client certificate, for the registries, chart repositories and Git servers that ask for one.
    pub cert_file: Option<PathBuf>,
    /// The PEM file of that certificate's key. The default is `cert_file`.
    pub key_file: Option<PathBuf>,
    /// The only hosts that the controller connects to on behalf of a tenant, in the forms of `NO_PROXY`. If empty, it
    /// allows any.
    pub allowed_hosts: Vec<String>,
    /// Sends a chart repository's login also to the other hosts that its index names.
    pub pass_credentials: bool,
    /// How long fetching one package, with all that it refers to, or a push or a copy may take. It counts as at least
    /// five seconds. The default is ten minutes, which a push or a copy has for each request.
    pub fetch_timeout: Option<std::time::Duration>,
    /// Lets a kustomization on disk read files outside its directory. A fetched one never may.
    pub allow_outside_files: bool,
    /// Evaluates KCL that is not from the user's own disk. It can read files and the environment.
    pub allow_kcl: bool,
    /// How long a KCL module may run. The default is a minute.
    pub kcl_timeout: Option<std::time::Duration>,
    /// Docker's `config.json`, which holds the credentials for registries. Without it, Helm's and Podman's are not
    /// read either.
    pub docker_config: Option<PathBuf>,
    /// The file that holds `registry` and the added sources. It need not exist.
    pub config_file: PathBuf,
    /// Where fetched content is kept for later runs.
    pub cache_directory: PathBuf,
    /// The bytes that the cache is kept to. The default is 1 GiB.
    pub cache_limit: Option<u64>,
    /// Where lasting data is kept, such as the built-in registry.
    pub data_directory: PathBuf,
    other_auth_files: Vec<PathBuf>,
    helm_repositories: Option<PathBuf>,
    trust: pkg_bundle::Trust,
    keys: pkg_sops::Keys,
}

impl Config {
    /// Follows XDG for the directories, and takes the registry from `PKG_REGISTRY` or else the config file.
    /// Helm's variables, such as `HELM_NAMESPACE` and `HELM_KUBETOKEN`, mean what they mean to Helm.
    pub fn from_environment() -> Result<Self> {
        let directory = |variable: &str, default: &str| {
            let given = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
            given.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(default)).join("pkg")
        };
        let mut config = Self {
            docker_config: pkg_bundle::docker_config_path(),
            other_auth_files: pkg_bundle::other_auth_files(),
            helm_repositories: pkg_bundle::helm_repositories_path(),
            keys: pkg_sops::Keys::from_environment(|name| env::var(name).ok()),
            config_file: directory("XDG_CONFIG_HOME", ".config").join("config.yaml"),
            cache_directory: directory("XDG_CACHE_HOME", ".cache"),
            data_directory: directory("XDG_DATA_HOME", ".local/share"),
            ..Self::default()
        };
        config.read_helm_variables();
        let sources = Sources::new();
        let file = read_config_file(&config.config_file, &sources).located(&sources)?;
        let from_variable = env::var("PKG_REGISTRY").ok().filter(|registry| !registry.is_empty());
        config.registry = from_variable.or(file["registry"].as_str().map(str::to_owned));
        config.cache_limit = read_cache_limit(&file["cacheLimit"]).located(&sources)?;
        config.trust = read_trust(&file["trust"], &config.config_file).located(&sources)?;
        Ok(config)
    }

    pub(crate) fn fetch_settings(&self) -> pkg_fetch::Settings {
        let Self { registry, config_file, data_directory, helm_repositories, keys, .. } = self.clone();
        let Self { pass_credentials, allow_outside_files, allow_kcl, kcl_timeout, .. } = *self;
        pkg_fetch::Settings {
            registry,
            config_file,
            data_directory,
            helm_repositories,
            pass_credentials,
            allow_outside_files,
            allow_kcl,
            kcl_timeout,
            keys,
            chart_login: None,
        }
    }

    pub(crate) fn client_settings(&self) -> pkg_bundle::Settings {
        /// `--timeout 0s` is a way to ask not to wait for a lock, and must still leave time to fetch.
        const SHORTEST_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(5);
        let defaults = pkg_bundle::Settings::new(&self.cache_directory);
        pkg_bundle::Settings {
            cache_limit: self.cache_limit.unwrap_or(defaults.cache_limit),
            docker_config: self.docker_config.clone(),
            other_auth_files: self.other_auth_files.clone(),
            plain_http: self.plain_http,
            ca_files: self.ca_files.clone(),
            client_certificate: pkg_bundle::ClientCertificate::of(self.cert_file.clone(), self.key_file.clone()),
            proxies: pkg_bundle::Proxies::read(|name| env::var(name).ok()),
            timeout: self.fetch_timeout.map(|timeout| timeout.max(SHORTEST_TIMEOUT)),
            trust: self.trust.clone(),
            allowed_hosts: self.allowed_hosts.clone(),
            ..defaults
        }
    }

    fn read_helm_variables(&mut self) {
        let variable = |name: &str| env::var(name).ok().filter(|value| !value.is_empty());
        (self.namespace, self.context) = (variable("HELM_NAMESPACE"), variable("HELM_KUBECONTEXT"));
        let cluster = &mut self.cluster;
        cluster.server = variable("HELM_KUBEAPISERVER");
        cluster.token = variable("HELM_KUBETOKEN");
        cluster.certificate_authority = variable("HELM_KUBECAFILE").map(PathBuf::from);
        cluster.tls_server_name = variable("HELM_KUBETLS_SERVER_NAME");
        // These are the spellings of true that Go reads.
        cluster.insecure_skip_tls_verify = variable("HELM_KUBEINSECURE_SKIP_TLS_VERIFY")
            .is_some_and(|value| ["1", "t", "T", "true", "True", "TRUE"].contains(&value.as_str()));
        cluster.as_user = variable("HELM_KUBEASUSER");
        let groups = variable("HELM_KUBEASGROUPS").unwrap_or_default();
        cluster.as_groups = groups.split(',').map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned).collect();
    }
}
