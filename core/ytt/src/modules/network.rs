//! `@ytt:ip` and `@ytt:url`. They only read and write text.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::Rc;

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use pkg_starlark::{Args, Dict, Result, Thread, Value, fail};

use super::formats::decodable;
use super::{Member, function, getter};
use crate::objects::Struct;

pub(super) fn ip() -> Vec<Member> {
    vec![
        function("ip.parse_addr", |thread, args| {
            let [text] = args.exactly()?;
            text.as_str()?.parse().map(address).or_else(|_| fail(format!("invalid IP address: {}", text.shown(thread))))
        }),
        function("ip.parse_cidr", |thread, args| {
            let [text] = args.exactly()?;
            cidr(text.as_str()?).map_or_else(|| fail(format!("invalid CIDR address: {}", text.shown(thread))), Ok)
        }),
    ]
}

fn address(address: IpAddr) -> Value {
    let address = address.to_canonical();
    let members = [
        getter("ip.addr.is_ipv4", move || address.is_ipv4().into()),
        getter("ip.addr.is_ipv6", move || address.is_ipv6().into()),
        getter("ip.addr.string", move || address.to_string().into()),
    ];
    Struct::value("@ytt:ip.addr", members)
}

/// The address and its network.
fn cidr(text: &str) -> Option<Value> {
    let (host, length) = text.split_once('/').filter(|(_, length)| !length.starts_with('+'))?;
    let (host, length): (IpAddr, u32) = (host.parse().ok()?, length.parse().ok()?);
    let network: IpAddr = match host {
        IpAddr::V4(host) => Ipv4Addr::from(host.to_bits() & u32::MAX.unbounded_shl(32u32.checked_sub(length)?)).into(),
        IpAddr::V6(host) => {
            Ipv6Addr::from(host.to_bits() & u128::MAX.unbounded_shl(128u32.checked_sub(length)?)).into()
        }
    };
    let members = [
        getter("ip.net.addr", move || address(network)),
        getter("ip.net.string", move || format!("{network}/{length}").into()),
    ];
    Some(Value::tuple(vec![address(host), Struct::value("@ytt:ip.net", members)]))
}

const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED: &AsciiSet = &QUERY.remove(b'$').remove(b'&').remove(b'+').remove(b'=');
const SEGMENT: &AsciiSet = &RESERVED.remove(b':').remove(b'@');
const USER: &AsciiSet = &RESERVED.remove(b',').remove(b';');
const PATH: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

pub(super) fn url() -> Vec<Member> {
    let of_text =
        |name, run: fn(&str) -> Result<Value>| function(name, move |_, args| run(args.exactly::<1>()?[0].as_str()?));
    vec![
        of_text("url.path_segment_encode", |text| Ok(percent_encode(text.as_bytes(), SEGMENT).to_string().into())),
        of_text("url.path_segment_decode", |text| Ok(Value::from_bytes(unescape(text)?))),
        of_text("url.query_param_value_encode", |text| Ok(escape_query(text).into())),
        of_text("url.query_param_value_decode", |text| Ok(Value::from_bytes(unescape_query(text)?))),
        function("url.query_params_decode", decode_query),
        function("url.query_params_encode", encode_query),
        of_text("url.parse", |text| Ok(Url::parse(text)?.into_value())),
    ]
}

fn escape_query(text: &str) -> String {
    percent_encode(text.as_bytes(), QUERY).to_string().replace("%20", "+")
}

fn unescape(text: &str) -> Result<Vec<u8>> {
    if text.split('%').skip(1).any(|rest| !rest.get(..2).is_some_and(|hex| hex.bytes().all(|c| c.is_ascii_hexdigit())))
    {
        return fail("invalid URL escape");
    }
    Ok(percent_decode_str(text).collect())
}

fn unescape_query(text: &str) -> Result<Vec<u8>> {
    unescape(&text.replace('+', " "))
}

