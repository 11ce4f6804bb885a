//! A command that is killed at any of its writes, and run again, ends as an undisturbed one does.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

use pkg_registry_tests::{Fault, Proxy, eventually};
use serde_json::{Value, json};

use crate::desk::{Desk, config_map, finish};
use crate::interruptions::{LEASES, assert_nothing_is_left, contents, desk_with_versions, is_renewal, signal};
use crate::scene::{annotated, job, stateful_set, with};
use crate::stacks::{after, release, stack};

/// Most of a try is spent waiting for a lock to expire, so several run side by side.
const TRIES_AT_ONCE: usize = 5;

/// A desk whose commands go through a proxy that can kill them.
struct Stage {
    desk: Desk,
    _proxy: Proxy,
    victim: Arc<AtomicU32>,
    writes: Arc<AtomicUsize>,
    fatal_write: Arc<AtomicUsize>,
}

impl Stage {
    fn new(prepare: fn(&Desk)) -> Self {
        let mut desk = desk_with_versions();
        let (victim, writes, fatal_write) = (Arc::default(), Arc::default(), Arc::new(AtomicUsize::new(usize::MAX)));
        let (pid, count, fatal): (Arc<AtomicU32>, Arc<AtomicUsize>, _) =
            (Arc::clone(&victim), Arc::clone(&writes), fatal_write.clone());
        let proxy = desk.namespace().proxy(move |seen| {
            if !seen.is_write || is_renewal(seen) {
                return Fault::Pass;
            }
            let pid = pid.clone();
            match (count.fetch_add(1, SeqCst) + 1).cmp(&fatal.load(SeqCst)) {
                Less => Fault::Pass,
                Equal => Fault::then(move || signal(pid.load(SeqCst), "KILL")),
                // Writes that were sent at the same moment never arrive, so each point is a state of its own.
                Greater => Fault::DropBefore,
            }
        });
        desk.set_variable("KUBECONFIG", proxy.kubeconfig().display());
        prepare(&desk);
        Self { desk, _proxy: proxy, victim, writes, fatal_write }
    }

    /// Kills the command once the server has taken its `nth` write and before it hears so. Returns how many it sent.
    fn kill_at(&self, command: &str, nth: usize) -> usize {
        self.writes.store(0, SeqCst);
        self.fatal_write.store(nth, SeqCst);
        let child = self.desk.start(command);
        self.victim.store(child.id(), SeqCst);
        let said = finish(child);
        assert!(matches!(said.code, None | Some(0)), "{}", said.all());
        self.fatal_write.store(usize::MAX, SeqCst);
        self.writes.load(SeqCst)
    }
}

/// All that a user could tell two runs apart by: the objects, the record's parts, the lock and the history.
fn state(desk: &Desk) -> BTreeMap<String, Value> {
    let kinds = [
        ("v1", "configmaps"),
        ("v1", "secrets"),
        ("v1", "persistentvolumeclaims"),
        ("apps/v1", "deployments"),
        ("apps/v1", "statefulsets"),
        ("batch/v1", "jobs"),
        LEASES,
    ];
    let mut found = BTreeMap::new();
    for (api_version, plural) in kinds {
        for (index, object) in desk.list(api_version, plural).iter().enumerate() {
            let (metadata, name) = (&object["metadata"], object["metadata"]["name"].as_str().unwrap());
            let image = &object["spec"]["template"]["spec"]["containers"][0]["image"];
            let labels = ["pkg/release", "pkg/fence", "owner"].map(|key| &metadata["labels"][key]);
            let is_going = !metadata["deletionTimestamp"].is_null();
            let owners = metadata["ownerReferences"].as_array().map_or(0, Vec::len);
            // A chunk is named after its content, which has the namespace's name in it.
            let name = if name.starts_with("pkg.data.") { format!("chunk {index}") } else { name.to_owned() };
            found.insert(format!("{plural}/{name}"), json!([object["data"]["word"], image, labels, owners, is_going]));
        }
    }
    found.remove("configmaps/kube-root-ca.crt");
    for release in desk.run("pkg list -o json").json().as_array().unwrap() {
        let name = release["name"].as_str().unwrap();
        let history = desk.run(&format!("pkg history {name} -o json")).json();
        let describe = |it: &Value| json!([it["revision"], it["status"], it["operation"], it["restores"]]);
        found.insert(format!("history of {name}"), history.as_array().unwrap().iter().map(describe).collect());
    }
    found
}

fn at_each_write(points: usize, attempt: impl Fn(usize) + Sync) {
    assert!(points >= 5, "only {points} writes were seen");
    let next = AtomicUsize::new(1);
    std::thread::scope(|scope| {
        for _ in 0..TRIES_AT_ONCE {
            scope.spawn(|| {
                std::iter::repeat_with(|| next.fetch_add(1, SeqCst)).take_while(|nth| *nth <= points).for_each(&attempt)
            });
        }
    });
}

fn survives_each_kill(prepare: fn(&Desk), command: &str) {
    survives_each_kill_but_for("", prepare, command);
}

