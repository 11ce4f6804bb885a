//! Generated template expressions give what Helm gives, or fail as it does.

use std::collections::{BTreeMap, HashMap};

use crate::desk::{Desk, finish};

const SEED: u64 = 1;
const BATCHES: usize = 12;
/// Each failure costs another run of the whole batch.
const BATCH: usize = 50;

const HELPERS: &str = r#"
    {{ define "show" }}{{ if . }}[{{ . }}]{{ else }}none{{ end }}{{ end }}
    {{ define "each" }}{{ range $k, $v := . }}{{ $k }}={{ $v }};{{ else }}empty{{ end }}{{ end }}"#;

struct Generator {
    grammar: HashMap<&'static str, Vec<&'static str>>,
    random: fastrand::Rng,
}

impl Generator {
    fn new() -> Self {
        let mut grammar: HashMap<_, Vec<_>> = HashMap::new();
        for line in include_str!("expressions.txt").lines().filter(|line| !line.starts_with('#')) {
            let (name, choices) = line.split_once(": ").unwrap();
            grammar.entry(name).or_default().extend(choices.split(" ¦ "));
        }
        Self { grammar, random: fastrand::Rng::with_seed(SEED) }
    }

    fn expand(&mut self, name: &str, depth: u32) -> String {
        let all = self.grammar[name].clone();
        let leaves: Vec<&str> = all.iter().copied().filter(|choice| !choice.contains('«')).collect();
        let stops = !leaves.is_empty() && (depth == 0 || self.random.u8(..4) == 0);
        let pieces = self.random.choice(if stops { leaves } else { all }).unwrap().split(['«', '»']).enumerate();
        pieces
            .map(|(at, piece)| if at % 2 == 0 { piece.into() } else { self.expand(piece, depth.saturating_sub(1)) })
            .collect()
    }
}

/// The type, text and JSON of each expression that does not fail.
fn evaluate(desk: &Desk, command: &str, expressions: &[String]) -> BTreeMap<usize, String> {
    for (index, expression) in expressions.iter().enumerate() {
        let shown = r#"{{ printf "%T %v %s" $v $v (toJson $v) | toJson }}"#;
        desk.write(
            &format!("app/templates/{index}.yaml"),
            format!("{{{{ $v := {expression} }}}}out: [{index}, {shown}]"),
        );
    }
    loop {
        let said = finish(desk.start(command));
        if said.code == Some(0) {
            return said.documents().iter().map(|it| serde_json::from_value(it["out"].clone()).unwrap()).collect();
        }
        let failed = said.stderr.split("templates/").find_map(|rest| rest.split_once(".yaml")?.0.parse::<usize>().ok());
        let failed = failed.unwrap_or_else(|| panic!("`{command}` blames no expression:\n{}", said.stderr));
        std::fs::remove_file(desk.path(&format!("app/templates/{failed}.yaml"))).unwrap();
    }
}

#[test]
fn generated_expressions_agree_with_helm() {
    let (desk, mut generator) = (Desk::offline(), Generator::new());
    super::chart(&desk, "1.0.0", include_str!("values.yaml"), &[]);
    desk.write("app/templates/_helpers.tpl", HELPERS);
    let (mut evaluated, mut differences) = (0, Vec::new());
    for _ in 0..BATCHES {
        let expressions: Vec<String> =
            (0..BATCH).map(|index| generator.expand("start", 2 + index as u32 % 3)).collect();
        let theirs = evaluate(&desk, "helm template demo ./app", &expressions);
        let ours = evaluate(&desk, "pkg render demo ./app --raw", &expressions);
        evaluated += theirs.len();
        for (index, expression) in expressions.iter().enumerate().filter(|(at, _)| theirs.get(at) != ours.get(at)) {
            differences.push(format!("{expression}\n  helm: {:?}\n  pkg:  {:?}", theirs.get(&index), ours.get(&index)));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(evaluated > BATCHES * BATCH / 2, "only {evaluated} expressions have a value");
}
