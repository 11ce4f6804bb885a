//! Copies one blob of any size. It passes through a file, so that it is checked before it is sent on, a request can
//! be repeated, and a download that broke off goes on where it stopped.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use pkg_document::Diagnostic;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use reqwest::{Method, StatusCode};

use super::Copier;
use crate::disk::{make_parent, unwritable};
use crate::http::Request;
use crate::http::stream::{Extent, Stream, length};
use crate::manifest::Descriptor;
use crate::oci::remote::Remote;
use crate::oci::store::{Backend, Store};
use crate::{Digest, Result, blocking};

impl Copier<'_> {
    pub(super) async fn blob(&mut self, source: &Store<'_>, blob: &Descriptor) -> Result<()> {
        let (target, spool) = (self.target.backend().await?, self.spool.join(blob.digest.hex()));
        let is_there = match &target {
            Backend::Remote(remote) => remote.has_blob(blob.digest).await?,
            Backend::Layout(layout) => holds(&layout.blob_path(blob.digest), blob).await?,
        };
        if is_there {
            self.copied.blobs_skipped += 1;
        } else {
            let content = self.checked(source, blob, &spool).await?;
            match target {
                Backend::Remote(remote) => upload(&remote, blob.digest, content).await?,
                Backend::Layout(layout) => {
                    let (spool, path) = (spool.clone(), layout.blob_path(blob.digest));
                    blocking(move || place(&content, &spool, &path)).await?;
                }
            }
            self.copied.blobs_copied += 1;
            self.copied.bytes_copied += blob.size;
        }
        // There is none unless the blob went from server to server.
        _ = fs::remove_file(spool);
        Ok(())
    }

    /// Where on disk the blob is, once it is known to match its digest.
    async fn checked(&self, source: &Store<'_>, blob: &Descriptor, spool: &Path) -> Result<Extent> {
        let (content, is_sound) = match source.backend().await? {
            Backend::Remote(remote) => (whole(spool, blob), download(&remote, blob, spool).await?),
            Backend::Layout(layout) => {
                let in_file = self.file.and_then(|file| file.extent(blob.digest));
                let content = in_file.unwrap_or_else(|| whole(&layout.blob_path(blob.digest), blob));
                let is_sound = content.size == blob.size && content.has_digest(blob.digest).await?;
                (content, is_sound)
            }
        };
        if !is_sound {
            let error = Diagnostic::error(format!("the blob {} does not match its digest", blob.digest));
            return Err(error.hint("the source is damaged or was altered"));
        }
        Ok(content)
    }
}

fn whole(path: &Path, blob: &Descriptor) -> Extent {
    Extent { path: path.to_owned(), offset: 0, size: blob.size }
}

async fn holds(path: &Path, blob: &Descriptor) -> Result<bool> {
    Ok(path.is_file() && length(path) == blob.size && whole(path, blob).has_digest(blob.digest).await?)
}

fn label(digest: Digest) -> Option<String> {
    Some(digest.hex()[..12].to_owned())
}

/// Returns whether the file now holds the blob. If what an earlier run left is to blame, it starts anew.
async fn download(remote: &Remote<'_>, blob: &Descriptor, path: &Path) -> Result<bool> {
    loop {
        let left_over = length(path);
        if left_over == 0 || left_over < blob.size {
            let request = Request::new(Method::GET, remote.url(&format!("blobs/{}", blob.digest)));
            let (name, stream) = (label(blob.digest), Some(Stream::Into(path.to_owned())));
            let response = remote.send(Request { limit: blob.size, name, stream, ..request }).await?;
            if response.status != StatusCode::RANGE_NOT_SATISFIABLE {
                response.success()?;
            }
        }
        if holds(path, blob).await? {
            return Ok(true);
        }
        fs::remove_file(path).map_err(|error| unwritable(path, &error))?;
        if left_over == 0 {
            return Ok(false);
        }
    }
}

async fn upload(remote: &Remote<'_>, digest: Digest, content: Extent) -> Result<()> {
    let request = |url| {
        let request = Request::new(Method::PUT, url);
        let request = request.header(CONTENT_TYPE, HeaderValue::from_static("application/octet-stream"));
        Request { name: label(digest), stream: Some(Stream::From(content.clone())), ..request }
    };
    remote.upload(digest, request).await
}

/// Moves content to `path` by way of `spool`, where it may be already.
fn place(content: &Extent, spool: &Path, path: &Path) -> Result<()> {
    let mut reader = content.open()?;
    let mut write = || -> io::Result<()> {
        if content.path != spool {
            io::copy(&mut reader, &mut File::create(spool)?)?;
        }
        File::options().append(true).open(spool)?.sync_data()?;
        make_parent(path)?;
        fs::rename(spool, path)
    };
    write().map_err(|error| unwritable(path, &error))
}
