//! What templates make of a secret is as secret as the value itself, and nothing else is hidden with it.

mod functions;
mod traces;

use serde_json::{Value, json};

use self::traces::{MADE, Source, leaves_no_trace};
use crate::controller::tenant;
use crate::desk::{Desk, config_map, deployment};
use crate::scene::{annotated, deploy, job, object, secret};

const WORD: &str = "Planted word/2718";

const CHART_CALLS: &str = r#"upper; lower; title; swapcase; b64enc; b32enc; urlquery; html; js; sha1sum; sha256sum; adler32sum
    snakecase; kebabcase; camelcase; nospace; squote; quote; trunc 9; substr 2 12; abbrev 12; repeat 2; indent 2; wrap 4
    replace "a" "o"; trimPrefix "P"; trimSuffix "8"; regexFind "[a-z]{6}"; regexQuoteMeta; dir; printf "%x"; printf "%q"
    list "a" | toJson | b64enc; dict "a" | toYaml | upper; dict "a" | toToml | lower; splitList " " | reverse | join "_"
    splitList " " | first; b64enc | b64dec | upper; cat "a" | upper; default "a" | upper; list "a" | toString | lower"#;

const YTT_CALLS: &str = r#"it.upper(); it.lower(); it.title(); it[2:12]; it * 2; it.replace("a", "o"); it.split(" ")[0]
    base64.encode(it); sha256.sum(it); md5.sum(it); url.query_param_value_encode(it); json.encode([it]).upper()
    yaml.encode({"a": it}).lower(); ("%s!" % it).upper(); "{}!".format(it).lower(); "_".join(reversed(it.split(" ")))"#;

fn calls(list: &str) -> impl Iterator<Item = (usize, &str)> {
    list.split([';', '\n']).map(str::trim).enumerate()
}

/// The package `./app` with the values Secret `private`.
fn from_private_values() -> Source {
    Source::Package("--values-secret private", json!({"valuesFrom": [{"secret": "private"}]}))
}

fn chart(desk: &Desk, source: &str, rest: &str) {
    let fields: String =
        calls(CHART_CALLS).map(|(at, call)| format!("  f{at}: {{{{ $it | {call} | toJson }}}}\n")).collect();
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/all.yaml", format!("{{{{ $it := {source} }}}}\n{MADE}{fields}---\n{rest}"));
    desk.write("app/templates/NOTES.txt", format!("Log in with {{{{ {source} | b64enc }}}}."));
}

fn store(desk: &Desk, name: &str, strings: Value) {
    desk.api().apply(&desk.namespace().path("v1", &format!("secrets/{name}")), "owner", secret(name, strings));
}

#[test]
fn a_chart_leaves_no_trace_of_a_values_secret() {
    let desk = tenant();
    chart(&desk, ".Values.word", "");
    store(&desk, "private", json!({"values.yaml": format!("word: {WORD}")}));
    leaves_no_trace(&desk, &from_private_values(), &[]);
}

