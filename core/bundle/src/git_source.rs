//! Names a directory of a Git repository at a branch, tag, commit or range of versions.

use std::fmt;

use pkg_document::{Diagnostic, without_userinfo};
use pkg_versions::Range;

use crate::Result;
use crate::urls::check_url;

/// A directory of a Git repository. Its parts are checked, so that none can pass for an option of `git`.
#[derive(Clone, PartialEq, Eq)]
pub struct GitSource {
    url: String,
    /// The URL as it was given, for `git` alone.
    url_with_user: String,
    directory: String,
    reference: Option<String>,
    /// Stands for the highest tag in it. A source has at most one of the two.
    range: Option<Range>,
}

impl GitSource {
    /// `url` has no `git+`. `directory` is empty for the root. `reference` is a branch, tag or commit.
    pub fn new(url: &str, directory: &str, reference: Option<&str>) -> Result<Self> {
        let Some(("https" | "http" | "ssh" | "file", rest)) = url.split_once("://") else {
            let error = Diagnostic::error("a Git URL must begin with https://, http://, ssh:// or file://");
            return Err(error.hint("write git@host:team/repo as ssh://git@host/team/repo"));
        };
        check_url(url)?;
        let odd = |c: char| c.is_control() || "?#\\".contains(c);
        let authority = rest.split('/').next().unwrap_or(rest);
        if authority.contains(char::is_whitespace)
            || authority.split('@').any(|part| part.starts_with('-'))
            || url.contains(odd)
            || rest.contains("//")
            || matches!(rest, "" | "/")
        {
            return Err(Diagnostic::error("invalid Git URL").hint("write git+https://host/repo//directory?ref=v1"));
        }
        let parts: Vec<&str> = directory.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if parts.contains(&"..") || directory.contains(odd) {
            return Err(Diagnostic::error(format!("`{directory}` is not a directory inside the repository")));
        }
        let plain = |c: char| c.is_alphanumeric() || "._-/+@".contains(c);
        let valid = |name: &str| !name.is_empty() && !name.starts_with(['-', '+']) && name.chars().all(plain);
        if let Some(name) = reference.filter(|name| !valid(name)) {
            return Err(Diagnostic::error(format!("`{name}` is not a branch, tag or commit")));
        }
        let url = url.trim_end_matches('/');
        Ok(Self {
            url: without_userinfo(url),
            url_with_user: url.into(),
            directory: parts.join("/"),
            reference: reference.map(Into::into),
            range: None,
        })
    }

    /// Reads what follows `git+`.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (place, query) = text.split_once('?').map_or((text, None), |(place, query)| (place, Some(query)));

        let start = place.find("://").map_or(0, |index| index + 3);
        let (url, directory) = place.split_at(place[start..].find("//").map_or(place.len(), |index| start + index));
        match query.map(|query| query.split_once('=').filter(|(_, value)| !value.contains('&'))) {
            None => Self::new(url, directory, None),
            Some(Some(("ref", name))) => Self::new(url, directory, Some(name)),
            Some(Some(("version", range))) => Self::in_range(url, directory, range),
            Some(_) => Err(Diagnostic::error("a Git reference takes one parameter only, `?ref=` or `?version=`")),
        }
    }

    /// The highest tag that is a version in the range.
    pub fn in_range(url: &str, directory: &str, range: &str) -> Result<Self> {
        let range = Range::parse(range).map_err(|error| Diagnostic::error(error.to_string()))?;
        Ok(Self { range: Some(range), ..Self::new(url, directory, None)? })
    }

    pub(crate) fn range(&self) -> Option<&Range> {
        self.range.as_ref()
    }

    /// Another directory or commit of the same repository.
    pub fn at(&self, directory: &str, reference: Option<&str>) -> Result<Self> {
        Self::new(&self.url_with_user, directory, reference)
    }

    /// Writes `git@host:team/repo` as a URL. Any other text is returned as it is.
    pub fn url_of(address: &str) -> String {
        match address.split_once(':') {
            Some((host, path)) if !path.starts_with("//") => format!("ssh://{host}/{}", path.trim_start_matches('/')),
            _ => address.to_owned(),
        }
    }

    /// Over HTTP, it has no user.
    pub fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn url_with_user(&self) -> &str {
        &self.url_with_user
    }

    pub fn directory(&self) -> &str {
        &self.directory
    }

    pub fn reference(&self) -> Option<&str> {
        self.reference.as_deref()
    }
}

impl fmt::Debug for GitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GitSource({self})")
    }
}

impl fmt::Display for GitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "git+{}", self.url)?;
        if !self.directory.is_empty() {
            write!(f, "//{}", self.directory)?;
        }
        self.range.iter().try_for_each(|range| write!(f, "?version={range}"))?;
        self.reference.iter().try_for_each(|name| write!(f, "?ref={name}"))
    }
}
