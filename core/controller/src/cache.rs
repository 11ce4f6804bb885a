//! Keeps the tenants' caches from growing without end.

use std::path::{Path, PathBuf};
use std::time::Duration;

/// What was fetched is kept for this long, and then fetched again if it is still wanted.
const CACHE_AGE: Duration = Duration::from_secs(24 * 3600);

/// It never ends.
pub(crate) async fn keep_sweeping(directory: PathBuf) {
    loop {
        let directory = directory.clone();
        _ = tokio::task::spawn_blocking(move || sweep(&directory)).await;
        tokio::time::sleep(CACHE_AGE / 24).await;
    }
}

/// Deletes the files that are old, and the directories that have long been empty.
fn sweep(directory: &Path) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.is_dir() {
            sweep(&entry.path());
        }
        if metadata.modified().is_ok_and(|at| at.elapsed().is_ok_and(|since| since > CACHE_AGE)) {
            _ = if metadata.is_dir() { std::fs::remove_dir(entry.path()) } else { std::fs::remove_file(entry.path()) };
        }
    }
}

/// Deletes what was fetched for a service account that is gone. `account` must be a name.
pub(crate) async fn forget(directory: PathBuf, namespace: &str, account: &str) {
    _ = tokio::fs::remove_dir_all(directory.join(namespace).join(account)).await;
    // This fails while another account has a cache there.
    _ = tokio::fs::remove_dir(directory.join(namespace)).await;
}
