//! What a user writes to name a package. Every reference prints in a form that parses to the same reference,
//! except for the user and the query of an HTTP URL: they may be tokens, and what is printed is also recorded.

use std::fmt;
use std::path::{Path, PathBuf};

use pkg_document::{Diagnostic, counted};
use pkg_versions::{Range, Version};

use crate::location::{check_name, check_tag};
use crate::urls::{check_url, without_secrets};
use crate::{Digest, GitSource, Repository, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// `logging@1.2`, in the default registry.
    Name { name: String, selector: Selector },
    /// `oci://host/team/logging@1.2`
    Oci { repository: Repository, selector: Selector },
    /// `bitnami/wordpress@24`. A source that is spelled out is `chart+URL` or `carvel+oci://…`.
    Source { source: String, name: String, selector: Selector },
    /// `./logging` or `./logging.tgz`
    Path(PathBuf),
    /// `https://host/logging.tgz`
    Url(String),
    /// `git+https://host/repo//dir?ref=main`, or with `?version=1.2`
    Git(GitSource),
}

/// Which version is meant. It prints as the end of a reference: nothing, `@1.2`, `:tag` or `@sha256:…`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Selector {
    /// The highest version that is not a pre-release.
    #[default]
    Stable,
    Range(Range),
    Tag(String),
    Digest(Digest),
}

impl Reference {
    /// Looks at the text alone, so `a/b` is always a [`Reference::Source`].
    pub fn parse(text: &str) -> Result<Self> {
        match text.split_once("://").filter(|(scheme, _)| !scheme.contains('/')) {
            Some(("oci", rest)) => {
                let (place, selector) = split_selector(rest)?;
                Ok(Self::Oci { repository: Repository::parse(place)?, selector })
            }
            Some(("http" | "https", _)) => check_url(text).map(|()| Self::Url(text.into())),
            Some((scheme, _)) if scheme.starts_with("git+") => GitSource::parse(&text[4..]).map(Self::Git),
            Some(("chart+http" | "chart+https" | "carvel+oci", rest)) => {
                if rest.split(['/', '?']).next().is_some_and(|host| host.contains('@')) {
                    return Err(Diagnostic::error("a repository's URL cannot hold a user or password"));
                }
                let (place, selector) = split_selector(text)?;
                match place.rsplit_once('/').filter(|(_, name)| is_word(name) && rest.contains('/')) {
                    Some((source, name)) => Ok(Self::Source { source: source.into(), name: name.into(), selector }),
                    None => Err(Diagnostic::error("expected a package's name after the repository's URL and a `/`")),
                }
            }
            Some((scheme, _)) => {
                let error = Diagnostic::error(format!("a package's reference cannot begin with {scheme}://"));
                Err(error.hint("use oci://, https://, git+https://, git+ssh:// or a path"))
            }
            None => Self::parse_plain(text),
        }
    }

    /// As [`Reference::parse`], but `a/b` is a directory if there is one and `is_source` denies `a`.
    pub fn locate(text: &str, is_source: impl FnOnce(&str) -> bool) -> Result<Self> {
        match text.split_once('/') {
            Some((first, _)) if Path::new(text).is_dir() && !is_source(first) => Ok(Self::path(text)),
            _ => Self::parse(text),
        }
    }

    fn parse_plain(text: &str) -> Result<Self> {
        let is_url = text.split_once('/').is_some_and(|(host, path)| host.contains('@') || path.contains('?'));
        if is_url && !text.starts_with(['.', '/']) {
            // Its user or query may be a token, so it is not quoted.
            let error = Diagnostic::error("the package's reference looks like a URL, but has no scheme");
            return Err(error.hint("begin it with https://, git+https:// or git+ssh://, or a path with ./"));
        }
        let is_archive = text.ends_with(".tgz") || text.ends_with(".tar.gz");
        if is_archive || text.starts_with(['.', '/']) || text.ends_with('/') {
            return Ok(Self::path(text));
        }
        let (place, selector) = split_selector(text)?;
        match place.split_once('/') {
            None => check_name(place).map(|()| Self::Name { name: place.into(), selector }),
            Some((source, name)) if is_word(source) && is_word(name) => {
                Ok(Self::Source { source: source.into(), name: name.into(), selector })
            }
            Some(_) if selector == Selector::Stable && !place.contains(':') => Ok(Self::path(text)),
            Some(_) => {
                let error = Diagnostic::error(format!("`{text}` is not a package's reference"));
                Err(error.hint(format!("for a registry, write oci://{text}")))
            }
        }
    }

