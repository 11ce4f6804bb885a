//! Unpacks a subchart's `.tgz` in memory.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use pkg_document::{Budget, Diagnostic, FileSet};

use crate::Result;

/// The most bytes that all of a chart's archives may unpack to.
pub(crate) const MAX_UNPACKED: u64 = 100 << 20;

/// The files below the archive's top directory. `room` is how many more bytes may be unpacked.
pub(crate) fn unpack(label: &str, bytes: &[u8], room: &mut u64) -> Result<FileSet> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(bytes).take(*room));
    let files = read(label, &mut archive);
    let before = std::mem::replace(room, archive.into_inner().limit());
    if *room == 0 {
        return Err(Diagnostic::error(format!("{label} unpacks past the limit of {} MiB", MAX_UNPACKED >> 20)));
    }
    Budget::current().allocate((before - *room) as usize)?;
    files.map_err(|error| Diagnostic::error(format!("cannot unpack {label}: {error}")))
}

fn read(label: &str, archive: &mut tar::Archive<impl Read>) -> std::io::Result<FileSet> {
    let mut files = FileSet::new(label);
    for entry in archive.entries()? {
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let names: Vec<&str> = path.split('/').skip(1).filter(|name| !matches!(*name, "" | ".")).collect();
        if !kind.is_file() || names.is_empty() || names.contains(&"..") {
            return Err(std::io::Error::other(format!("{path:?} is not a regular file inside the chart")));
        }
        let mut content = Vec::new();
        entry.read_to_end(&mut content)?;
        files.insert(names.join("/"), content);
    }
    Ok(files)
}
