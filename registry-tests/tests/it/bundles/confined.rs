//! A confined client connects only to allowed hosts, however another one is named. All servers are on loopback: the
//! rule about link-local addresses takes the same path, and is tested in `pkg-net` without a connection.

use std::sync::mpsc::{self, Receiver};

use pkg_bundle::{ChartRepository, Client, Digest, Event, GitSource, Login, Proxies, Selector, Settings};
use pkg_registry_tests::{Access, Fault, GitServer, Proxy, Registry, Seen};
use serde_json::json;

use super::{Machine, answer, bundle, chart, fails, listing, start, team};

/// For a server that answers every request itself.
pub(super) const NO_UPSTREAM: &str = "127.0.0.1:0";

pub(super) fn confined_to(hosts: &[&str]) -> Machine {
    Machine::with(|settings| confine(settings, hosts))
}

fn confine(settings: &mut Settings, hosts: &[&str]) {
    settings.confined = true;
    settings.allowed_hosts = hosts.iter().map(|host| host.to_string()).collect();
}

/// A server, and the requests that have reached it.
pub(super) fn watched(upstream: &str, decide: impl Fn(&Seen) -> Fault + Send + 'static) -> (Proxy, Receiver<Seen>) {
    let (sender, requests) = mpsc::channel();
    let server = Proxy::new(upstream, move |seen| {
        _ = sender.send(seen.clone());
        decide(seen)
    });
    (server, requests)
}

pub(super) fn redirect(status: u16, location: String) -> Fault {
    Fault::Answer(status, vec![("location", location)], Vec::new())
}

fn refusal(server: &Proxy) -> String {
    format!("{} is not an allowed host", server.host())
}

fn repository(host: &str, path: &str) -> GitSource {
    GitSource::new(&format!("http://{host}{path}"), "", None).unwrap()
}

#[tokio::test]
async fn a_download_and_its_redirects_stay_on_the_list_also_over_a_shared_connection() {
    let (other, requests) = watched(NO_UPSTREAM, |_| answer(200, "content"));
    let target = format!("http://{}/file", other.host());
    let location = target.clone();
    let listed = Proxy::new(NO_UPSTREAM, move |_| redirect(302, location.clone()));
    let first = format!("http://{}/file", listed.host());

    let free = Machine::with(|settings| settings.allowed_hosts = vec![listed.host()]);
    assert_eq!(free.client.download(&first, None).await.unwrap(), b"content");
    assert_eq!(requests.try_iter().count(), 1);
    let (sender, events) = mpsc::channel();
    let settings = Settings { confined: true, ..free.client.settings().clone() };
    let tenant = free.client.sibling(settings, move |event| drop(sender.send(event)));
    for url in [&target, &first] {
        assert!(fails(tenant.download(url, None).await, &refusal(&other)).contains("`allowedHosts`"));
    }
    assert_eq!(requests.try_iter().count(), 0);
    assert!(!events.try_iter().any(|event| matches!(event, Event::Retry { .. })));

    for hosts in [&[][..], &["127.0.0.0/8"], &[&listed.host(), &other.host()]] {
        assert_eq!(confined_to(hosts).client.download(&first, None).await.unwrap(), b"content");
    }
    let by_name = target.replace("127.0.0.1", "localhost");
    assert_eq!(confined_to(&["localhost"]).client.download(&by_name, None).await.unwrap(), b"content");
}

#[tokio::test]
async fn a_token_realm_a_blobs_redirect_and_an_indexs_url_stay_on_the_list() {
    let (upstream, registry) = start(Access::Open);
    Machine::new().client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    let (other, requests) = watched(upstream.host(), |_| Fault::Pass);
    let elsewhere = format!("http://{}", other.host());
    let listed = Proxy::new(upstream.host(), move |seen| match seen.path.as_str() {
        "/index.yaml" => {
            let digest = Digest::of(chart("1.0.0").archive()).hex();
            let entry = json!({"version": "1.0.0", "urls": [format!("{elsewhere}/web.tgz")], "digest": digest});
            answer(200, json!({"entries": {"web": [entry]}}).to_string())
        }
        path if path.starts_with("/v2/team/private/") => {
            Fault::Answer(401, vec![("www-authenticate", format!("Bearer realm=\"{elsewhere}/token\""))], Vec::new())
        }
        path if path.contains("/blobs/") => redirect(307, format!("{elsewhere}{path}")),
        _ => Fault::Pass,
    });
    let pull = async |client: &Client, host: &str, name: &str| {
        client.pull(&team(host).repository(name).unwrap(), &Selector::Stable).await
    };
    let machine = confined_to(&[&listed.host()]);
    for (host, name) in [(other.host(), "app"), (listed.host(), "app"), (listed.host(), "private")] {
        fails(pull(&machine.client, &host, name).await, &refusal(&other));
    }
    let charts = ChartRepository::new(&format!("http://{}", listed.host()), None).unwrap();
    fails(machine.client.pull_chart(&charts, "web", &Selector::Stable).await, &refusal(&other));
    assert_eq!(requests.try_iter().count(), 0);
    pull(&confined_to(&[&listed.host(), &other.host()]).client, &listed.host(), "app").await.unwrap();
}