    fn path(text: &str) -> Self {
        Self::Path(if text.starts_with(['.', '/']) { text.into() } else { Path::new(".").join(text) })
    }

    /// Which version is meant, for the references that have versions.
    pub fn selector(&self) -> Option<&Selector> {
        match self {
            Self::Name { selector, .. } | Self::Oci { selector, .. } | Self::Source { selector, .. } => Some(selector),
            Self::Path(_) | Self::Url(_) | Self::Git(_) => None,
        }
    }

    pub fn selector_mut(&mut self) -> Option<&mut Selector> {
        match self {
            Self::Name { selector, .. } | Self::Oci { selector, .. } | Self::Source { selector, .. } => Some(selector),
            Self::Path(_) | Self::Url(_) | Self::Git(_) => None,
        }
    }
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
}

/// A selector holds no `/`, so a port, or an `@` in a directory's name, is not taken for one.
fn split_selector(text: &str) -> Result<(&str, Selector)> {
    let start = text.rfind('/').unwrap_or(0);
    let Some(mark) = text[start..].find(['@', ':']).map(|offset| start + offset) else {
        return Ok((text, Selector::Stable));
    };
    let (place, end) = text.split_at(mark);
    let selector = match end.split_once('@') {
        Some(("", selector)) => Selector::parse(selector)?,
        Some((_tag, digest)) => Selector::Digest(Digest::parse(digest)?),
        None => {
            let tag = end[1..].replace('+', "_");
            check_tag(&tag).map(|()| Selector::Tag(tag))?
        }
    };
    Ok((place, selector))
}

impl Selector {
    /// Reads what follows `@`: a range or a digest.
    pub fn parse(text: &str) -> Result<Self> {
        if text.starts_with("sha256:") {
            return Digest::parse(text).map(Self::Digest);
        }
        Range::parse(text).map(Self::Range).map_err(|error| {
            Diagnostic::error(error.to_string())
                .hint("write a range such as 1.2, 1.2.3 or '>=1.2 <2'; a tag goes after `:`")
        })
    }
}

/// Picks from `versions`, which are highest first, or says which there are.
pub(crate) fn choose<'a>(package: impl fmt::Display, range: &Range, versions: &'a [Version]) -> Result<&'a Version> {
    const SHOWN: usize = 20;
    if let Some(version) = range.select(versions.iter().rev()) {
        return Ok(version);
    }
    let mut list = versions.iter().take(SHOWN).map(Version::original).collect::<Vec<_>>().join(", ");
    if versions.len() > SHOWN {
        list += &format!(" and {}", counted(versions.len() - SHOWN, "older one", "older ones"));
    }
    let error = Diagnostic::error(match range.as_str() {
        "*" => format!("{package} has no stable version"),
        _ => format!("no version of {package} matches `{range}`"),
    });
    let error = error.note(format!("its versions are {list}"));
    Err(match versions.iter().find(|version| version.is_prerelease()) {
        Some(version) => error.hint(format!("a pre-release matches only a range that names one, such as @{version}")),
        None => error.hint("ask for one of them"),
    })
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name { name, selector } => write!(f, "{name}{selector}"),
            Self::Oci { repository, selector } => write!(f, "{repository}{selector}"),
            Self::Source { source, name, selector } => {
                write!(f, "{}{selector}", without_secrets(&format!("{source}/{name}")))
            }
            Self::Path(path) => path.display().fmt(f),
            Self::Url(url) => f.write_str(&without_secrets(url)),
            Self::Git(source) => source.fmt(f),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stable => Ok(()),
            Self::Range(range) => write!(f, "@{range}"),
            Self::Tag(tag) => write!(f, ":{tag}"),
            Self::Digest(digest) => write!(f, "@{digest}"),
        }
    }
}
