//! The documented ways of hosted registries, played by a proxy in front of a real one.

use std::sync::mpsc;

use pkg_bundle::{Artifact, Event, PushOutcome, Selector, Shipment};
use pkg_registry_tests::{Access, Fault, Proxy};
use serde_json::json;

use super::{Machine, answer, bundle, chart, fails, known_types_only, refusal, start, team};

#[tokio::test]
async fn tags_are_paged_by_link_alone() {
    let server = start(Access::Open).0;
    let proxy = Proxy::new(server.host(), |seen| {
        let link =
            |token: &str| format!("<{0}?last=x>; rel=\"prev\"; title=next, <{0}?last={token}>; rel=next", seen.path);
        let (minors, link) = match seen.query.as_str() {
            "" => (0..100, Some(link("empty"))),
            "last=empty" => (0..0, Some(link("rest"))),
            "last=rest" => (100..200, None),
            _ => return refusal(405, "UNSUPPORTED", "Invalid next token provided"),
        };
        let tags: Vec<String> = minors.map(|minor| format!("1.{minor}.0")).collect();
        Fault::Answer(200, Vec::from_iter(link.map(|link| ("link", link))), json!({"tags": tags}).to_string().into())
    });
    let versions = Machine::new().client.versions(&team(&proxy.host()).repository("app").unwrap()).await.unwrap();
    assert_eq!((versions.len(), versions[0].original()), (200, "1.199.0"));

    let circle = Proxy::new(server.host(), |seen| {
        Fault::Answer(200, vec![("link", format!("<{}>; rel=\"next\"", seen.path))], br#"{"tags": ["1.0.0"]}"#.into())
    });
    assert_eq!(
        Machine::new().client.versions(&team(&circle.host()).repository("app").unwrap()).await.unwrap().len(),
        1
    );
}

#[tokio::test]
async fn a_forbidden_tag_is_absent_only_if_the_list_lacks_it() {
    let ((server, direct), machine) = (start(Access::Open), Machine::new());
    let forbidding = |part: &'static str| {
        Proxy::new(server.host(), move |seen| match !seen.is_write && seen.path.contains(part) {
            true => refusal(403, "UNAUTHORIZED", "no permission for manifest"),
            false => Fault::Pass,
        })
    };
    let (tags, everything) = (forbidding("/manifests/"), forbidding("/team/"));
    let push = async |proxy: &Proxy, version, content, force| {
        machine.client.push(&team(&proxy.host()), &bundle(version, content), force).await.map(|it| it.outcome)
    };
    assert_eq!(push(&tags, "1.0.0", "a", false).await.unwrap(), PushOutcome::Created);
    assert_eq!(push(&tags, "1.1.0", "a", false).await.unwrap(), PushOutcome::Created);
    fails(push(&tags, "1.0.0", "b", false).await, "--force");
    fails(push(&everything, "1.0.0", "b", false).await, "no permission for manifest");
    let (app, first) = (direct.repository("app").unwrap(), Selector::Tag("1.0.0".into()));
    assert_eq!(machine.client.resolve(&app, &first).await.unwrap().digest, bundle("1.0.0", "a").digest());
    push(&everything, "1.0.0", "b", true).await.unwrap();
    assert_eq!(machine.client.resolve(&app, &first).await.unwrap().digest, bundle("1.0.0", "b").digest());

    let shipment = Shipment::new(app, Some("1.1.0".into()), bundle("1.1.0", "a").digest(), Vec::new());
    let copy = team(&tags.host()).repository("copy").unwrap();
    assert_eq!(machine.client.copy(&shipment, &copy, false).await.unwrap().blobs_copied, 2);
}

#[tokio::test]
async fn a_bundle_goes_as_an_image_where_its_media_types_are_refused() {
    let ((server, lenient), machine, built) = (start(Access::Open), Machine::new(), bundle("1.0.0", "a"));
    let proxy = Proxy::new(server.host(), known_types_only);
    let (client, strict) = (&machine.client, pkg_bundle::Registry::parse(&format!("{}/strict", proxy.host())).unwrap());
    let pushed = client.push(&strict, &built, false).await.unwrap();
    let says_so = |event| matches!(event, Event::Warning(text) if text.contains(&pushed.digest.to_string()));
    assert!(pushed.digest != built.digest() && machine.events.try_iter().any(says_so));

    // What is published in this form must keep its digest.
    assert_eq!(pushed.digest.to_string(), "sha256:93bc381256220ed1a7a359e85580b23aaabe9f6c4bfea169f456b4056f9f7653");

    let pulled = Machine::new().client.pull(&pushed.repository, &Selector::Stable).await.unwrap();
    assert_eq!((pulled.artifact, pulled.digest), (Artifact::Bundle, pushed.digest));
    assert!(pulled.metadata == built.package().metadata && pulled.files.iter().eq(built.package().files.iter()));
    for force in [false, true] {
        let again = client.push(&strict, &built, force).await.unwrap();
        assert_eq!((again.outcome, again.digest), (PushOutcome::Unchanged, pushed.digest));
    }
    fails(client.push(&strict, &bundle("1.0.0", "b"), false).await, "--force");
    assert_eq!(client.push(&strict, &chart("1.0.0"), false).await.unwrap().digest, chart("1.0.0").digest());

    let own = client.push(&lenient, &built, false).await.unwrap();
    assert_eq!(own.digest, built.digest());
    let shipment = Shipment::new(own.repository, Some(own.tag), own.digest, Vec::new());
    let said = fails(client.copy(&shipment, &strict.repository("copy").unwrap(), false).await, "`pkg push`");
    assert!(said.contains("unknown media type: application/vnd.pkg.bundle"), "{said}");
}

