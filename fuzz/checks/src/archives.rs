//! Archives. Changed bytes would only spoil a checksum, so the input lists the entries: `TYPE PATH TEXT` on each line.
//!
//! The type is tar's flag, such as `0` for a file, `2` for a link, and `L` or `x` for what describes the next entry.

use std::io::Write;
use std::path::{Component, Path};

use flate2::Compression;
use flate2::write::GzEncoder;
use pkg_bundle::{pack, unpack};
use tar::{Builder, EntryType, Header};

pub fn archive(listing: &str) -> bool {
    let bytes = write(listing);
    assert!(unpack(&bytes[..bytes.len() - 1], "cut").is_err(), "an archive without its last byte is taken");
    let Ok(files) = unpack(&bytes, "fuzz") else { return false };
    for path in files.paths() {
        let is_plain = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        assert!(is_plain && !path.is_empty() && !path.contains('\\'), "{path:?} may leave the package");
        assert!(files.under(path).next().is_none(), "{path:?} is both a file and a directory");
    }
    let packed = pack(&files).expect("what was unpacked can be packed");
    let again = unpack(&packed, "again").expect("what was packed can be unpacked");
    assert!(files.iter().eq(again.iter()), "{files:?}\nbecame {again:?}");
    true
}

/// Fills in the headers by hand, because the builder refuses the paths that matter.
fn write(listing: &str) -> Vec<u8> {
    let mut tar = Builder::new(Vec::new());
    for line in listing.lines() {
        let mut words = line.splitn(3, ' ');
        let [flag, path, text] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let kind = EntryType::new(flag.bytes().next().unwrap_or(b'0'));
        let (target, content) = if kind.is_symlink() || kind.is_hard_link() { (text, "") } else { ("", text) };
        let content = content.replace("\\n", "\n");
        let mut header = Header::new_gnu();
        fill(&mut header.as_old_mut().name, path);
        fill(&mut header.as_old_mut().linkname, target);
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        tar.append(&header, content.as_bytes()).expect("memory can be written");
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
    tar.into_inner().and_then(|tar| gzip.write_all(&tar)).and_then(|()| gzip.finish()).expect("memory can be written")
}

fn fill(field: &mut [u8], text: &str) {
    field.iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte);
}