#[test]
fn a_chart_leaves_no_trace_of_a_secret_that_it_looks_up() {
    let desk = tenant();
    chart(&desk, r#"((lookup "v1" "Secret" .Release.Namespace "theirs").data.word | b64dec)"#, "");
    store(&desk, "theirs", json!({"word": WORD}));
    leaves_no_trace(&desk, &Source::Package("", json!({})), &[]);
}

#[test]
fn a_chart_leaves_no_trace_of_a_value_that_it_puts_in_a_secret() {
    let desk = tenant();
    chart(&desk, ".Values.word", &secret("login", json!({"url": "db://app:{{ $it }}@db"})).to_string());
    desk.write("mine.yaml", format!("word: {WORD}"));
    leaves_no_trace(&desk, &Source::Package("-f mine.yaml", json!({"values": {"word": WORD}})), &[]);
}

#[test]
fn ytt_leaves_no_trace_of_a_values_secret() {
    let desk = tenant();
    let modules = ["data", "base64", "json", "md5", "sha256", "url", "yaml"];
    let loads = modules.map(|name| format!("#@ load('@ytt:{name}', '{name}')\n")).concat();
    let fields: String = calls(YTT_CALLS).map(|(at, call)| format!("  f{at}: #@ {call}\n")).collect();
    desk.package("app", "1.0.0", &[&format!("{loads}#@ it = data.values.word\n---\n{MADE}{fields}")]);
    desk.write("app/values.yaml", "word: none");
    store(&desk, "private", json!({"values.yaml": format!("word: {WORD}")}));
    leaves_no_trace(&desk, &from_private_values(), &[]);
}

#[test]
fn kustomize_leaves_no_trace_of_what_it_copies_from_a_secret() {
    let desk = tenant();
    let target =
        |field: &str, options: Value| json!({"select": {"name": "made"}, "fieldPaths": [field], "options": options});
    let source = json!({"kind": "Secret", "name": "login", "fieldPath": "stringData.word"});
    let targets = [target("data.whole", json!({})), target("data.part", json!({"delimiter": ":", "index": 1}))];
    let encoded = json!({"kind": "Secret", "name": "generated", "fieldPath": "data.word"});
    let kustomization = json!({
        "resources": ["made.yaml", "login.yaml"],
        "secretGenerator": [{"name": "generated", "literals": [format!("word={WORD}")]}],
        "replacements": [{"source": source, "targets": targets}, {"source": encoded, "targets": [target("data.encoded", json!({}))]}],
    });
    desk.write("app/kustomization.yaml", kustomization);
    desk.write("app/made.yaml", format!("{MADE}  whole: x\n  part: 'user:x:host'\n  encoded: x"));
    desk.write("app/login.yaml", secret("login", json!({"word": WORD})));
    leaves_no_trace(&desk, &Source::Package("", json!({})), &[]);
}

#[test]
fn kcl_leaves_no_trace_of_a_values_secret() {
    let desk = crate::kcl::with_evaluator(tenant());
    let program = r#"
        import base64
        _it = option("word", default="none")
        apiVersion = "v1"
        kind = "ConfigMap"
        metadata = {name = "made"}
        data = {open = "plain text", same = _it, url = "db://app:${_it}@db", loud = _it.upper(), encoded = base64.encode(_it)}
    "#;
    desk.write("app/main.k", program);
    store(&desk, "private", json!({"values.yaml": format!("word: {WORD}")}));
    leaves_no_trace(&desk, &from_private_values(), &[]);
}

#[test]
fn plain_yaml_leaves_no_trace_of_an_overlay_secret() {
    let desk = tenant();
    desk.write("app/made.yaml", MADE);
    let computed = "#@ load('@ytt:overlay', 'overlay')\n#@overlay/match by=overlay.all\n---\ndata:\n  \
        #@overlay/match missing_ok=True\n  computed: #@ 'Overlaid word/31415'.upper()[2:]";
    store(&desk, "extra", json!({"a.yaml": config_map("made", json!({"word": WORD})).to_string(), "b.yaml": computed}));
    let spec = json!({"overlays": [{"secret": "extra"}]});
    leaves_no_trace(&desk, &Source::Package("--overlay-secret extra", spec), &[]);
}

#[test]
fn carvels_pipe_from_a_chart_to_ytt_leaves_no_trace_of_a_values_secret() {
    let desk = tenant();
    let fields = "  first: {{ upper .Values.word }}\n  second: {{ b64enc .Values.word }}\n";
    let chart = json!({"Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0", "templates/all.yaml": format!("{MADE}{fields}")});
    let overlay = "#@ load('@ytt:overlay', 'overlay')\n#@ load('@ytt:sha256', 'sha256')\n#@overlay/match by=overlay.all\n---\n\
        data:\n  #@overlay/replace via=lambda old, _: sha256.sum(old)\n  second: x\n";
    let helm = json!({"helmTemplate": {"valuesFrom": [{"secretRef": {"name": "private"}}]}});
    let ytt = json!({"ytt": {"paths": ["-"], "inline": {"paths": {"overlay.yaml": overlay}}}});
    let spec = json!({"fetch": [{"inline": {"paths": chart}}], "template": [helm, ytt]});
    desk.write("app.yaml", object("kappctrl.k14s.io/v1alpha1", "App", "app", spec));
    store(&desk, "private", json!({"values.yaml": format!("word: {WORD}")}));
    leaves_no_trace(&desk, &Source::File("app.yaml"), &[]);
}

#[test]
fn the_password_before_a_failed_upgrade_stays_hidden() {
    let desk = Desk::new();
    let url = config_map("url", json!({"url": "db://u:{{ .Values.word }}@db"}));
    let hook = annotated(job("migrate", "job:crash"), "helm.sh/hook", "pre-upgrade");
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    for (name, object) in
        [("login", secret("login", json!({"word": "{{ .Values.word }}"}))), ("url", url), ("hook", hook)]
    {
        desk.write(&format!("app/templates/{name}.yaml"), object);
    }
    desk.run("pkg install ./app --set word=first-passphrase");
    desk.fails("pkg upgrade app --set word=second-passphrase");
    desk.run("pkg diff app").has(&["data.url"]).lacks(&["passphrase"]);
}

#[test]
fn an_overlay_secret_shows_its_names_and_images_and_no_other_value() {
    let desk = Desk::new();
    deploy(&desk, &[deployment("web", "web:1")], "");
    let sidecar = json!({"name": "shipper", "image": "logs/shipper:2", "env": [{"name": "LICENCE", "value": WORD}]});
    let spec = json!({"template": {"spec": {"containers": [sidecar]}}});
    let patch = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec});
    store(&desk, "extra", json!({"sidecar.yaml": patch.to_string()}));
    desk.run("pkg diff app --overlay-secret extra").has(&["image: logs/shipper:2", "name: LICENCE"]).lacks(&[WORD]);
}

