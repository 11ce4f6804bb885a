//! The cache: content by digest, and entries by key. Both are checked when read, and a damaged one is absent.

mod space;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;

use crate::disk::write_with_mode;
use crate::{Client, Digest};
pub use space::{CachePart, CacheUsage};

/// Reads a file and notes that it is in use, which keeps it from being evicted.
fn read(path: &Path) -> Option<Vec<u8>> {
    let content = fs::read(path).ok()?;
    _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    Some(content)
}

impl Client {
    pub(crate) fn cached_blob(&self, digest: Digest) -> Option<Bytes> {
        let content = read(&self.cache_path("blobs", digest))?;
        (Digest::of(&content) == digest).then(|| content.into())
    }

    pub(crate) fn cache_blob(&self, digest: Digest, content: &[u8]) {
        self.store(self.cache_path("blobs", digest), content);
    }

    /// An entry's file begins with the digest of the rest.
    pub(crate) fn cached_entry(&self, kind: &str, key: &str) -> Option<Bytes> {
        let file = Bytes::from(read(&self.cache_path(kind, Digest::of(key.as_bytes())))?);
        let (digest, content) = file.split_at_checked(64)?;
        (Digest::of(content).hex().as_bytes() == digest).then(|| file.slice_ref(content))
    }

    pub(crate) fn cache_entry(&self, kind: &str, key: &str, content: &[u8]) {
        let file = [Digest::of(content).hex().as_bytes(), content].concat();
        self.store(self.cache_path(kind, Digest::of(key.as_bytes())), &file);
    }

    fn cache_path(&self, kind: &str, digest: Digest) -> PathBuf {
        self.settings().cache.join(kind).join(digest.hex())
    }

    /// A read-only home must not stop a deploy. Entries are private, as the registry that they came from may be.
    fn store(&self, path: PathBuf, content: &[u8]) {
        match write_with_mode(&path, content, 0o600) {
            Ok(()) => self.make_room(content.len() as u64),
            Err(error) => self.warn(format!("not cached: {}", error.message())),
        }
    }
}
