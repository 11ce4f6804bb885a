//! The flags that override the kubeconfig. Each has kubectl's name, and Helm's as an alias.

use std::path::PathBuf;
use std::time::Duration;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use pkg_core::ClusterOverrides;

use crate::duration;

/// A short `--timeout` is meant for the objects, and must not cut off a webhook, which has 10 s by default.
const SHORTEST_IMPLIED_TIMEOUT: Duration = Duration::from_secs(12);
/// A longer `--timeout` leaves requests their default.
const LONGEST_IMPLIED_TIMEOUT: Duration = Duration::from_secs(90);

#[derive(Args)]
pub(crate) struct ClusterFlags {
    /// Make every request to the cluster as this user
    #[arg(long = "as", visible_alias = "kube-as-user", value_name = "USER", global = true, hide_short_help = true)]
    as_user: Option<String>,
    /// A group of that user; may be repeated
    #[arg(long, visible_alias = "kube-as-group", value_name = "GROUP", global = true, hide_short_help = true)]
    as_group: Vec<String>,
    /// That user's UID
    #[arg(long, value_name = "UID", global = true, hide_short_help = true)]
    as_uid: Option<String>,
    /// The kubeconfig cluster to use, in place of the context's
    #[arg(long = "cluster", value_name = "NAME", global = true, hide_short_help = true)]
    kube_cluster: Option<String>,
    /// The kubeconfig user to use, in place of the context's
    #[arg(long = "user", value_name = "NAME", global = true, hide_short_help = true)]
    kube_user: Option<String>,
    /// The API server's URL
    #[arg(
        long = "server",
        visible_alias = "kube-apiserver",
        value_name = "URL",
        global = true,
        hide_short_help = true
    )]
    kube_server: Option<String>,
    /// A bearer token for the cluster; HELM_KUBETOKEN keeps it out of the list of processes
    #[arg(long = "token", visible_alias = "kube-token", value_name = "TOKEN", global = true, hide_short_help = true)]
    kube_token: Option<String>,
    /// Trust only this authority for the API server's certificate
    #[arg(long, visible_alias = "kube-ca-file", value_name = "FILE", global = true, hide_short_help = true)]
    certificate_authority: Option<String>,
    /// A client certificate for the cluster
    #[arg(long, value_name = "FILE", global = true, hide_short_help = true)]
    client_certificate: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE", global = true, hide_short_help = true)]
    client_key: Option<PathBuf>,
    /// The name to expect in the API server's certificate
    #[arg(long, visible_alias = "kube-tls-server-name", value_name = "NAME", global = true, hide_short_help = true)]
    tls_server_name: Option<String>,
    /// Accept any certificate from the API server, so that anyone on the way can pose as it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[arg(global = true, hide_short_help = true, hide_possible_values = true)]
    kube_insecure_skip_tls_verify: Option<bool>,
    /// How long one request to the cluster may take, with its retries [default: 90s, or a shorter --timeout]
    #[arg(long, value_parser = seconds_or_duration, value_name = "DURATION", global = true, hide_short_help = true)]
    request_timeout: Option<Duration>,
}

/// kubectl takes a bare number for seconds here.
fn seconds_or_duration(text: &str) -> Result<Duration, &'static str> {
    text.parse().map(Duration::from_secs).or_else(|_| duration(text))
}

impl ClusterFlags {
    /// `cluster` holds what Helm's variables say. A flag wins over its variable.
    pub(crate) fn apply_to(self, cluster: &mut ClusterOverrides) {
        cluster.as_user = self.as_user.or(cluster.as_user.take());
        if !self.as_group.is_empty() {
            cluster.as_groups = self.as_group;
        }
        cluster.as_uid = self.as_uid;
        (cluster.cluster, cluster.user) = (self.kube_cluster, self.kube_user);
        cluster.server = self.kube_server.or(cluster.server.take());
        cluster.token = self.kube_token.or(cluster.token.take());
        cluster.certificate_authority =
            self.certificate_authority.map(PathBuf::from).or(cluster.certificate_authority.take());
        (cluster.client_certificate, cluster.client_key) = (self.client_certificate, self.client_key);
        cluster.tls_server_name = self.tls_server_name.or(cluster.tls_server_name.take());
        cluster.insecure_skip_tls_verify =
            self.kube_insecure_skip_tls_verify.unwrap_or(cluster.insecure_skip_tls_verify);
        cluster.request_timeout = self.request_timeout;
    }
}

/// Whoever types a short `--timeout` does not want to wait longer than that for one request, or for a plugin.
pub(crate) fn follow_timeout(matches: &ArgMatches, cluster: &mut ClusterOverrides) {
    let Some((_, arguments)) = matches.subcommand() else { return };
    if let Ok(Some(&timeout)) = arguments.try_get_one::<Duration>("timeout")
        && arguments.value_source("timeout") == Some(ValueSource::CommandLine)
    {
        let timeout = timeout.max(SHORTEST_IMPLIED_TIMEOUT);
        cluster.plugin_timeout = Some(timeout);
        if timeout < LONGEST_IMPLIED_TIMEOUT {
            cluster.request_timeout.get_or_insert(timeout);
        }
    }
}