/// A chart that puts the value `word` in a Secret, and these fields in a ConfigMap.
fn login_chart(desk: &Desk, fields: &str) {
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/login.yaml", secret("login", json!({"word": "{{ .Values.password }}"})));
    desk.write(
        "app/templates/seen.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: rabbitmq}}\ndata:\n{fields}"),
    );
}

#[test]
fn a_password_of_digits_is_hidden_and_a_plain_word_in_a_name_is_not() {
    let desk = Desk::new();
    login_chart(&desk, "  pin: 'is {{ .Values.password }}'\n  host: rabbitmq.local");
    desk.run("pkg diff app ./app --set password=4821").has(&["pin: (hidden)"]).lacks(&["is 4821"]);
    desk.run("pkg diff app ./app --set password=rabbit").has(&["ConfigMap/rabbitmq", "host: rabbitmq.local"]);
}

#[test]
fn only_the_password_in_a_configuration_file_is_hidden() {
    let desk = Desk::new();
    login_chart(&desk, "  file: |\n    workers: 10\n    auth: {{ .Values.password | upper }}");
    desk.run("pkg diff app ./app --set password=long-enough").has(&["workers: 10", "auth: (hidden)"]);
}

#[test]
fn what_helm_made_of_a_password_stays_hidden() {
    let desk = Desk::new();
    let fields =
        "  {{- with .Values.password }}\n  loud: {{ upper . }}\n  basic: {{ print \"app:\" . | b64enc }}\n  {{- end }}";
    login_chart(&desk, fields);
    desk.run("helm install app ./app --set password=oldhunter2");
    desk.run("pkg adopt app");
    desk.run("pkg diff app ./app --set password=").has(&["rabbitmq"]).lacks(&["OLDHUNTER2", "YXBwOm9sZGh1bnRlcjI="]);
}