#[tokio::test]
async fn git_follows_a_moved_repository_only_to_a_host_on_the_list() {
    let server = GitServer::open().unwrap();
    let commit = server.commit(&[("a.yaml", "a")]);
    let (other, requests) = watched(&server.host(), |_| Fault::Pass);
    let elsewhere = format!("http://{}", other.host());
    let listed = Proxy::new(&server.host(), move |seen| match seen.path.as_str() {
        "/repo/info/refs" => redirect(301, format!("/repo.git/info/refs?{}", seen.query)),
        "/moved/info/refs" => redirect(302, format!("{elsewhere}/repo.git/info/refs?{}", seen.query)),
        "/login/info/refs" => redirect(302, "/sign-in".into()),
        // It passes the check, and then sends `git` itself elsewhere.
        "/sly/info/refs" if seen.header("user-agent").starts_with("git/") => {
            redirect(302, format!("{elsewhere}/repo.git/info/refs?{}", seen.query))
        }
        _ => Fault::Pass,
    });
    let machine = confined_to(&[&listed.host()]);
    let fetch = async |host: String, path| machine.client.fetch_git(&repository(&host, path)).await;
    assert_eq!(fetch(listed.host(), "/repo").await.unwrap().commit, commit);
    fails(fetch(other.host(), "/repo.git").await, &refusal(&other));
    fails(fetch(listed.host(), "/moved").await, &refusal(&other));
    fails(fetch(listed.host(), "/login").await, "/sign-in, which is not a Git repository");
    fails(fetch(listed.host(), "/sly").await, "302");
    assert_eq!(requests.try_iter().count(), 0);

    let by_name = listed.host().replace("127.0.0.1", "localhost");
    let pinned = repository(&by_name, "/moved").at("", Some(&commit)).unwrap();
    let checkout = confined_to(&["localhost", &other.host()]).client.fetch_git(&pinned).await.unwrap();
    assert_eq!(listing(&checkout.files), [("a.yaml", "a")]);
}

#[tokio::test]
async fn git_follows_a_redirect_that_only_a_login_is_shown() {
    let server = GitServer::private().unwrap();
    let commit = server.commit(&[("a.yaml", "a")]);
    let front = Proxy::new(&server.host(), |seen| match seen.path.as_str() {
        "/old/info/refs" if !seen.header("authorization").is_empty() => {
            redirect(301, format!("/repo.git/info/refs?{}", seen.query))
        }
        _ => Fault::Pass,
    });
    let machine = Machine::with(|settings| {
        confine(settings, &[]);
        settings.logins = vec![(front.host(), Login::password(Registry::USER, Registry::PASSWORD))];
    });
    assert_eq!(machine.client.fetch_git(&repository(&front.host(), "/old")).await.unwrap().commit, commit);
}

#[tokio::test]
async fn submodules_lfs_and_ssh_stay_on_the_list() {
    let server = GitServer::open().unwrap();
    let (other, requests) = watched(&server.host(), |_| Fault::Pass);
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid {}\nsize 1\n", Digest::of(b"a"));
    let modules = format!("[submodule \"inner\"]\npath = inner\nurl = http://{}/repo.git", other.host());
    let first = server.commit(&[("large/a.yaml", &pointer), (".gitmodules", &modules)]);
    server.commit(&[(".lfsconfig", &format!("[lfs]\nurl = http://{}/lfs", other.host()))]);
    server.git(&format!("update-index --add --cacheinfo 160000,{first},inner"));
    server.git("commit --message=submodule");
    let offer = json!({"objects": [{"actions": {"download": {"href": format!("http://{}/a", other.host())}}}]});
    let listed = Proxy::new(&server.host(), move |seen| match seen.path.ends_with("/objects/batch") {
        true => answer(200, offer.to_string()),
        false => Fault::Pass,
    });
    let machine = Machine::with(|settings| {
        confine(settings, &[&listed.host()]);
        settings.ssh = Some(pkg_bundle::SshIdentity { key: String::new(), known_hosts: String::new() });
    });
    let whole = repository(&listed.host(), GitServer::PATH);
    for source in [
        whole.at("inner", None),
        whole.at("large", None),
        whole.at("large", Some(&first)),
        GitSource::new(&format!("ssh://git@{}/repo.git", other.host()), "", None),
    ] {
        fails(machine.client.fetch_git(&source.unwrap()).await, &refusal(&other));
    }
    assert_eq!(requests.try_iter().count(), 0);
}

#[tokio::test]
async fn the_operators_proxy_need_not_be_on_the_list_but_what_is_asked_of_it_must() {
    let server = GitServer::open().unwrap();
    let commit = server.commit(&[("a.yaml", "a")]);
    let decide = |seen: &Seen| if seen.path == "/file" { answer(200, "content") } else { Fault::Pass };
    let (proxy, requests) = watched(&server.host(), decide);
    let Machine { client, .. } = &Machine::with(|settings| {
        confine(settings, &["listed.test"]);
        settings.proxies = Proxies::read(|name| (name == "HTTP_PROXY").then(|| proxy.host()));
    });
    fails(client.download("http://other.test/file", None).await, "other.test:80 is not an allowed host");
    fails(client.fetch_git(&repository("other.test", GitServer::PATH)).await, "other.test:80 is not an allowed host");
    assert_eq!(requests.try_iter().count(), 0);
    assert_eq!(client.download("http://listed.test/file", None).await.unwrap(), b"content");
    assert_eq!(client.fetch_git(&repository("listed.test", GitServer::PATH)).await.unwrap().commit, commit);
}
