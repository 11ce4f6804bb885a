//! How much room the cache takes, and how it is kept within its limit.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pkg_document::Diagnostic;
use serde::Serialize;

use crate::{Client, Result};

/// A file takes whole blocks of the disk.
const BLOCK: u64 = 4096;
/// Measuring the cache costs a call for each file, so it is done about once while this part of the limit is written.
const SLACK: u64 = 32;
/// The blobs of a copy that is under way or can be resumed. They may be larger than any limit.
const PARTIAL: &str = "partial";

/// What the cache holds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CacheUsage {
    /// Where it is.
    pub directory: PathBuf,
    /// The bytes that it is kept to.
    pub limit: u64,
    /// The bytes that it takes.
    pub bytes: u64,
    /// The same, for each of its directories.
    pub parts: Vec<CachePart>,
}

/// One directory of the cache.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CachePart {
    /// The directory's name.
    pub name: String,
    /// How many files it has, at any depth.
    pub files: usize,
    /// The bytes that they take.
    pub bytes: u64,
}

struct Stored {
    used: SystemTime,
    path: PathBuf,
    bytes: u64,
}

/// Adds the files below a directory. It follows no link.
fn collect(directory: &Path, found: &mut Vec<Stored>) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        if metadata.is_dir() {
            collect(&entry.path(), found);
        } else if let Ok(used) = metadata.modified() {
            found.push(Stored { used, path: entry.path(), bytes: metadata.len().next_multiple_of(BLOCK) });
        }
    }
}

/// All that `pkg` writes there is named by a digest. Anything else is someone's own, and is never deleted.
fn is_ours(file: &Stored) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let digest = name.trim_start_matches("sha256-");
    digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Client {
    fn cached_files(&self) -> BTreeMap<String, Vec<Stored>> {
        let mut parts = BTreeMap::new();
        for entry in self.settings().cache.read_dir().into_iter().flatten().flatten() {
            let mut files = Vec::new();
            collect(&entry.path(), &mut files);
            files.retain(is_ours);
            parts.extend((!files.is_empty()).then(|| (entry.file_name().to_string_lossy().into_owned(), files)));
        }
        parts
    }

    pub fn cache_usage(&self) -> CacheUsage {
        let part = |(name, files): (String, Vec<Stored>)| CachePart {
            name,
            files: files.len(),
            bytes: files.iter().map(|file| file.bytes).sum(),
        };
        let parts: Vec<CachePart> = self.cached_files().into_iter().map(part).collect();
        let (directory, limit) = (self.settings().cache.clone(), self.settings().cache_limit);
        CacheUsage { directory, limit, bytes: parts.iter().map(|part| part.bytes).sum(), parts }
    }

    /// Returns the bytes that it has freed.
    pub fn clear_cache(&self) -> Result<u64> {
        let mut freed = 0;
        for Stored { path, bytes, .. } in self.cached_files().into_values().flatten() {
            match fs::remove_file(&path) {
                Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Diagnostic::error(format!("cannot delete {}: {error}", path.display())));
                }
                _ => freed += bytes,
            }
        }
        Ok(freed)
    }

    /// Called when so many bytes have been written. It evicts what was used longest ago.
    pub(super) fn make_room(&self, written: u64) {
        let limit = self.settings().cache_limit;
        // Chance takes the place of a counter, which every process would have to share.
        if fastrand::u64(..=limit / SLACK) > written.next_multiple_of(BLOCK) {
            return;
        }
        let parts = self.cached_files().into_iter().filter(|(name, _)| name != PARTIAL);
        let mut files: Vec<Stored> = parts.flat_map(|(_, files)| files).collect();
        files.sort_by_key(|file| file.used);
        let mut total: u64 = files.iter().map(|file| file.bytes).sum();
        for file in files {
            if total <= limit - limit / SLACK {
                break;
            }
            _ = fs::remove_file(file.path);
            total -= file.bytes;
        }
    }
}
