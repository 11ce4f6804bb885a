//! What the key of a login covers: a host, or one path of it. The rules are those of Podman and the kubelet.

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// Docker Hub has several names.
pub(crate) fn canonical_host(host: &str) -> &str {
    if matches!(host, "index.docker.io" | "registry-1.docker.io") { DOCKER_HUB } else { host }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    /// With its port, unless that is the usual one.
    host: String,
    /// Empty for the whole host.
    path: String,
}

impl Scope {
    /// Reads `host[:port][/path]`, or a URL as older versions of Docker wrote them.
    pub(crate) fn parse(key: &str) -> Self {
        let (scheme, rest) = key.split_once("://").unwrap_or(("", key));
        let (host, path) = rest.split_once('/').unwrap_or((rest, ""));
        let path = path.trim_matches('/');
        // Such a key names the registry's API, and not a repository.
        let path = match path.split_once('/').unwrap_or((path, "")) {
            ("v1" | "v2", below) if !scheme.is_empty() || below.is_empty() => below,
            _ => path,
        };
        Self::new(host.trim_end_matches(if scheme == "http" { ":80" } else { ":443" }), path)
    }

    pub(crate) fn new(host: &str, path: &str) -> Self {
        let host = host.to_ascii_lowercase();
        Self { host: canonical_host(host.trim_end_matches(":443")).into(), path: path.trim_matches('/').into() }
    }

    pub(crate) fn whole_host(&self) -> Self {
        Self { host: self.host.clone(), path: String::new() }
    }

    pub(crate) fn is_whole_host(&self) -> bool {
        self.path.is_empty()
    }

    /// The key under which Docker and its helpers keep the login.
    pub(crate) fn key(&self) -> String {
        match (self.host.as_str(), self.path.as_str()) {
            (DOCKER_HUB, "") => DOCKER_HUB_KEY.into(),
            (host, "") => host.into(),
            (host, path) => format!("{host}/{path}"),
        }
    }

    /// What `pkg login` takes to replace the login of this scope, when `host` is asked for.
    pub(crate) fn on(&self, host: &str) -> String {
        format!("{host}/{}", self.path).trim_end_matches('/').into()
    }

    /// The entries whose keys cover this place, the best first: the longest path, then the plainest key. Of entries
    /// that are as good, the earlier one comes first.
    pub(crate) fn select<'a, T>(&self, entries: impl IntoIterator<Item = (&'a str, T)>) -> Vec<(&'a str, T)> {
        let mut ranked: Vec<_> = entries.into_iter().filter_map(|entry| Some((self.rank(entry.0)?, entry))).collect();
        ranked.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
        ranked.into_iter().map(|(_, entry)| entry).collect()
    }

    fn rank(&self, key: &str) -> Option<(Option<usize>, bool, bool)> {
        let scope = Self::parse(key);
        let covers = scope.is_whole_host() || format!("{}/", self.path).starts_with(&format!("{}/", scope.path));
        // Docker and Podman read a URL as its host alone, so one with another path is a last resort.
        (matches_host(&scope.host, &self.host) && (covers || key.contains("://")))
            .then(|| (covers.then_some(scope.path.len()), scope.host == self.host, key == scope.key()))
    }
}

/// As in a pull Secret, a `*` stands for any text within one label of the host's name.
fn matches_host(pattern: &str, host: &str) -> bool {
    let labels = |name: &'_ str| name.split_inclusive(['.', ':']).map(str::to_owned).collect::<Vec<_>>();
    let (pattern, host) = (labels(pattern), labels(host));
    pattern.len() == host.len()
        && pattern.iter().zip(&host).all(|(pattern, label)| match pattern.split_once('*') {
            Some((start, end)) => label.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => pattern == label,
        })
}