/// `spare` is a key of the state that a killed run may leave behind.
fn survives_each_kill_but_for(spare: &str, prepare: fn(&Desk), command: &str) {
    let undisturbed = Stage::new(prepare);
    let points = undisturbed.kill_at(command, usize::MAX);
    let expected = state(&undisturbed.desk);
    at_each_write(points, |nth| {
        let stage = Stage::new(prepare);
        stage.kill_at(command, nth);
        let was_done = state(&stage.desk) == expected;
        let said = finish(stage.desk.start(command));
        // Once its last write has given up the lock, a killed run is a finished one, and a second may say so.
        let says_so = ["is already installed", "there is no release"].iter().any(|words| said.stderr.contains(words));
        assert!(said.code == Some(0) || was_done && says_so, "killed at write {nth}:\n{}", said.all());
        let mut found = state(&stage.desk);
        found.remove(spare);
        assert_eq!(found, expected, "killed at write {nth}");
    });
    println!("`{command}` was killed at each of {points} writes");
}

fn install(desk: &Desk) {
    desk.run("pkg install app ./one");
}

#[test]
fn an_install_survives_each_kill() {
    survives_each_kill(|_| {}, "pkg install app ./one");
}

#[test]
fn an_upgrade_survives_each_kill() {
    survives_each_kill(install, "pkg upgrade app ./two --recreate");
}

#[test]
fn an_upgrade_that_detaches_and_unsets_survives_each_kill() {
    let prepare = |desk: &Desk| {
        desk.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
        desk.write("chart/templates/all.yaml", config_map("both", json!({"word": "is {{ .Values.word }}"})));
        desk.write("patch.yaml", "{kind: ConfigMap, metadata: {name: both}, data: {more: x}}");
        desk.run("pkg install app ./chart --set word=set --overlay patch.yaml");
    };
    survives_each_kill(prepare, "pkg upgrade app --unset word --detach patch.yaml");
}

#[test]
fn a_saved_plan_survives_each_kill() {
    let prepare = |desk: &Desk| {
        install(desk);
        desk.run("pkg diff app ./two --recreate --save-plan reviewed");
    };
    survives_each_kill(prepare, "pkg upgrade app --plan reviewed");
}

#[test]
fn a_rollback_survives_each_kill() {
    let prepare = |desk: &Desk| {
        install(desk);
        desk.run("pkg upgrade app ./two --recreate");
    };
    survives_each_kill(prepare, "pkg rollback app --recreate");
}

#[test]
fn an_adoption_survives_each_kill() {
    let prepare = |desk: &Desk| {
        desk.write("one/Chart.yaml", "{apiVersion: v2, name: one, version: 1.0.0}");
        desk.run("helm install app ./one");
    };
    survives_each_kill(prepare, "pkg adopt app");
}

#[test]
fn giving_a_release_back_survives_each_kill() {
    let prepare = |desk: &Desk| {
        desk.write("one/Chart.yaml", "{apiVersion: v2, name: one, version: 1.0.0}");
        desk.run("helm install app ./one");
        desk.run("pkg adopt app");
    };
    survives_each_kill(prepare, "pkg adopt app --undo");
}

/// The first release has a hook that needs one of its objects, and the second a claim that its owner would take along.
#[test]
fn an_uninstall_of_two_releases_survives_each_kill() {
    let prepare = |desk: &Desk| {
        let needs = json!([{"configMapRef": {"name": "needed"}}]);
        let hook = with(job("farewell", "job"), "spec.template.spec.containers.0.envFrom", needs);
        desk.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
        desk.write("chart/templates/hook.yaml", annotated(hook, "helm.sh/hook", "pre-delete"));
        desk.write("chart/templates/needed.yaml", config_map("needed", json!({})));
        desk.package("db", "1.0.0", &[&stateful_set("db", "Delete")]);
        desk.run("pkg install app ./chart");
        desk.run("pkg install ./db");
        let claim = || desk.get("v1", "persistentvolumeclaims/data-db-0");
        eventually("the claim's owner", || claim()["metadata"].get("ownerReferences").map(drop));
    };
    survives_each_kill(prepare, "pkg uninstall app db --timeout 60s");
}

#[test]
fn a_release_that_goes_another_way_after_a_kill_leaves_no_orphan() {
    let commands: [(fn(&Desk), _); 3] = [
        (|_| {}, "pkg install app ./one"),
        (install, "pkg upgrade app ./two --recreate"),
        (install, "pkg uninstall app"),
    ];
    for (prepare, command) in commands {
        at_each_write(Stage::new(prepare).kill_at(command, usize::MAX), |nth| {
            let stage = Stage::new(prepare);
            stage.kill_at(command, nth);
            stage.desk.run("pkg upgrade app ./other --install");
            assert_eq!(contents(&stage.desk), ["other=other"], "`{command}` was killed at write {nth}");
            stage.desk.run("pkg uninstall app");
            assert_nothing_is_left(&stage.desk);
        });
    }
}

#[test]
fn a_stack_that_moves_an_object_and_prunes_survives_each_kill() {
    let prepare = |desk: &Desk| {
        let [stays, moves] = ["stays", "moves"].map(|name| config_map(name, json!({"word": name})));
        desk.package("old", "1.0.0", &[&stays, &moves]);
        desk.package("new", "1.0.0", &[&moves]);
        stack(desk, &[release("old", json!({})), release("other", json!({}))]);
        desk.run("pkg apply ./all.yaml --stack shop");
        desk.package("old", "1.1.0", &[&stays]);
        stack(desk, &[release("old", json!({})), after("new", "old")]);
    };
    // Once a pruned release's record is gone, nothing says that its Lease was this stack's.
    survives_each_kill_but_for("leases/pkg.release.other", prepare, "pkg apply ./all.yaml --stack shop --prune");
}
