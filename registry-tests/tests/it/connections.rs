//! Certificates and proxies, for registries, chart repositories and Git alike.

use std::sync::{Arc, mpsc};

use pkg_registry_tests::{Access, Fault, GitServer, Proxy, Registry};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use serde_json::json;

use crate::desk::{Desk, config_map};

type Issuer = CertifiedIssuer<'static, KeyPair>;

/// A certificate as `openssl req -x509` makes it: self-signed, and marked as an authority. It is written as `NAME.crt`.
fn self_signed(desk: &Desk, name: &str, host: &str, change: impl FnOnce(&mut CertificateParams)) -> Issuer {
    let mut parameters = CertificateParams::new([host.to_owned()]).unwrap();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.distinguished_name.push(DnType::CommonName, name);
    change(&mut parameters);
    let issuer = CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap();
    desk.write(&format!("{name}.crt"), issuer.pem());
    issuer
}

/// Serves `upstream` under a certificate. With `clients`, it asks for one that this authority signed.
fn behind_tls(upstream: &str, own: &Issuer, clients: Option<&Issuer>, files: Vec<(&'static str, Vec<u8>)>) -> Proxy {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |authority| {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(authority.der().clone()).unwrap();
        WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap()
    });
    let config = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::try_from(own.key().serialize_der()).unwrap();
    let config = config.with_client_cert_verifier(verifier).with_single_cert(vec![own.der().clone()], key).unwrap();
    Proxy::with_tls(upstream, config, move |seen| match files.iter().find(|(path, _)| *path == seen.path) {
        Some((_, content)) => Fault::Answer(200, Vec::new(), content.clone()),
        None => Fault::Pass,
    })
}

