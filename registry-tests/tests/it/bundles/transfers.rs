//! Pushing and pulling: the cache, TLS, paging and retries.

use std::fs;
use std::time::Duration;

use pkg_bundle::{Digest, Direction, Event, PushOutcome, Selector};
use pkg_registry_tests::{Access, Fault, Proxy};

use super::{Machine, answer, bundle, fails, listing, start, team};

#[tokio::test]
async fn push_and_pull_report_progress_and_keep_versions_fixed() {
    let ((_server, registry), machine) = (start(Access::Open), Machine::new());
    let (client, app, built) = (&machine.client, registry.repository("app").unwrap(), bundle("1.2.1+b", "new"));
    fails(client.pull(&app, &Selector::Stable).await, "there is no package `app`");
    assert_eq!(client.push(&registry, &built, false).await.unwrap().tag, "1.2.1_b");
    assert_eq!(client.push(&registry, &built, false).await.unwrap().outcome, PushOutcome::Unchanged);
    let pulled = client.pull(&app, &Selector::parse("1.2").unwrap()).await.unwrap();
    assert_eq!((pulled.digest, listing(&pulled.files)), (built.digest(), vec![("a.yaml", "new")]));

    let size = built.archive().len() as u64;
    let ended = machine.events.try_iter().filter_map(|event| match event {
        Event::Transfer { direction, done, total, .. } if done == size && total == Some(size) => Some(direction),
        _ => None,
    });
    assert_eq!(ended.collect::<Vec<_>>(), [Direction::Upload, Direction::Download]);

    fails(client.push(&registry, &bundle("1.2.1+b", "other"), false).await, "--force");
    client.push(&registry, &bundle("1.2.1+b", "other"), true).await.unwrap();
    assert_eq!(listing(&client.pull(&app, &Selector::Stable).await.unwrap().files), [("a.yaml", "other")]);
}

#[tokio::test]
async fn a_damaged_cache_is_refetched_and_a_digest_pulls_offline() {
    let ((server, registry), machine, built) = (start(Access::Open), Machine::new(), bundle("1.0.0", "a"));
    let app = machine.client.push(&registry, &built, false).await.unwrap().repository;
    machine.client.pull(&app, &Selector::Stable).await.unwrap();
    let entries: Vec<_> =
        fs::read_dir(machine.path("cache/blobs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(entries.len(), 3);
    entries.iter().for_each(|path| fs::write(path, "damaged").unwrap());
    machine.client.pull(&app, &Selector::Stable).await.unwrap();
    drop(server);
    assert_eq!(
        listing(&machine.client.pull(&app, &Selector::Digest(built.digest())).await.unwrap().files),
        [("a.yaml", "a")]
    );
    fails(machine.client.pull(&app, &Selector::Stable).await, "cannot reach");
}

#[tokio::test]
async fn content_that_does_not_match_its_digest_is_refused() {
    let ((server, registry), machine, built) = (start(Access::Open), Machine::new(), bundle("1.0.0", "a"));
    machine.client.push(&registry, &built, false).await.unwrap();
    let layer = Digest::of(built.archive()).to_string();
    let proxy = Proxy::new(server.host(), move |seen| {
        if seen.path.ends_with(&layer) { answer(200, bundle("1.0.0", "b").archive()) } else { Fault::Pass }
    });
    let app = team(&proxy.host()).repository("app").unwrap();
    fails(machine.client.pull(&app, &Selector::Stable).await, "does not match its digest");
}

#[tokio::test]
async fn a_private_authority_must_be_named() {
    let (server, registry) = start(Access::Tls);
    let lax = Machine::with(|settings| settings.plain_http = true);
    fails(lax.client.push(&registry, &bundle("1.0.0", "a"), false).await, "--ca-file");
    let machine = Machine::with(|settings| settings.ca_files.push(server.ca_file()));
    let pushed = machine.client.push(&registry, &bundle("1.0.0", "a"), false).await.unwrap();
    assert_eq!(machine.client.pull(&pushed.repository, &Selector::Stable).await.unwrap().digest, pushed.digest);
}

#[tokio::test]
async fn a_fault_at_any_request_is_outlived() {
    let server = start(Access::Open).0;
    let faults: [fn() -> Fault; 4] =
        [|| Fault::Throttle(0), || Fault::ServerError, || Fault::DropBefore, || Fault::DropAfter];
    let (machine, mut version) = (Machine::new(), 0);
    for fault in faults {
        // A push makes nine requests, and the pull after it three.
        for position in 0..12 {
            let mut count = 0..;
            let proxy =
                Proxy::new(server.host(), move |_| if count.next() == Some(position) { fault() } else { Fault::Pass });
            version += 1;
            let built = bundle(&format!("1.0.{version}"), "a");
            let pushed = machine.client.push(&team(&proxy.host()), &built, false).await.unwrap();
            let pulled = machine.client.pull(&pushed.repository, &Selector::Tag(pushed.tag)).await.unwrap();
            assert_eq!(pulled.digest, built.digest());
        }
    }
    // The first request only finds the scheme, and is not repeated.
    assert_eq!(machine.events.try_iter().filter(|event| matches!(event, Event::Retry { .. })).count(), 4 * 11);
}

#[tokio::test]
async fn retries_back_off_obey_the_server_and_end() {
    let ((server, _), machine) = (start(Access::Open), Machine::new());
    let mut faults = [Fault::Pass, Fault::Throttle(1)].into_iter();
    let proxy = Proxy::new(server.host(), move |_| faults.next().unwrap_or(Fault::ServerError));
    fails(machine.client.versions(&team(&proxy.host()).repository("app").unwrap()).await, "500 Internal Server Error");
    let waits = machine
        .events
        .try_iter()
        .filter_map(|event| if let Event::Retry { wait, .. } = event { Some(wait) } else { None });
    // The server's wish is followed exactly; the other waits have jitter.
    let waits: Vec<u128> = waits.map(|wait: Duration| wait.as_millis()).collect();
    assert!(matches!(waits[..], [1000, 2, 3..=5, 6..=10]), "{waits:?}");
}