fn encode_query(thread: &Thread, args: &Args) -> Result<Value> {
    let [parameters] = args.exactly()?;
    let Some(entries) = parameters.entries(thread)? else { return parameters.mismatch("a dict of lists of strings") };
    let mut sorted = BTreeMap::new();
    for (key, values) in &entries {
        sorted.insert(key.as_str()?, values.elements(thread)?);
    }
    let mut query = String::new();
    for (key, value) in sorted.iter().flat_map(|(key, values)| values.iter().map(move |value| (key, value))) {
        let separator = if query.is_empty() { "" } else { "&" };
        query += &format!("{separator}{}={}", escape_query(key), escape_query(value.as_str()?));
        thread.check_size(query.len())?;
    }
    Ok(query.into())
}

fn decode_query(thread: &Thread, args: &Args) -> Result<Value> {
    let text = decodable(thread, &args.exactly::<1>()?[0])?;
    thread.allocate(text.len() * 32)?;
    let mut parameters = BTreeMap::<Vec<u8>, Vec<Value>>::new();
    for pair in text.split(['&', ';']).filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        parameters.entry(unescape_query(key)?).or_default().push(Value::from_bytes(unescape_query(value)?));
    }
    Ok(parameters.into_iter().map(|(key, values)| (Value::from_bytes(key), values.into())).collect::<Dict>().into())
}

/// A URL or a relative reference. As in Go, and unlike in browsers, it is not normalised.
#[derive(Clone, Default)]
struct Url {
    /// The scheme with its colon, and `//` if there is a host.
    prefix: String,
    user: Option<(Vec<u8>, Option<Vec<u8>>)>,
    host: String,
    rest: String,
}

impl Url {
    fn parse(text: &str) -> Result<Self> {
        let (location, tail) = text.split_at(text.find(['?', '#']).unwrap_or(text.len()));
        let (scheme, location) = match location.split_once(':').filter(|(scheme, _)| !scheme.contains('/')) {
            Some((scheme, rest)) if is_scheme(scheme) => (format!("{}:", scheme.to_lowercase()), rest),
            Some(_) => return fail("the URL's scheme is missing or invalid"),
            None => (String::new(), location),
        };
        if text.contains(|c: char| c.is_ascii_control()) {
            return fail("invalid control character in URL");
        }
        let path = |path: &str| unescape(path).map(|_| format!("{}{tail}", percent_encode(path.as_bytes(), PATH)));
        let Some(location) = location.strip_prefix("//") else {
            return Ok(Self { prefix: scheme, rest: path(location)?, ..Self::default() });
        };
        let (authority, rest) = location.split_at(location.find('/').unwrap_or(location.len()));
        let (user, host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        if host.contains(' ') || !split_port(host).1.bytes().all(|c| c.is_ascii_digit()) {
            return fail("the URL's host or port is invalid");
        }
        let user =
            match user.map(|user| user.split_once(':').map_or((user, None), |(name, secret)| (name, Some(secret)))) {
                Some((name, password)) => Some((unescape(name)?, password.map(unescape).transpose()?)),
                None => None,
            };
        Ok(Self { prefix: scheme + "//", user, host: host.to_owned(), rest: path(rest)? })
    }

    fn user_text(&self) -> Option<String> {
        let (name, password) = self.user.as_ref()?;
        let parts: Vec<_> =
            [name].into_iter().chain(password).map(|part| percent_encode(part, USER).to_string()).collect();
        Some(parts.join(":"))
    }

    fn into_value(self) -> Value {
        let user = self.user.clone().zip(self.user_text()).map(|((name, password), text)| {
            let password = password.map(Value::from_bytes).unwrap_or_default();
            let string = getter("url.user.string", move || text.as_str().into());
            Struct::value("@ytt:url.user", [("name", Value::from_bytes(name)), ("password", password), string])
        });
        let user_part = self.user_text().map(|text| text + "@").unwrap_or_default();
        let text = Value::from(format!("{}{user_part}{}{}", self.prefix, self.host, self.rest));
        let hostname = Value::from(split_port(&self.host).0.trim_matches(['[', ']']));
        let anonymous = Rc::new(Self { user: None, ..self });
        let members = [
            ("user", user.unwrap_or_default()),
            getter("url.value.without_user", move || (*anonymous).clone().into_value()),
            getter("url.value.string", move || text.clone()),
            getter("url.value.hostname", move || hostname.clone()),
        ];
        Struct::value("@ytt:url.value", members)
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

fn split_port(host: &str) -> (&str, &str) {
    host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, ""))
}
