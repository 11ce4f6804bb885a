//! A directory as a registry.

use pkg_bundle::{Client, Digest, PushOutcome, Registry, Selector, Settings};
use tempfile::TempDir;

use crate::{bundle, fails, listing};

fn setup() -> (TempDir, Client, Registry) {
    let home = tempfile::tempdir().unwrap();
    let client = Client::new(Settings::new(home.path().join("cache")), drop);
    let registry = Registry::Directory(home.path().join("registry"));
    (home, client, registry)
}

#[tokio::test]
async fn selectors_pick_versions() {
    let (_home, client, registry) = setup();
    let app = registry.repository("app").unwrap();
    for version in ["1.2.0", "1.10.0", "1.2.3+b.1", "2.0.0-rc.1"] {
        client.push(&registry, &bundle(version, version), false).await.unwrap();
    }
    let range = |text| Selector::parse(text).unwrap();
    let cases = [
        (Selector::Stable, "1.10.0"),
        (range("1.2"), "1.2.3+b.1"),
        (range("1.2.3"), "1.2.3+b.1"),
        (range("1.2.0"), "1.2.0"),
        (range("^2.0.0-0"), "2.0.0-rc.1"),
        (Selector::Tag("1.2.3_b.1".into()), "1.2.3+b.1"),
        (Selector::Digest(bundle("1.2.0", "1.2.0").digest()), "1.2.0"),
    ];
    for (selector, version) in cases {
        let package = client.pull(&app, &selector).await.unwrap();
        assert_eq!(
            (package.metadata.version.as_str(), listing(&package.files)),
            (version, vec![("templates/a.yaml", version)])
        );
        assert_eq!(client.resolve(&app, &selector).await.unwrap().digest, package.digest);
    }
    fails(client.pull(&app, &range("2")).await, "its versions are 2.0.0-rc.1, 1.10.0, 1.2.3+b.1, 1.2.0");
    fails(client.pull(&app, &Selector::Tag("1.2".into())).await, "write @1.2");
    fails(client.versions(&registry.repository("apq").unwrap()).await, "did you mean `app`?");
}

#[tokio::test]
async fn a_version_is_replaced_only_by_force() {
    let (_home, client, registry) = setup();
    let push = async |content, force| {
        client.push(&registry, &bundle("1.0.0", content), force).await.map(|pushed| pushed.outcome)
    };
    assert_eq!(push("a", false).await.unwrap(), PushOutcome::Created);
    assert_eq!(push("a", false).await.unwrap(), PushOutcome::Unchanged);
    fails(push("b", false).await, "--force");
    assert_eq!(push("b", true).await.unwrap(), PushOutcome::Replaced);
    assert_eq!(push("b", true).await.unwrap(), PushOutcome::Unchanged);
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrent_pushes_lose_nothing_and_one_wins_a_version() {
    let (_home, client, registry) = setup();
    let mut pushes = tokio::task::JoinSet::new();
    for n in 0..24 {
        let (client, registry) = (client.clone(), registry.clone());
        pushes.spawn(
            async move { client.push(&registry, &bundle(&format!("1.0.{}", n / 2), &n.to_string()), false).await },
        );
    }
    assert_eq!(pushes.join_all().await.iter().flatten().count(), 12);
    assert_eq!(client.versions(&registry.repository("app").unwrap()).await.unwrap().len(), 12);
}

#[tokio::test]
async fn a_damaged_blob_is_noticed_and_a_push_mends_it() {
    let (home, client, registry) = setup();
    let built = bundle("1.0.0", "a");
    let app = client.push(&registry, &built, false).await.unwrap().repository;
    std::fs::write(home.path().join("registry/app/blobs/sha256").join(Digest::of(built.archive()).hex()), "x").unwrap();
    fails(client.pull(&app, &Selector::Stable).await, "does not match its digest");
    client.push(&registry, &built, false).await.unwrap();
    assert_eq!(client.pull(&app, &Selector::Stable).await.unwrap().digest, built.digest());
}
