//! A shipment as one tar file: an OCI layout, and last a file that lists what it holds.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use async_recursion::async_recursion as boxed;
use pkg_document::Diagnostic;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{Copied, Shipment};
use crate::disk::{make_parent, read_if_present, unwritable};
use crate::http::SMALL;
use crate::http::stream::{Extent, unreadable};
use crate::location::{check_name, check_tag};
use crate::manifest::to_json;
use crate::{Client, Digest, Repository, Result, blocking, write_file};

const CONTENTS: &str = "pkg.json";
const BLOBS: &str = "blobs/sha256";
const MAX_ENTRIES: usize = 1_000_000;

#[derive(Serialize, Deserialize)]
struct Contents {
    name: String,
    tag: String,
    digest: Digest,
    images: Vec<Digest>,
}

/// What is small enough to be a manifest is unpacked into a layout. The rest is read where it lies.
pub(super) struct Opened {
    layout: TempDir,
    large: HashMap<Digest, Extent>,
}

impl Opened {
    pub(super) fn extent(&self, digest: Digest) -> Option<Extent> {
        self.large.get(&digest).cloned()
    }

    /// No name in the file becomes a path: a blob is written under its digest, and what is unknown is passed over.
    fn read(path: &Path, layout: TempDir) -> io::Result<Self> {
        let (mut archive, mut large) = (tar::Archive::new(File::open(path)?), HashMap::new());
        let blobs = layout.path().join(BLOBS);
        fs::create_dir_all(&blobs)?;
        for (count, entry) in archive.entries_with_seek()?.raw(true).enumerate() {
            let mut entry = entry?;
            if count == MAX_ENTRIES {
                return Err(io::Error::other(format!("it is past the limit of {MAX_ENTRIES} entries")));
            }
            let name = String::from_utf8_lossy(&entry.path_bytes()).trim_start_matches("./").to_owned();
            let digest = name.strip_prefix("blobs/sha256/").and_then(|hex| Digest::parse(hex).ok());
            let unpacked = match digest {
                Some(digest) if entry.size() > SMALL => {
                    let (offset, size) = (entry.raw_file_position(), entry.size());
                    large.insert(digest, Extent { path: path.to_owned(), offset, size });
                    continue;
                }
                Some(digest) => blobs.join(digest.hex()),
                None if name == CONTENTS || name == "index.json" => layout.path().join(&name),
                None => continue,
            };
            io::copy(&mut entry, &mut File::create(unpacked)?)?;
        }
        Ok(Self { layout, large })
    }
}

impl Client {
    /// Opens what [`Client::copy_to_file`] wrote.
    #[boxed]
    pub async fn open_shipment(&self, path: &Path) -> Result<Shipment> {
        let (path, scratch) = (path.to_owned(), self.settings().cache.join("partial"));
        blocking(move || {
            let layout = fs::create_dir_all(&scratch).and_then(|()| tempfile::tempdir_in(&scratch));
            let layout = layout.map_err(|error| unwritable(&scratch, &error))?;
            let file = Opened::read(&path, layout).map_err(|error| unreadable(&path, &error))?;
            let contents = read_if_present(&file.layout.path().join(CONTENTS))?.unwrap_or_default();
            let Contents { name, tag, digest, images } = serde_json::from_slice(&contents).map_err(|_| {
                Diagnostic::error(format!("{} is cut short, or was not written by `pkg copy`", path.display()))
            })?;
            check_name(&name).and_then(|()| check_tag(&tag))?;
            // A name with a `/` would lead to another repository than the one that the user expects.
            let name = name.rsplit('/').next().unwrap_or_default().to_owned();
            let repository = Repository::Layout(file.layout.path().to_owned());
            let images = images.into_iter().map(|image| (repository.clone(), image)).collect();
            Ok(Shipment { name, tag, repository, digest, images, file: Some(file) })
        })
        .await
    }

    /// Gathers all in the directory `PATH.partial`, from which a later run goes on, and then packs that.
    #[boxed]
    pub async fn copy_to_file(&self, shipment: &Shipment, path: &Path, force: bool) -> Result<Copied> {
        if path.exists() && !force {
            let error = Diagnostic::error(format!("{} already exists", path.display()));
            return Err(error.hint("pass --force to replace it"));
        }
        let (path, partial) = (path.to_owned(), path.with_added_extension("partial"));
        let layout = partial.join(shipment.digest.hex());
        let copied = self.copy(shipment, &Repository::Layout(layout.clone()), true).await?;
        let images = shipment.images.iter().map(|(_, digest)| *digest).collect();
        let contents =
            Contents { name: shipment.name.clone(), tag: shipment.tag.clone(), digest: shipment.digest, images };
        write_file(&layout.join(CONTENTS), &to_json(&contents))?;
        blocking(move || {
            pack(&layout, &path)
                .and_then(|()| fs::remove_dir_all(&layout))
                .map_err(|error| unwritable(&path, &error))?;
            // It stays if it holds a part of another package.
            _ = fs::remove_dir(partial);
            Ok(copied)
        })
        .await
    }
}

fn pack(layout: &Path, path: &Path) -> io::Result<()> {
    let blobs = fs::read_dir(layout.join(BLOBS))?.map(|entry| Ok(Path::new(BLOBS).join(entry?.file_name())));
    let mut names = blobs.collect::<io::Result<Vec<PathBuf>>>()?;
    names.sort();
    names.extend(["oci-layout", "index.json", CONTENTS].map(PathBuf::from));
    let unfinished = layout.join("unfinished.tar");
    let mut builder = tar::Builder::new(BufWriter::with_capacity(1 << 20, File::create(&unfinished)?));
    builder.mode(tar::HeaderMode::Deterministic);
    builder.sparse(false);
    for name in names {
        builder.append_path_with_name(layout.join(&name), &name)?;
    }
    builder.into_inner()?.into_inner()?.sync_data()?;
    make_parent(path)?;
    fs::rename(unfinished, path)
}