/// A registry and a Git repository, each with a package that says `reached`, and the files of a chart repository.
fn sources(desk: &Desk) -> (Registry, GitServer, Vec<(&'static str, Vec<u8>)>) {
    let (registry, git) = (Registry::start(Access::Open).unwrap(), GitServer::open().unwrap());
    let object = config_map("app", json!({"word": "reached"})).to_string();
    git.commit(&[("all.yaml", &object)]);
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/all.yaml", object);
    desk.run(&format!("pkg push ./app --registry {}", registry.host()));
    desk.run("pkg build ./app");
    let index = json!({"entries": {"app": [{"version": "1.0.0", "urls": ["app.tgz"]}]}}).to_string();
    let archive = std::fs::read(desk.path("app-1.0.0.tgz")).unwrap();
    (registry, git, vec![("/index.yaml", index.into()), ("/app.tgz", archive)])
}

#[test]
fn a_self_signed_certificate_is_its_own_authority_while_it_fits_the_host() {
    let mut desk = Desk::offline();
    let (registry, git, charts) = sources(&desk);
    let own = self_signed(&desk, "own", "127.0.0.1", |_| {});
    self_signed(&desk, "other", "127.0.0.1", |_| {});
    let fronts = [behind_tls(registry.host(), &own, None, charts), behind_tls(&git.host(), &own, None, Vec::new())];
    let [host, git_host] = fronts.each_ref().map(Proxy::host);
    let from_git = format!("git+https://{git_host}/repo.git");
    for package in [&format!("oci://{host}/app"), &format!("app --repo https://{host}"), &from_git] {
        desk.fails(&format!("pkg render {package} --ca-file other.crt"));
        desk.run(&format!("pkg render {package} --ca-file other.crt --ca-file own.crt")).has(&["reached"]);
    }

    let expired = self_signed(&desk, "expired", "127.0.0.1", |it| it.not_after = rcgen::date_time_ymd(2001, 1, 1));
    let misnamed = self_signed(&desk, "misnamed", "elsewhere.test", |_| {});
    for (name, certificate, cause) in [("expired", expired, "Expired"), ("misnamed", misnamed, "not valid for name")] {
        let front = behind_tls(registry.host(), &certificate, None, Vec::new());
        desk.fails(&format!("pkg render oci://{}/app --ca-file {name}.crt", front.host())).has(&[cause]);
    }

    // The flag adds to what is trusted already.
    desk.set_variable("GIT_SSL_CAINFO", desk.path("own.crt").display());
    desk.set_variable("SSL_CERT_FILE", desk.path("own.crt").display());
    desk.run(&format!("pkg render {from_git} --ca-file other.crt"));
    desk.run(&format!("pkg render oci://{host}/app --ca-file other.crt"));
}

#[test]
fn a_client_certificate_is_shown_and_a_chart_repository_keeps_it() {
    let desk = Desk::offline();
    let (registry, git, charts) = sources(&desk);
    let (own, clients) = (self_signed(&desk, "own", "127.0.0.1", |_| {}), self_signed(&desk, "clients", "ca", |_| {}));
    let key = KeyPair::generate().unwrap();
    desk.write("me.crt", CertificateParams::default().signed_by(&key, &clients).unwrap().pem());
    desk.write("me.key", key.serialize_pem());
    desk.write("wrong.key", KeyPair::generate().unwrap().serialize_pem());
    let fronts = [(registry.host(), charts), (&git.host(), Vec::new())]
        .map(|(upstream, files)| behind_tls(upstream, &own, Some(&clients), files));
    let [host, git_host] = fronts.each_ref().map(Proxy::host);
    let flags = "--ca-file own.crt --cert-file me.crt --key-file me.key";
    for package in
        [format!("oci://{host}/app"), format!("app --repo https://{host}"), format!("git+https://{git_host}/repo.git")]
    {
        desk.fails(&format!("pkg render {package} --ca-file own.crt"));
        desk.run(&format!("pkg render {package} {flags}")).has(&["reached"]);
    }
    let render = format!("pkg render app --repo https://{host} --ca-file own.crt --cert-file me.crt");
    desk.fails(&format!("{render} --key-file wrong.key")).has(&["wrong.key is not the key of"]);
    desk.fails(&render).has(&["me.crt holds no private key"]);

    desk.run(&format!("pkg repo add charts https://{host} {flags}"));
    desk.run("pkg render charts/app").has(&["reached"]);
    desk.fails(&format!("pkg versions oci://{host}/app"));
}

#[test]
fn every_kind_of_source_follows_the_proxy_variables() {
    let mut desk = Desk::offline();
    let (_registry, git, charts) = sources(&desk);
    let (sender, requests) = mpsc::channel();
    // It answers for any host, so no name is ever looked up.
    let proxy = Proxy::new(&git.host(), move |seen| {
        sender.send((seen.header("host").to_owned(), seen.header("proxy-authorization").to_owned())).unwrap();
        let file = charts.iter().find(|(path, _)| *path == seen.path);
        file.map_or(Fault::Answer(404, Vec::new(), Vec::new()), |it| Fault::Answer(200, Vec::new(), it.1.clone()))
    });
    for name in ["http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"] {
        desk.set_variable(name, "");
    }
    desk.set_variable("HTTP_PROXY", format!("a:b@{}", proxy.host()));
    desk.run("pkg render app --repo http://charts.invalid").has(&["reached"]);
    assert_eq!(requests.try_iter().last().unwrap(), ("charts.invalid".into(), "Basic YTpi".into()));
    desk.fails("pkg render git+http://git.invalid/repo.git");
    assert_eq!(requests.try_iter().last().unwrap().0, "git.invalid");
    desk.run(&format!("pkg render git+{}", git.url())).has(&["reached"]);
    assert_eq!(requests.try_iter().count(), 0);

    desk.set_variable("NO_PROXY", ".a.localhost");
    let host = git.host().replace("127.0.0.1", "a.localhost");
    desk.fails(&format!("pkg render git+http://{host}/repo.git"));
    assert_eq!(requests.try_iter().last().unwrap().0, host);
}
