//! Moves bodies of any size to and from HTTP a block at a time, and reports the progress.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom, Take, Write};
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http_body::{Frame, SizeHint};
use pkg_document::Diagnostic;
use reqwest::header::{CONTENT_LENGTH, RANGE};
use reqwest::{RequestBuilder, StatusCode};

use super::{Failure, Request, SILENCE_TIMEOUT, within};
use crate::disk::unwritable;
use crate::{Client, Digest, Direction, Event, Result, blocking};

/// How much of an upload is sent between two progress events.
const FILE_BLOCK: u64 = 256 << 10;
const MEMORY_BLOCK: u64 = 64 << 10;

/// A file that stands in for a body in memory.
#[derive(Clone)]
pub(crate) enum Stream {
    /// The request's body.
    From(Extent),
    /// Takes the answer's body. Each attempt asks only for what the file still lacks.
    Into(PathBuf),
}

/// A run of bytes in a file.
#[derive(Clone)]
pub(crate) struct Extent {
    pub(crate) path: PathBuf,
    pub(crate) offset: u64,
    pub(crate) size: u64,
}

impl Extent {
    pub(crate) fn open(&self) -> Result<Take<File>> {
        let mut file = File::open(&self.path).map_err(|error| unreadable(&self.path, &error))?;
        file.seek(SeekFrom::Start(self.offset)).map_err(|error| unreadable(&self.path, &error))?;
        Ok(file.take(self.size))
    }

    pub(crate) async fn has_digest(&self, digest: Digest) -> Result<bool> {
        let extent = self.clone();
        blocking(move || {
            let mut content = extent.open()?;
            let found = Digest::of_reader(&mut content).map_err(|error| unreadable(&extent.path, &error))?;
            Ok(found == digest && content.limit() == 0)
        })
        .await
    }
}

/// Zero if there is no such file.
pub(crate) fn length(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |file| file.len())
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}

impl Client {
    pub(super) fn attach_stream(&self, request: &Request, builder: RequestBuilder) -> Result<RequestBuilder> {
        Ok(match &request.stream {
            Some(Stream::From(extent)) => {
                let name = request.name.clone().unwrap_or_default();
                let body =
                    Upload { client: self.clone(), name, rest: extent.open()?, total: extent.size, block: FILE_BLOCK };
                builder.header(CONTENT_LENGTH, extent.size).body(reqwest::Body::wrap(body))
            }
            Some(Stream::Into(path)) if length(path) > 0 => builder.header(RANGE, format!("bytes={}-", length(path))),
            _ => builder,
        })
    }

    /// The request's limit is the size of the whole. A server that ignores ranges starts the file anew.
    pub(super) async fn receive_into(
        &self,
        path: &Path,
        request: &Request,
        response: &mut reqwest::Response,
    ) -> std::result::Result<(), Failure> {
        let failed = |error: io::Error| Failure::Final(unwritable(path, &error));
        let mut done = if response.status() == StatusCode::PARTIAL_CONTENT { length(path) } else { 0 };
        let mut file = File::options().create(true).append(true).open(path).map_err(failed)?;
        file.set_len(done).map_err(failed)?;
        let name = request.name.clone().unwrap_or_default();
        loop {
            let total = Some(request.limit);
            self.emit(Event::Transfer { name: name.clone(), direction: Direction::Download, done, total });
            let Some(chunk) = within(SILENCE_TIMEOUT, request, response.chunk()).await? else { return Ok(()) };
            done += chunk.len() as u64;
            if done > request.limit {
                let message = format!("{} is larger than its manifest says", request.shown());
                return Err(Failure::Final(Diagnostic::error(message)));
            }
            file.write_all(&chunk).map_err(failed)?;
        }
    }
}

/// A request's body that is read as it is sent, and reports how much has been taken.
pub(super) struct Upload<R> {
    client: Client,
    name: String,
    rest: Take<R>,
    total: u64,
    block: u64,
}

impl Upload<Cursor<Bytes>> {
    pub(super) fn from_memory(client: Client, name: String, body: Bytes) -> Self {
        let total = body.len() as u64;
        Self { client, name, rest: Cursor::new(body).take(total), total, block: MEMORY_BLOCK }
    }
}

impl<R: Read> Upload<R> {
    fn next_block(&mut self) -> io::Result<Frame<Bytes>> {
        if self.rest.limit() == self.total {
            self.report();
        }
        let mut block = vec![0; self.rest.limit().min(self.block) as usize];
        self.rest.read_exact(&mut block)?;
        self.report();
        Ok(Frame::data(block.into()))
    }

    fn report(&self) {
        let (name, done) = (self.name.clone(), self.total - self.rest.limit());
        self.client.emit(Event::Transfer { name, direction: Direction::Upload, done, total: Some(self.total) });
    }
}

impl<R: Read + Unpin> http_body::Body for Upload<R> {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(if self.rest.limit() == 0 { None } else { Some(self.next_block()) })
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.rest.limit())
    }
}