#[tokio::test]
async fn a_manifest_is_fetched_again_only_when_its_tag_has_moved() {
    let (server, direct) = start(Access::Open);
    for answers_head in [true, false] {
        let (sender, requests) = mpsc::channel();
        let proxy = Proxy::new(server.host(), move |seen| {
            if seen.path.contains("/manifests/") {
                sender.send(seen.method.clone()).unwrap();
            }
            if seen.method == "HEAD" && !answers_head { answer(405, "") } else { Fault::Pass }
        });
        let (machine, app) = (Machine::new(), team(&proxy.host()).repository("app").unwrap());
        let unmoved = if answers_head { "HEAD" } else { "HEAD GET" };
        for (content, expected) in [("a", "GET"), ("a", unmoved), ("b", "HEAD GET"), ("b", unmoved)] {
            let pushed = Machine::new().client.push(&direct, &bundle("1.0.0", content), true).await.unwrap();
            assert_eq!(machine.client.pull(&app, &Selector::Stable).await.unwrap().digest, pushed.digest);
            assert_eq!(requests.try_iter().collect::<Vec<_>>().join(" "), expected);
        }
    }
}

#[tokio::test]
async fn a_registrys_warning_is_passed_on() {
    let (server, machine) = (start(Access::Open).0, Machine::new());
    let proxy = Proxy::new(server.host(), |_| {
        let warnings =
            [r#"299 - "the \"app\" is moving""#, r#"110 cache "stale""#].map(|text| ("warning", text.into()));
        Fault::Answer(200, warnings.into(), br#"{"tags": ["1.0.0"]}"#.into())
    });
    machine.client.versions(&team(&proxy.host()).repository("app").unwrap()).await.unwrap();
    let warnings = machine.events.try_iter().filter(|event| matches!(event, Event::Warning(_)));
    assert_eq!(warnings.collect::<Vec<_>>(), [Event::Warning(format!("{} says: the \"app\" is moving", proxy.host()))]);
}

#[tokio::test]
async fn a_refusal_shows_its_detail_and_no_login() {
    let server = start(Access::Open).0;
    let cases = [
        (400, r#"{"errors": [{"code": "X", "message": "bad", "detail": {"quota": 5}}]}"#, r#"X: bad: {"quota":5}"#),
        (403, r#"{"errors": [{"code": "DENIED", "detail": "billing is off"}]}"#, "DENIED: billing is off"),
        (401, r#"{"details": "the password hunter2 has expired"}"#, "the password *** has expired"),
        (412, "blocked by policy\u{1b}[2J\nmore", "blocked by policy [2J"),
        (429, r#"{"errors": [{"code": "TOOMANYREQUESTS", "message": "pull rate limit"}]}"#, "pull rate limit"),
    ];
    for (status, body, expected) in cases {
        let proxy = Proxy::new(server.host(), move |seen| match seen.header("authorization") {
            "" => Fault::Answer(401, vec![("www-authenticate", "Basic realm=a".into())], Vec::new()),
            _ => answer(status, body),
        });
        let machine = Machine::with(|it| it.logins.push((proxy.host(), pkg_bundle::Login::password("a", "hunter2"))));
        fails(machine.client.versions(&team(&proxy.host()).repository("app").unwrap()).await, expected);
    }
}

#[tokio::test]
async fn a_build_that_does_not_exist_is_not_replaced_by_another() {
    let ((_server, registry), machine) = (start(Access::Open), Machine::new());
    for version in ["1.1.0+up2", "1.1.0+up3"] {
        machine.client.push(&registry, &bundle(version, "a"), false).await.unwrap();
    }
    let app = registry.repository("app").unwrap();
    let resolve = async |range| machine.client.resolve(&app, &Selector::parse(range).unwrap()).await;
    assert_eq!(resolve("v1.1.0+up2").await.unwrap().tag.unwrap(), "1.1.0_up2");
    assert_eq!(resolve("1.1.0").await.unwrap().tag.unwrap(), "1.1.0_up3");
    fails(resolve("1.1.0+up9").await, "matches `1.1.0+up9`");
}
