//! What the controller tells its operator.

use serde::Serialize;

use crate::key::Key;

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    time: String,
    level: Level,
    #[serde(flatten)]
    about: Option<Key>,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Entry {
    pub fn new(level: Level, message: impl Into<String>) -> Self {
        Self { time: format!("{:.3}", jiff::Timestamp::now()), level, about: None, message: message.into() }
    }

    pub fn level(&self) -> Level {
        self.level
    }

    pub(crate) fn info(message: impl Into<String>) -> Self {
        Self::new(Level::Info, message)
    }

    pub(crate) fn warning(message: impl Into<String>) -> Self {
        Self::new(Level::Warning, message)
    }

    pub(crate) fn about(self, key: &Key) -> Self {
        Self { about: Some(key.clone()), ..self }
    }
}
