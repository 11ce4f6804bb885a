//! What a render's process and its parent say to each other, as MessagePack over two pipes.
//!
//! The parent sends a [`Job`]. The child may ask [`Question`]s, each of which gets one answer, and ends with its result.

use std::io::{self, Read, Write};
use std::time::SystemTime;

use pkg_document::{Additions, Diagnostic, FileSet};
use pkg_render::{Contents, Inputs, RemoteBase, Rendered};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The argument with which the program serves its parent. The limits follow: bytes, and seconds of processor time.
pub(crate) const CHILD_ARGUMENT: &str = "--serve-render";

#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Render { sources: Box<Additions>, package: Contents, inputs: Box<Inputs>, now: SystemTime },
    CarryBases { label: String, allows_outside_files: bool },
}

/// Each stands for a method of `Host`, `Kcl` or `FileSystem`, and its answer is that method's result.
#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    Lookup([String; 4]),
    Evaluate { module: FileSet, settings: String },
    Kind { path: String },
    RealDirectory { path: String },
    Read { path: String, within: String },
    ReadChart { directory: String },
    Fetch { remote: RemoteBase },
    FetchMore { remote: RemoteBase, path: String, with_contents: bool },
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Product {
    Rendered(Box<Rendered>),
    Files(FileSet),
}

/// The end of a job, with what the child has added to its table of sources.
#[derive(Serialize, Deserialize)]
pub(crate) struct Done {
    pub(crate) outcome: Result<Product, Diagnostic>,
    pub(crate) additions: Additions,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum FromChild {
    Question(Question),
    Done(Box<Done>),
}

/// Structs are written with their fields' names, because some leave fields out.
pub(crate) fn send(pipe: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    rmp_serde::encode::write_named(pipe, message).map_err(io::Error::other)?;
    pipe.flush()
}

pub(crate) fn receive<T: DeserializeOwned>(pipe: &mut impl Read) -> io::Result<T> {
    // The format's own error may quote a value, which may be secret.
    rmp_serde::from_read(pipe).map_err(|_| io::ErrorKind::InvalidData.into())
}
