//! Locks images, and copies packages with them between registries and through tar files.

use std::fs;

use pkg_bundle::Digest;
use serde_json::{Value, json};

use crate::desk::{Desk, deployment};
use crate::signatures::{COSIGN_SIGN, COSIGN_VERIFY, signing_desk, trust};

/// Larger than a manifest may be, so that it is streamed, and read in place from a tar file.
const LAYER_BYTES: usize = 5 << 20;

fn layer(seed: u64) -> Vec<u8> {
    let mut content = vec![0; LAYER_BYTES];
    fastrand::Rng::with_seed(seed).fill(&mut content);
    content
}

/// Pushes `app:1` for two platforms and `shop@1.0.0`, which locks it. Returns the digests of both.
pub(crate) fn publish(desk: &Desk, registry: &str) -> (String, String) {
    let manifests = [(1, "amd64"), (2, "arm64")].map(|(seed, platform)| {
        fs::write(desk.path(platform), layer(seed)).unwrap();
        desk.run(&format!("oras push --plain-http {registry}/app:{platform} {platform}"));
        let mut entry =
            desk.run(&format!("oras manifest fetch --plain-http --descriptor {registry}/app:{platform}")).json();
        entry["platform"] = json!({"os": "linux", "architecture": platform});
        entry
    });
    let media_type = "application/vnd.oci.image.index.v1+json";
    desk.write("index.json", json!({"schemaVersion": 2, "mediaType": media_type, "manifests": manifests}));
    desk.run(&format!("oras manifest push --plain-http {registry}/app:1 index.json"));
    let image = desk.run(&format!("oras resolve --plain-http {registry}/app:1")).stdout.trim().to_owned();
    desk.package("shop", "1.0.0", &[&deployment("shop", &format!("{registry}/app:1"))]);
    let pushed = desk.run("pkg push ./shop --lock-images -o json").json();
    (image, pushed["digest"].as_str().unwrap().to_owned())
}

pub(crate) fn image_of(deployment: &Value) -> &str {
    deployment["spec"]["template"]["spec"]["containers"][0]["image"].as_str().unwrap()
}

#[test]
fn a_lock_holds_when_the_tag_moves() {
    let (desk, registry) = signing_desk();
    let (image, package) = publish(&desk, &registry);
    assert_eq!(desk.run("pkg build ./shop --lock-images -o json").json()["digest"], package);
    assert!(!desk.path("shop/.imgpkg").exists());
    desk.run(&format!("oras tag --plain-http {registry}/app:arm64 1"));
    for package in ["shop", "./shop-1.0.0.tgz"] {
        let rendered = desk.run(&format!("pkg render {package}")).documents();
        assert_eq!(image_of(&rendered[0]), format!("{registry}/app@{image}"));
    }
    desk.package("shop", "1.0.1", &[&deployment("shop", &format!("{registry}/app:absent"))]);
    desk.fails("pkg build ./shop --lock-images").has(&["cannot lock the image", "app:absent"]);
}

#[test]
fn an_install_from_a_copy_uses_the_copied_images_and_signatures() {
    let (desk, registry) = signing_desk();
    let (image, package) = publish(&desk, &registry);
    desk.run("pkg sign shop --key ours.key");
    desk.run(&format!("{COSIGN_SIGN} --new-bundle-format=false {registry}/app@{image}"));

    desk.run(&format!("pkg copy shop {registry}/near"));
    desk.run(&format!("pkg copy oci://{registry}/near/shop shop.tar"));
    assert!(!desk.path("shop.tar.partial").exists());
    let far = format!("{registry}/far");
    let copied = desk.run(&format!("pkg copy shop.tar {far} -o json")).json();
    assert_eq!((&copied["digest"], &copied["images"]), (&json!(package), &json!(1)));
    let again = desk.run(&format!("pkg copy shop.tar {far} -o json")).json();
    assert_eq!((&again["blobsCopied"], &again["blobsSkipped"]), (&json!(0), &copied["blobsCopied"]));

    desk.run(&format!("{COSIGN_VERIFY} {far}/shop@{package}"));
    desk.run(&format!("{COSIGN_VERIFY} --new-bundle-format=false {far}/shop@{image}"));
    desk.run(&format!("oras copy --from-plain-http --to-oci-layout {far}/shop@{image} pulled:1"));
    for content in [layer(1), layer(2)] {
        assert!(desk.path("pulled/blobs/sha256").join(Digest::of(&content).hex()).exists());
    }
    trust(&desk, &[(&far, "key", "ours.pub")]);
    desk.run(&format!("pkg install oci://{far}/shop --yes --no-wait"));
    assert_eq!(image_of(&desk.get("apps/v1", "deployments/shop")), format!("{far}/shop@{image}"));
}

#[test]
fn a_copy_goes_on_from_what_it_finds_and_mends_what_is_damaged() {
    let (desk, registry) = signing_desk();
    publish(&desk, &registry);
    desk.run("pkg copy shop ./store");
    let places = |content: &[u8]| {
        ["blobs/sha256", ".partial"].map(|place| desk.path("store/shop").join(place).join(Digest::of(content).hex()))
    };
    let (first, second) = (layer(1), layer(2));
    // One download broke off in the middle. The other blob is damaged, and so is what is left of its download.
    let [blob, partial] = places(&first);
    fs::remove_file(blob).unwrap();
    fs::write(partial, &first[..LAYER_BYTES / 2]).unwrap();
    places(&second).iter().for_each(|path| fs::write(path, "damaged").unwrap());

    assert_eq!(desk.run("pkg copy shop ./store -o json").json()["blobsCopied"], 2);
    for content in [first, second] {
        let [blob, partial] = places(&content);
        assert!(fs::read(blob).unwrap() == content && !partial.exists());
    }
}

#[test]
fn a_changed_byte_or_a_short_file_publishes_nothing() {
    let (desk, registry) = signing_desk();
    publish(&desk, &registry);
    desk.run("pkg copy shop shop.tar");
    desk.fails("pkg copy shop shop.tar").has(&["already exists", "--force"]);
    let mut file = fs::read(desk.path("shop.tar")).unwrap();
    let in_a_layer = LAYER_BYTES / 2;
    fs::write(desk.path("short.tar"), &file[..in_a_layer]).unwrap();
    file[in_a_layer] ^= 1;
    fs::write(desk.path("altered.tar"), file).unwrap();

    desk.fails(&format!("pkg copy short.tar {registry}/far")).has(&["cut short"]);
    desk.fails(&format!("pkg copy altered.tar {registry}/far")).has(&["does not match its digest"]);
    desk.fails(&format!("pkg render oci://{registry}/far/shop:1.0.0"));
}

#[test]
fn only_force_replaces_a_version() {
    let (desk, registry) = signing_desk();
    for (image, place) in [("first", registry.clone()), ("second", format!("{registry}/far"))] {
        desk.package("shop", "1.0.0", &[&deployment("shop", image)]);
        desk.run(&format!("pkg push ./shop --registry {place}"));
    }
    desk.fails(&format!("pkg copy shop {registry}/far")).has(&["other content", "--force"]);
    desk.run(&format!("pkg copy shop {registry}/far --force")).has(&["locks no images"]);
    assert_eq!(image_of(&desk.run(&format!("pkg render oci://{registry}/far/shop")).documents()[0]), "first");
}
