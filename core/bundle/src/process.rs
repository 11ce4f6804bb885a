//! Ends a program that was started here, together with the programs that it started.

use std::fs;
use std::process::{Command, Stdio};

/// `git` leaves the network to a child of its own, which would outlive it and keep the connection. A process group
/// would be simpler, but `ssh` and credential helpers could then no longer ask on the terminal.
///
/// The caller must not have reaped `parent` yet, and ends it afterwards. Without `/proc` this does nothing.
pub(crate) fn kill_descendants(parent: u32) {
    let parent_of = |id: u32| -> Option<u32> {
        // The second field is the program's name in parentheses, which may hold any character.
        let status = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        status.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()
    };
    let ids = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = ids.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut processes: Vec<(u32, u32)> = ids.filter_map(|id| Some((id, parent_of(id)?))).collect();
    let (mut descendants, mut pending) = (Vec::new(), vec![parent]);
    while let Some(next) = pending.pop() {
        for (id, _) in processes.extract_if(.., |(_, parent)| *parent == next) {
            descendants.push(id.to_string());
            pending.push(id);
        }
    }
    if !descendants.is_empty() {
        // The standard library signals only direct children. An error means that a process has ended by itself.
        let mut kill = Command::new("sh");
        _ = kill.args(["-c", "kill -KILL \"$@\"", "sh"]).args(descendants).stderr(Stdio::null()).status();
    }
}
