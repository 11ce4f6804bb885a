//! The headers with which a request is made as another user.

use http::{HeaderMap, HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pkg_document::Diagnostic;

use super::Result;
use crate::cluster::config::User;

pub(crate) const IMPERSONATE_USER: &str = "impersonate-user";

/// The server percent-decodes an extra field's name, so anything that a header's name cannot hold is encoded.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(crate) fn impersonation_headers(user: &User) -> Result<HeaderMap> {
    let mut fields = vec![(IMPERSONATE_USER.to_owned(), &user.as_user), ("impersonate-uid".to_owned(), &user.as_uid)];
    fields.extend(user.as_groups.iter().map(|group| ("impersonate-group".to_owned(), group)));
    for (key, values) in &user.as_extra {
        let name = format!("impersonate-extra-{}", utf8_percent_encode(key, ESCAPED));
        fields.extend(values.iter().map(|value| (name.clone(), value)));
    }
    fields.retain(|(_, value)| !value.is_empty());
    if user.as_user.is_empty() && !fields.is_empty() {
        let error = Diagnostic::error("groups, a UID or extra fields are to be impersonated, but no user is");
        return Err(error.hint("pass --as, or give `as` in the kubeconfig's user"));
    }
    let header = |(name, value): (String, &String)| {
        let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
        header.ok_or_else(|| Diagnostic::error(format!("cannot impersonate {value:?}: it holds a control character")))
    };
    fields.into_iter().map(header).collect()
}
