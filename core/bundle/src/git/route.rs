//! Keeps a confined `git` to the places that the client may connect to.
//!
//! `git` and `ssh` would look names up and follow redirects by themselves. So they are given addresses that were
//! checked here, and a redirect is followed by the client's own HTTP, which checks each step.

use std::net::IpAddr;

use pkg_document::Diagnostic;
use pkg_net::Destination;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use tokio::runtime::Handle;

use super::program::{Git, MAX_PRINTED, Route, SSH, user_and_password};
use crate::http::{Request, look_up};
use crate::urls::{parse_any_url, shown};
use crate::{Client, Login, Result};

/// What Git appends to a repository's URL for its first request.
const FIRST_PATH: &str = "/info/refs";
const FIRST_QUERY: &str = "service=git-upload-pack";

impl Git {
    /// Runs `work` with the URL that `git` is to be given. It runs again if the repository has moved, or if `ssh` cannot
    /// connect and the host has another address.
    pub(super) fn with_remote<T>(
        &mut self,
        client: &Client,
        remote: &str,
        work: impl Fn(&mut Self, &str) -> Result<T>,
    ) -> Result<T> {
        if !client.settings().confined {
            return work(self, remote);
        }
        let url = parse_any_url(remote)?;
        let outcome = self.try_routes(client, &url, &work);
        // A confined `git` has no locale, so these are its words.
        if outcome.is_ok() || url.scheme() == "ssh" || !self.has_said("The requested URL returned error: 30") {
            return outcome;
        }
        let moved = client.moved_repository(&url)?;
        if moved.origin() != url.origin() {
            self.log_in(&moved, client.given_login(&moved));
        }
        self.try_routes(client, &moved, &work)
    }

    fn try_routes<T>(&mut self, client: &Client, url: &Url, work: impl Fn(&mut Self, &str) -> Result<T>) -> Result<T> {
        let mut outcome = Err(Diagnostic::error("the host has no address"));
        for route in client.routes(url)? {
            self.route = route;
            // The parser's own spelling has the host that was checked.
            outcome = work(self, url.as_str());
            if outcome.is_ok() || !self.has_said("ssh: connect to host") {
                break;
            }
        }
        outcome
    }
}

/// These block, so they are for the thread that runs `git`.
impl Client {
    /// The ways to try, in order.
    fn routes(&self, url: &Url) -> Result<Vec<Route>> {
        let destination = Destination::check(url, &self.settings().allowed_hosts)?;
        if url.scheme() == "ssh" {
            let known_hosts = self.settings().ssh.as_ref().map_or("", |identity| &identity.known_hosts);
            let route = |address| ssh_route(&destination, address, known_hosts);
            return Ok(self.addresses(&destination)?.into_iter().map(route).collect());
        }
        // This also keeps the dumb protocol from following `http-alternates`.
        let mut route = Route { settings: vec!["http.followRedirects=false".into()], variables: Vec::new() };
        match self.settings().proxies.for_url(url)? {
            // Without `no_proxy`, `git` cannot decide to connect by itself.
            Some(proxy) => route.variables.push(("all_proxy", proxy_for_git(&proxy).into())),
            None => route.settings.push(pin(&destination, &self.addresses(&destination)?)),
        }
        Ok(vec![route])
    }

    /// Where the repository is that `url` redirects to. Git, too, follows only the redirects of its first request.
    fn moved_repository(&self, url: &Url) -> Result<Url> {
        let login =
            self.given_login(url).and_then(user_and_password).map(|(user, password)| Login::password(user, password));
        let mut first = url.clone();
        first.set_path(&format!("{}{FIRST_PATH}", url.path().trim_end_matches('/')));
        first.set_query(Some(FIRST_QUERY));
        if login.is_some() {
            // A user in the URL would be sent as a second login.
            _ = first.set_username("");
        }
        let request = Request { limit: MAX_PRINTED, ..Request::new(Method::GET, first) }
            .header(AUTHORIZATION, login.as_ref().and_then(Login::header))
            // With this version the answer does not list every ref.
            .header(HeaderName::from_static("git-protocol"), HeaderValue::from_static("version=2"));
        // Any status will do, since `git` asks again and has the login for the new place.
        let reached = Handle::current().block_on(self.send(&request))?.url;
        let path = reached.path().strip_suffix(FIRST_PATH).ok_or_else(|| {
            Diagnostic::error(format!("it redirects to {}, which is not a Git repository", shown(&reached)))
        })?;
        let mut moved = reached.clone();
        moved.set_path(path);
        moved.set_query(None);
        moved.set_fragment(None);
        _ = moved.set_password(None);
        _ = moved.set_username(if moved.origin() == url.origin() { url.username() } else { "" });
        Ok(moved)
    }

    fn addresses(&self, Destination { host, .. }: &Destination) -> Result<Vec<IpAddr>> {
        Handle::current().block_on(self.wait_for(host, look_up(host)))?.map_err(|error| match error.downcast() {
            Ok(refusal) => *refusal,
            Err(error) => Diagnostic::error(format!("cannot reach {host}: {error}")),
        })
    }
}

/// The `*` stands for every name, so the pin holds however curl reads the URL's. Git has this setting since 2.37.
fn pin(destination: &Destination, addresses: &[IpAddr]) -> String {
    let written = |address: &IpAddr| if address.is_ipv6() { format!("[{address}]") } else { address.to_string() };
    let addresses: Vec<String> = addresses.iter().map(written).collect();
    format!("http.curloptResolve=*:{}:{}", destination.port, addresses.join(","))
}

/// A URL leaves port 80 out, and curl's default for a proxy is 1080.
fn proxy_for_git(proxy: &Url) -> String {
    let port = proxy.port_or_known_default().filter(|_| proxy.port().is_none());
    format!("{}://{}{}", proxy.scheme(), proxy.authority(), port.map(|port| format!(":{port}")).unwrap_or_default())
}

fn ssh_route(Destination { host, port }: &Destination, address: IpAddr, known_hosts: &str) -> Route {
    // `ssh` looks for `[host]:port` and then for the bare name, but with an alias it looks only for that.
    let names = known_hosts.lines().flat_map(|line| line.split([' ', '\t', ',']));
    let is_listed = |wanted: &str| names.clone().any(|name| name.eq_ignore_ascii_case(wanted));
    let with_port = format!("[{host}]:{port}");
    let alias = if *port == 22 || is_listed(host) && !is_listed(&with_port) { host.clone() } else { with_port };
    // The first value of an option counts, so these win over the `-p` and the host that Git appends.
    // No value holds a quote, since the host is a plain name or an address.
    let options = format!("-o HostName={address} -o Port={port} -o 'HostKeyAlias={alias}' -o CheckHostIP=no");
    Route { settings: Vec::new(), variables: vec![("GIT_SSH_COMMAND", format!("{SSH} {options}").into())] }
}
