//! Answers the questions of a render's process.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use pkg_render::{FileSystem, Host, Kcl};

use crate::protocol::{Question, send};

#[derive(Default)]
pub(crate) struct Services {
    pub(crate) host: Option<Arc<dyn Host + Send + Sync>>,
    pub(crate) kcl: Option<Arc<dyn Kcl>>,
    pub(crate) files: Option<Box<dyn FileSystem>>,
    /// What `files` has answered to each question, each time that it was asked, for a job that starts over.
    pub(crate) known: Mutex<HashMap<(Encoded, usize), Encoded>>,
}

type Encoded = Arc<[u8]>;

/// How often one process has asked each question.
#[derive(Default)]
pub(crate) struct Asked(HashMap<Encoded, usize>);

impl Services {
    /// `None` if the job has no such service.
    pub(crate) fn answer(&self, question: Question, Asked(asked): &mut Asked) -> Option<Encoded> {
        if self.files.is_none() {
            return self.find(question);
        }
        let encoded: Encoded = rmp_serde::to_vec(&question).ok()?.into();
        let count = asked.entry(encoded.clone()).or_default();
        *count += 1;
        let (key, mut known) = ((encoded, *count), self.known.lock().unwrap_or_else(PoisonError::into_inner));
        let answer = known.get(&key).cloned().or_else(|| self.find(question))?;
        known.insert(key, answer.clone());
        Some(answer)
    }

    fn find(&self, question: Question) -> Option<Encoded> {
        let (files, mut answer) = (self.files.as_deref(), Vec::new());
        let out = &mut answer;
        match question {
            Question::Lookup([api_version, kind, namespace, name]) => {
                send(out, &self.host.as_ref()?.lookup(&api_version, &kind, &namespace, &name))
            }
            Question::Evaluate { module, settings } => send(out, &self.kcl.as_ref()?.evaluate(&module, &settings)),
            Question::Kind { path } => send(out, &files?.kind(&path)),
            Question::RealDirectory { path } => send(out, &files?.real_directory(&path)),
            Question::Read { path, within } => send(out, &files?.read(&path, &within)),
            Question::ReadChart { directory } => send(out, &files?.read_chart(&directory)),
            Question::Fetch { remote } => send(out, &files?.fetch(&remote)),
            Question::FetchMore { remote, path, with_contents } => {
                send(out, &files?.fetch_more(&remote, &path, with_contents))
            }
        }
        .ok()?;
        Some(answer.into())
    }
}
