//! A write that is on its way when its run loses the lock does not undo the work of the run that takes over.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};

use pkg_registry_tests::{Fault, Seen, eventually};
use serde_json::json;

use crate::desk::{Desk, config_map, finish};
use crate::interruptions::{contents, is_renewal};

/// The packages `./one`, `./two` and `./bare`, which has only what they all share.
fn desk() -> Desk {
    let mut desk = Desk::restricted();
    desk.set_variable("PKG_LOCK_DURATION", "1s");
    let base = config_map("base", json!({"word": "same"}));
    for word in ["one", "two"] {
        desk.package(word, "1.0.0", &[&base, &config_map("late", json!({"word": word}))]);
    }
    desk.package("bare", "1.0.0", &[&base]);
    desk
}

/// Holds up one write of `first` and all its renewals, runs `second`, and lets the write through. If `is_killed`, the
/// first run does not live to hear the answer.
fn overtake(desk: &Desk, (first, is_late): (&str, fn(&Seen) -> bool), second: &str, is_killed: bool) {
    let (is_stalled, (heal, healed), (answer, answered)) =
        (Arc::new(AtomicBool::new(false)), mpsc::channel(), mpsc::channel());
    let (stalled, mut once) = (is_stalled.clone(), Some((healed, answer)));
    let proxy = desk.namespace().proxy(move |seen| match once.take_if(|_| seen.is_write && is_late(seen)) {
        Some((healed, answer)) => {
            stalled.store(true, SeqCst);
            Fault::Late(Box::new(move || healed.recv().unwrap()), answer)
        }
        None if stalled.load(SeqCst) && is_renewal(seen) => Fault::DropBefore,
        None => Fault::Pass,
    });
    let mut child = desk.start(&format!("{first} --kubeconfig {}", proxy.kubeconfig().display()));
    eventually("the write", || is_stalled.load(SeqCst).then_some(()));
    if is_killed {
        child.kill().unwrap();
    }
    desk.run(second);
    is_stalled.store(false, SeqCst);
    heal.send(()).unwrap();
    answered.recv().unwrap();
    let said = finish(child);
    assert!(is_killed || said.has(&["lock"]).code == Some(1));
}

fn is_to_the_object(seen: &Seen) -> bool {
    seen.path.ends_with("/configmaps/late")
}

#[test]
fn a_late_update_or_deletion_fails_whether_or_not_the_next_run_changes_the_object() {
    for first in ["pkg upgrade app ./two", "pkg upgrade app ./bare", "pkg uninstall app"] {
        for second in ["pkg upgrade app ./one", "pkg rollback app 1"] {
            let desk = desk();
            desk.run("pkg install app ./one");
            overtake(&desk, (first, is_to_the_object), second, true);
            assert_eq!(contents(&desk), ["base=same", "late=one"], "`{first}`, then `{second}`");
            desk.run("pkg diff app --detailed-exitcode");
        }
    }
}

#[test]
fn a_late_write_to_the_record_fails_although_the_next_run_has_nothing_to_do() {
    let desk = desk();
    desk.run("pkg install app ./one");
    let is_to_the_head = |seen: &Seen| seen.path.ends_with("/secrets/pkg.release.app");
    overtake(&desk, ("pkg upgrade app ./two", is_to_the_head), "pkg upgrade app", true);
    assert_eq!(desk.run("pkg history app -o json").json().as_array().unwrap().len(), 1);
}

#[test]
fn a_run_that_creates_an_object_too_late_takes_it_back() {
    for (second, left) in [("pkg upgrade app ./bare", &["base=same"][..]), ("pkg uninstall app", &[])] {
        let desk = desk();
        desk.run("pkg install app ./bare");
        overtake(&desk, ("pkg upgrade app ./one", is_to_the_object), second, false);
        assert_eq!(contents(&desk), left, "`{second}`");
    }
}

#[test]
fn what_a_killed_run_creates_too_late_is_still_on_record() {
    let desk = desk();
    desk.run("pkg install app ./bare");
    overtake(&desk, ("pkg upgrade app ./one", is_to_the_object), "pkg upgrade app ./bare", true);
    desk.run("pkg upgrade app").has(&["delete ConfigMap/late"]);
    assert_eq!(contents(&desk), ["base=same"]);
}
