//! What oras, skopeo and helm make of our artifacts, and we of theirs.

use std::fs;
use std::process::Command;

use pkg_bundle::{Artifact, Digest, PushOutcome, Registry, Selector, pack, write_directory};
use pkg_registry_tests::{Access, tools};

use super::{Machine, bundle, chart, fails, files, listing, start};

fn run(machine: &Machine, line: &str) {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = Command::new(tools::find(program).unwrap());
    command.env_clear().env("HOME", machine.home.path()).env("XDG_RUNTIME_DIR", machine.home.path());
    let output = command.current_dir(&machine.home).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn oras_and_skopeo_copy_a_bundle_between_layouts_and_servers() {
    let ((server, _), machine, built) = (start(Access::Open), Machine::new(), bundle("1.0.0", "a"));
    let host = server.host();
    machine.client.push(&Registry::Directory(machine.path("ours")), &built, false).await.unwrap();
    run(&machine, &format!("oras cp --from-oci-layout --to-plain-http ours/app:1.0.0 {host}/oras/app:1.0.0"));
    run(&machine, &format!("oras cp --from-plain-http --to-oci-layout {host}/oras/app:1.0.0 oras/app:1.0.0"));
    fs::create_dir(machine.path("skopeo")).unwrap();
    let skopeo = "skopeo --insecure-policy copy --src-tls-verify=false --dest-tls-verify=false";
    run(&machine, &format!("{skopeo} oci:ours/app:1.0.0 docker://{host}/skopeo/app:1.0.0"));
    run(&machine, &format!("{skopeo} docker://{host}/skopeo/app:1.0.0 oci:skopeo/app:1.0.0"));
    for tool in ["oras", "skopeo"] {
        for registry in [Registry::parse(&format!("{host}/{tool}")).unwrap(), Registry::Directory(machine.path(tool))] {
            let copy =
                Machine::new().client.pull(&registry.repository("app").unwrap(), &Selector::Stable).await.unwrap();
            assert_eq!(
                (copy.artifact, copy.digest, listing(&copy.files)),
                (Artifact::Bundle, built.digest(), vec![("a.yaml", "a")])
            );
        }
    }
}

#[tokio::test]
async fn helm_pulls_our_chart_and_we_pull_its() {
    let ((_server, registry), machine) = (start(Access::Open), Machine::new());
    let web = machine.client.push(&registry, &chart("1.0.0+b"), false).await.unwrap().repository;
    run(&machine, &format!("helm pull {web} --version ^1 --plain-http --untar"));
    assert_eq!(fs::read_to_string(machine.path("web/values.yaml")).unwrap(), "a: 1\n");

    run(&machine, "helm package web --version 1.1.0");
    run(&machine, &format!("helm push web-1.1.0.tgz {registry} --plain-http"));
    let pulled = machine.client.pull(&web, &Selector::Stable).await.unwrap();
    assert_eq!((pulled.artifact, pulled.metadata.version.as_str()), (Artifact::Chart, "1.1.0"));
    assert_eq!(pulled.files.paths().collect::<Vec<_>>(), ["Chart.yaml", "values.yaml"]);

    let again =
        machine.client.push(&registry, &pkg_bundle::Bundle::build_chart(&pulled.files).unwrap(), false).await.unwrap();
    assert_eq!((again.outcome, again.digest), (PushOutcome::Unchanged, pulled.digest));
}

#[tokio::test]
async fn images_imgpkg_bundles_and_newer_bundles_are_told_apart() {
    let ((server, registry), machine) = (start(Access::Open), Machine::new());
    let mut inputs = files(&[
        ("imgpkg.json", r#"{"config": {"Labels": {"dev.carvel.imgpkg.bundle": "true"}}}"#),
        ("image.json", "{}"),
        ("newer.json", r#"{"formatVersion": 2}"#),
    ]);
    inputs.insert(
        "lower",
        pack(&files(&[("kept", "1"), ("changed", "1"), ("gone/a", "1"), ("emptied/a", "1")])).unwrap(),
    );
    inputs.insert(
        "upper",
        pack(&files(&[("changed", "2"), (".wh.gone", ""), ("emptied/+", "2"), ("emptied/.wh..wh..opq", "")])).unwrap(),
    );
    write_directory(machine.home.path(), &inputs).unwrap();
    let app = registry.repository("app").unwrap();
    let publish = async |tag: &str, config_type: &str| {
        let layers = ["lower", "upper"]
            .map(|name| format!("{name}:application/vnd.docker.image.rootfs.diff.tar.gzip"))
            .join(" ");
        run(
            &machine,
            &format!(
                "oras push --plain-http {}/team/app:{tag} --config {tag}.json:{config_type} {layers}",
                server.host()
            ),
        );
        machine.client.pull(&app, &Selector::Tag(tag.into())).await
    };
    for (tag, artifact) in [("imgpkg", Artifact::Imgpkg), ("image", Artifact::Image)] {
        let pulled = publish(tag, "application/vnd.docker.container.image.v1+json").await.unwrap();
        assert_eq!(
            (pulled.artifact, listing(&pulled.files)),
            (artifact, vec![("changed", "2"), ("emptied/+", "2"), ("kept", "1")])
        );
    }
    fails(publish("newer", "application/vnd.pkg.bundle.config.v2+json").await, "upgrade pkg");
    fails(machine.client.pull(&app, &Selector::Stable).await, "its tags are image, imgpkg, newer");
    fails(machine.client.pull(&app, &Selector::Digest(Digest::of(b""))).await, "does not hold");
}
