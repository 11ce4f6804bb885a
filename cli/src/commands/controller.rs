//! Runs the controller.

use std::io::Write;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use pkg_controller::{Entry, Level, Options, Webhook, WebhookFormat};
use pkg_core::{Config, Documents, Event};

use super::{Context, Result};
use crate::duration;
use crate::signals::asked_to_stop;

#[derive(Args)]
#[command(after_help = "\
With -n it keeps to that namespace. It logs JSON lines on stderr.

Examples:
  pkg controller --print-crds | kubectl apply --server-side -f -
  pkg controller -n ops")]
pub(crate) struct Controller {
    /// Print the definitions of the resources that it follows, and stop
    #[arg(long)]
    print_crds: bool,
    /// Where to serve /healthz, /readyz and /metrics
    #[arg(long, default_value = "127.0.0.1:8080", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// Also reconcile PackageInstall, App and PackageRepository, in kapp-controller's place
    #[arg(long)]
    carvel: bool,
    /// The namespace whose Packages all others see
    #[arg(long, default_value = "kapp-controller-packaging-global", value_name = "NAME", requires = "carvel")]
    carvel_global_namespace: String,
    /// Take the resources with the label packaging.pkg/shard=NAME [default: those without that label]
    #[arg(long, value_name = "NAME", value_parser = shard)]
    shard: Option<String>,
    /// How many releases to fetch, render or write at once
    #[arg(long, default_value_t = 8, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
    /// How many of those may render at once, each in a process of its own
    #[arg(long, default_value_t = 3, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=256))]
    renders: u16,
    /// The memory that one render may take, such as 512Mi or 2Gi
    #[arg(long, default_value = "512Mi", value_name = "SIZE", value_parser = size)]
    render_memory: u64,
    /// The processor time that one render may take
    #[arg(long, default_value = "1m", value_name = "DURATION", value_parser = duration)]
    render_time: Duration,
    /// Fetch from and notify only this host, with its subdomains, or this network; repeatable [default: any that is not link-local]
    #[arg(long, value_name = "HOST", value_parser = allowed_host)]
    allowed_host: Vec<String>,
    /// A webhook that is told of every resource's failures, recoveries and pending syncs
    #[arg(long, env = "PKG_WEBHOOK_URL", hide_env_values = true, value_name = "URL")]
    webhook_url: Option<String>,
    /// What that webhook gets
    #[arg(long, default_value = "json", value_name = "FORMAT", value_parser = ["json", "slack"])]
    webhook_format: String,
    /// Where the leader's Lease is [default: -n, else the context's namespace]
    #[arg(long, value_name = "NAME")]
    lease_namespace: Option<String>,
    /// How long the leader's Lease and a release's lock outlive a process that dies
    #[arg(long, default_value = "15s", env = "PKG_LOCK_DURATION", value_parser = duration, value_name = "DURATION")]
    lease_duration: Duration,
    /// Act at once, without a Lease; only one such process may run
    #[arg(long, conflicts_with = "lease_namespace")]
    no_leader_election: bool,
}

fn shard(text: &str) -> std::result::Result<String, &'static str> {
    let is_plain = text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let fits = is_plain && (1..=40).contains(&text.len()) && text.trim_matches('-') == text;
    fits.then(|| text.to_owned()).ok_or("use up to 40 lower-case letters and digits, with `-` between them")
}

fn allowed_host(text: &str) -> std::result::Result<String, String> {
    pkg_net::check_allowed_host(text).map(|()| text.to_owned()).map_err(|error| error.to_string())
}

/// Less would not hold a render's stacks.
fn size(text: &str) -> std::result::Result<u64, &'static str> {
    pkg_document::parse_size(text)
        .filter(|bytes| *bytes >= 192 << 20)
        .ok_or("write a whole number with Mi or Gi, and at least 192Mi")
}

impl Controller {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        if self.print_crds {
            return context.terminal.documents(&Documents::from_json(pkg_controller::definitions(self.carvel)), false);
        }
        let (mut config, is_verbose): (Config, _) =
            (context.pkg.config().clone(), context.arguments.get_flag("verbose"));
        config.allowed_hosts = self.allowed_host;
        let log = Arc::new(move |entry: Entry| {
            if is_verbose || entry.level() != Level::Debug {
                _ = writeln!(std::io::stderr().lock(), "{}", serde_json::json!(entry));
            }
        });
        let options = Options {
            namespace: config.namespace.clone(),
            shard: self.shard,
            listen: self.listen,
            concurrency: self.concurrency.into(),
            renders: self.renders.into(),
            render_memory: self.render_memory,
            render_time: self.render_time.max(Duration::from_secs(1)),
            webhook: self.webhook_url.map(|url| Webhook {
                url: url.trim().to_owned(),
                format: if self.webhook_format == "slack" { WebhookFormat::Slack } else { WebhookFormat::Json },
            }),
            lease_namespace: match self.lease_namespace {
                _ if self.no_leader_election => None,
                None => Some(context.pkg.namespace().await),
                given => given,
            },
            lease_duration: self.lease_duration,
            carvel: self.carvel.then_some(self.carvel_global_namespace),
            describe: crate::output::plain_plan,
            log: log.clone(),
        };
        let events = Arc::new(move |event| match event {
            Event::Warning(report) => log(Entry::new(Level::Warning, report.message)),
            Event::LockHeld { holder } => log(Entry::new(Level::Info, format!("standing by, as {holder} leads"))),
            _ => {}
        });
        let asked = asked_to_stop();
        let stop = async {
            match asked {
                Ok(asked) => asked.await,
                Err(_) => std::future::pending().await,
            }
        };
        pkg_controller::run(&config, events, options, stop).await
    }
}
