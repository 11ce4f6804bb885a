//! The small languages that pick something: field paths, label selectors, `NO_PROXY` and allowed hosts. One on each line.

use pkg_document::{Node, Sources, yaml};
use pkg_net::Proxies;
use pkg_resource::{LabelSelector, Path};

const OBJECT: &str =
    "metadata: {labels: {app: web, a.b/c: '1'}}\nspec: {containers: [{name: app, ports: [{port: 80}]}]}";

/// A line is taken if it is a path or a label selector.
pub fn selector(text: &str) -> bool {
    let object = yaml::parse_one(&Sources::new().add("object.yaml", OBJECT)).expect("the object is YAML");
    let mut taken = true;
    for line in text.lines() {
        let proxies = Proxies::read(|name| (name == "NO_PROXY").then(|| line.to_owned()));
        let url = "https://api.example.com:6443".parse().expect("it is a URL");
        _ = (proxies.is_exempt(&url), proxies.for_git(&url));
        _ = (pkg_net::parse_proxy("a proxy", line), pkg_net::check_allowed_host(line));
        let labels = LabelSelector::parse(&line.into()).map(|selector| selector.matches(&object["metadata"]["labels"]));
        taken &= path(line, &object) | labels.is_ok();
    }
    taken
}

fn path(text: &str, object: &Node) -> bool {
    let Some(path) = Path::parse(text) else { return false };
    for found in path.expand(object).iter().filter(|found| found.get(object).is_some()) {
        let printed = found.to_string();
        assert_eq!(
            Path::parse(&printed).and_then(|path| path.get(object)),
            found.get(object),
            "`{printed}` leads elsewhere"
        );
        assert!(found.remove(&mut object.clone()).is_some(), "`{printed}` is there, and cannot be removed");
    }
    true
}
