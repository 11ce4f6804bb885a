//! Input past a limit is refused by name, with the program's memory capped as docs/reference/limits.md promises.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::desk::{Desk, Said, finish};

const CHART: &str = "apiVersion: v2\nname: c\nversion: 1.0.0\n";
const PACKAGE: &str = "apiVersion: packaging.pkg/v1\nkind: Package\nname: p\nversion: 1.0.0\n";
const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";

/// Some files, and a command line.
struct Case {
    desk: Desk,
    line: String,
}

impl Case {
    fn new(line: impl ToString) -> Self {
        Self { desk: Desk::offline(), line: line.to_string() }
    }

    fn flags(self, flags: &str) -> Self {
        Self { line: format!("{} {flags}", self.line), ..self }
    }

    fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        let path = self.desk.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// A file that takes no room on the disk.
    fn hole(self, name: &str, mebibytes: u64) -> Self {
        fs::File::create(self.desk.path(name)).unwrap().set_len(mebibytes << 20).unwrap();
        self
    }

    fn run(&self) -> Said {
        let pkg = self.desk.command(&self.line);
        let mut capped = Command::new("sh");
        capped.args(["-c", "ulimit -c 0 && ulimit -d 524288 && ulimit -t 120 && exec \"$@\"", "sh"]);
        capped.arg(pkg.get_program()).args(pkg.get_args()).current_dir(self.desk.path(""));
        capped.envs(pkg.get_envs().filter_map(|(name, value)| Some((name, value?))));
        finish(capped.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap())
    }
}

fn chart(template: &str) -> Case {
    Case::new("pkg render ./p").file("p/Chart.yaml", CHART).file("p/templates/t.yaml", template)
}

fn ytt(template: &str) -> Case {
    Case::new("pkg render ./p").file("p/package.yaml", PACKAGE).file("p/templates/t.yaml", template)
}

fn starlark(code: &str) -> Case {
    ytt(&code.lines().map(|line| format!("#@ {line}\n")).collect::<Vec<_>>().concat())
}

fn kustomization(text: impl ToString) -> Case {
    Case::new("pkg render ./p").file("p/kustomization.yaml", text.to_string()).file("p/o.yaml", OBJECT)
}

fn values(text: &str) -> Case {
    chart(OBJECT).file("v.yaml", text).flags("-f v.yaml")
}

fn archive(bytes: Vec<u8>) -> Case {
    Case::new("pkg render ./a.tgz").file("a.tgz", bytes)
}

/// Each row is what the message must hold, and the input.
type Table = Vec<(&'static str, Case)>;

fn documents() -> Table {
    let copies = vec![json!({"op": "copy", "from": "/metadata", "path": "/metadata/-"}); 40];
    let doubling = [vec![json!({"op": "replace", "path": "/metadata", "value": [1]})], copies].concat();
    let patch = json!({"target": {"kind": "ConfigMap"}, "patch": doubling}).to_string();
    vec![
        ("limit of 200 levels", values(&"- ".repeat(1000))),
        ("limit of 200 levels", ytt(&"- ".repeat(1000))),
        ("limit of 200 levels", Case::new("pkg fmt a.yaml").file("a.yaml", "- ".repeat(1000))),
        ("aliases expand past the limit of 1000000 nodes", values(&aliases())),
        ("aliases expand past the limit of 1000000 nodes", ytt(&aliases())),
        ("document is past the limit of 1000000 nodes", values(&"- 1\n".repeat(1_000_001))),
        (
            "objects are past the limit of 128 MiB",
            (0..3).fold(chart(""), |case, n| case.file(&format!("p/templates/{n}.yaml"), swollen())),
        ),
        ("patch writes past the limit of 1000000 nodes", ytt(OBJECT).file("o.yaml", patch).flags("--overlay o.yaml")),
    ]
}

/// An object whose aliases are within their limit, and stand for 55 MiB.
fn swollen() -> String {
    format!("{OBJECT}k: &k {}\nl: [{}]\n", "a".repeat(64_000), "*k,".repeat(900))
}

/// Each list holds the one before it nine times.
fn aliases() -> String {
    let level = |n: usize| format!("k{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    format!("k0: &a0 [x]\n{}", (1..12).map(level).collect::<String>())
}

fn settings() -> Table {
    let set = |text: &str| chart(OBJECT).flags(&format!("--set {text}"));
    let many: Vec<String> = (0..100).map(|n| format!("a{n}{}=1", "[65536]".repeat(20))).collect();
    vec![
        ("from 0 to 65536", set("a[999999999]=1")),
        ("limit of 31 levels", set(&format!("{}a=1", "a.".repeat(40)))),
        ("limit of 2000000 items", set(&many.join(","))),
        ("limit of 5000 different references", schema(5001, |next| next)),
        ("limit of 200000 steps", schema(50, |next| json!({"anyOf": [next, next]}))),
        ("limit of 512 bytes", Case::new(format!("pkg render 'a@{}'", "1 ".repeat(400)))),
    ]
}

/// Rules that each refer to the next. No values fit the last.
fn schema(count: usize, rule: fn(Value) -> Value) -> Case {
    let reference = |n: usize| json!({"$ref": format!("#/$defs/d{n}")});
    let mut schema = reference(0);
    (0..count).for_each(|n| schema["$defs"][format!("d{n}")] = rule(reference(n + 1)));
    schema["$defs"][format!("d{count}")] = json!({"type": "string"});
    chart(OBJECT).file("p/values.schema.json", schema.to_string())
}

fn ytt_templates() -> Table {
    let big = "big = 'x' * 10000000";
    let nested = format!("def f():\nreturn {}f(){}\nend\nf()", "[".repeat(900), "]".repeat(900));
    let loops = format!("def f():\n{}f()\n{}end\nf()", "for _ in [1]:\n".repeat(900), "end\n".repeat(900));
    vec![
        ("limit of 8000000 steps", starlark(&format!("{big}\nwhile True:\nbig.startswith('y')\nend"))),
        ("limit of 128 MiB of memory", starlark(&format!("{big}\nx = [big + str(n) for n in range(1000)]"))),
        ("limit of 128 MiB of memory", ytt(&format!("#@ while True:\n---\nkey: {}\n#@ end\n", "a".repeat(10_000)))),
        ("limit of 32 MiB", starlark("x = 'x'\nwhile True:\nx += x\nend")),
        ("limit of 32 MiB", starlark("x = [1]\nwhile True:\nx += x\nend")),
        ("limit of 32 MiB", starlark("x = list(range(1 << 40))")),
        ("limit of 32 MiB", starlark("load('@ytt:yaml', 'yaml')\nyaml.decode('[' + '1,' * 1000000 + '1]')")),
        ("limit of 8 MiB", starlark(&format!("load('@ytt:json', 'json')\n{big}\njson.decode(big)"))),
        ("limit of 4000000 tokens", ytt(OBJECT).file("p/templates/a.star", "x=1\n".repeat(10_000_000))),
        ("limit of 16384 bits", starlark("x = 3\nwhile True:\nx *= x\nend")),
        ("calls nest past the limit of 1000 levels", starlark("def f():\nreturn f()\nend\nf()")),
        ("calls nest past the limit", starlark(&nested)),
        ("calls nest past the limit", starlark(&loops)),
        ("code nests past the limit of 1000 levels", starlark(&format!("x = {}1", "-".repeat(5000)))),
        ("limit of 200 levels", starlark("x = []\nx.append(x)\ny = str(x)")),
    ]
}

fn go_templates() -> Table {
    let recursing = |body: &str| chart(&[r#"{{define "a"}}"#, body, r#"{{end}}{{include "a" .}}"#].concat());
    let with_big = |rest: &str| chart(&[r#"{{$big := repeat 10000000 "a"}}"#, rest].concat());
    let bracketed = ["{{", &"(print ".repeat(190), r#"(include "a" .)"#, &")".repeat(190), "}}"].concat();
    vec![
        ("limit of 6000000 steps", with_big(r#"{{range 999999}}{{if hasPrefix "b" $big}}{{end}}{{end}}"#)),
        ("limit of 5000 levels", recursing(r#"{{include "a" .}}"#)),
        ("limit of 5000 levels", recursing(&bracketed)),
        ("limit of 5000 levels", chart(r#"{{$_ := set . "t" "{{tpl .t .}}"}}{{tpl .t .}}"#)),
        ("limit of 200 levels", chart(&"{{if 1}}".repeat(1000))),
        ("limit of 200 levels", chart(r#"{{$d := dict}}{{$_ := set $d "d" $d}}{{toYaml $d}}"#)),
        ("limit of 32 MiB", chart(r#"{{repeat 999999999 "a"}}"#)),
        ("limit of 32 MiB", chart(r#"{{indent 999999999 "a"}}"#)),
        ("limit of 32 MiB", chart(r#"{{printf (repeat 1000 "%1000000[1]d") 1}}"#)),
        ("limit of 32 MiB", chart(r#"{{regexReplaceAll ".+" (repeat 10000 "a") (repeat 100000 "$0")}}"#)),
        ("limit of 32 MiB", with_big(&["{{cat", &" $big".repeat(50), "}}"].concat())),
        ("limit of 32 MiB", with_big("{{range 999999}}{{$big}}{{end}}")),
        (
            "limit of 32 MiB",
            chart(r#"{{$x := repeat 1000000 "a\n"}}{{range 190}}{{$x = dict "a" $x}}{{end}}{{toYaml $x}}"#),
        ),
        ("limit of 1000000 items", chart("{{until 999999999}}")),
        ("limit of 1000000 items", chart("{{seq 999999999}}")),
        ("limit of 1000000 items", chart("{{randAlpha 999999999}}")),
        ("limit of 1000000 items", chart(r#"{{fromJson (printf "[%s1]" (repeat 1000000 "1,"))}}"#)),
        ("limit of 256 MiB", chart(r#"{{$l := list}}{{range 9999}}{{$l = append $l (repeat 1000000 "a")}}{{end}}"#)),
        ("limit of 256 MiB", chart("{{$l := list}}{{range 99999999}}{{$l = list $l $l}}{{end}}")),
        ("limit of 256 MiB", recursing(r#"{{repeat 10000000 "a"}}{{include "a" .}}"#)),
        ("limit of 256 MiB", chart(r#"{{range 999999}}{{regexMatch "(" "a"}}{{end}}"#)),
        (
            "limit of 256 MiB",
            chart(r#"{{range 999}}{{$_ := $.Files.Get "big"}}{{end}}"#).file("p/big", "a".repeat(4 << 20)),
        ),
        ("limit of 1000000 actions and operands", chart(&"{{1}}".repeat(10_000_000))),
        ("limit of 256 keys", chart(r#"{{range 9999}}{{genPrivateKey "ed25519"}}{{end}}"#)),
    ]
}

fn subcharts_and_bases() -> Table {
    let nest = |depth: usize, text: &str| {
        let path = |level: usize| format!("p/{}Chart.yaml", "charts/c/".repeat(level));
        (0..depth).fold(chart(""), |case, level| case.file(&path(level), text)).file(&path(depth), CHART)
    };
    let aliased: Vec<String> = (0..10).map(|n| format!("- {{name: c, version: 1.0.0, alias: a{n}}}\n")).collect();
    let deep = (1..120).fold(kustomization("resources: [d]"), |case, level| {
        case.file(&format!("p/{}kustomization.yaml", "d/".repeat(level)), "resources: [d]")
    });
    vec![
        ("limit of 32 levels", nest(40, CHART)),
        ("limit of 2000 subcharts", nest(9, &format!("{CHART}dependencies:\n{}", aliased.concat()))),
        ("makes a cycle", kustomization("resources: [../q]").file("q/kustomization.yaml", "resources: [../p]")),
        ("limit of 100 levels", deep),
        ("limit of 10000 kustomizations", diamond("")),
        ("limit of 134217728 bytes", diamond(&swollen())),
    ]
}

/// Each level uses the next twice, and the last holds `objects`.
fn diamond(objects: &str) -> Case {
    let mut case = kustomization("resources: [l0]");
    for level in 0..30 {
        case = case.file(&format!("p/l{level}/kustomization.yaml"), format!("resources: [../a{level}, ../b{level}]"));
        for side in ["a", "b"] {
            let text = format!("namePrefix: {side}\nresources: [../l{}]", level + 1);
            case = case.file(&format!("p/{side}{level}/kustomization.yaml"), text);
        }
    }
    case.file("p/l30/kustomization.yaml", "resources: [o.yaml]").file("p/l30/o.yaml", objects)
}

/// Each document, template, source and overlay is within its own limits, and together they are not.
fn whole_renders() -> Table {
    const PARSED: &str = "limit of 160 MiB of memory";
    let copies = |case: Case, count: usize, path: &str, text: &str| {
        (0..count).fold(case, |case, n| case.file(&path.replace('N', &n.to_string()), text))
    };
    let lists = format!("{OBJECT}filler: [{}]\n", "[[[]]],".repeat(100_000));
    let printing = |filler: &str| ["{{range until 12}}\n---\n", OBJECT, "filler: ", filler, "\n{{end}}"].concat();
    let sources = |count: usize, template: &str| {
        let names: Vec<String> = (0..count).map(|n| format!("s{n}")).collect();
        let case = Case::new("pkg render ./p").file("p/package.yaml", format!("{PACKAGE}sources: {names:?}"));
        copies(case, count, "p/sN/t.yaml", template)
    };
    let charts = |template: &str| {
        kustomization(json!({"helmCharts": vec![json!({"name": "c"}); 400]}))
            .file("p/charts/c/Chart.yaml", CHART)
            .file("p/charts/c/values.yaml", "{}")
            .file("p/charts/c/templates/t.yaml", template)
    };
    let aliases: String = (0..1000).map(|n| format!("- {{name: c, version: 1.0.0, alias: a{n}}}\n")).collect();
    let aliased = || {
        chart("").file("p/Chart.yaml", format!("{CHART}dependencies:\n{aliases}")).file("p/charts/c/Chart.yaml", CHART)
    };
    let keys: String = (0..100_000).map(|n| format!("  k{n}: 1\n")).collect();
    let busy = "#@ big = 'x' * 10000000\n#@ for _ in range(180):\n#@ big.startswith('y')\n#@ end\n";
    let wide = "#@ for n in range(4):\n---\nkind: A\nfiller: #@ [[[]]] * 40000\n#@ end\n";
    vec![
        (PARSED, chart(&printing(r#"[{{repeat 300000 "[[[]]],"}}]"#))),
        ("past the limit", copies(chart(""), 3, "p/templates/N.yaml", &printing(r#"[{{repeat 300000 "[[[]]],"}}]"#))),
        ("past the limit", copies(chart(""), 9, "p/templates/N.yaml", &printing(r#"{{repeat 2000000 "a"}}"#))),
        (PARSED, copies(chart(""), 20, "p/crds/N.yaml", &lists)),
        (PARSED, copies(chart(""), 20, "p/templates/_N.tpl", &"{{1}}".repeat(400_000))),
        (PARSED, chart("").file("p/values.schema.json", format!("[{}1]", "1,".repeat(20_000_000)))),
        (PARSED, aliased().file("p/charts/c/values.yaml", format!("a:\n{keys}"))),
        (PARSED, aliased().file("p/values.yaml", format!("global:\n{keys}"))),
        (PARSED, values(&format!("---\n{lists}").repeat(20))),
        (PARSED, copies(ytt(""), 20, "p/templates/N.yaml", &lists)),
        (PARSED, copies(ytt(""), 20, "p/templates/N.yaml", &format!("#@ x = 1\n---\n{lists}"))),
        (PARSED, copies(ytt(""), 20, "p/templates/N.star", &"x=1\n".repeat(200_000))),
        (PARSED, kustomization("resources: [o.yaml]").file("p/o.yaml", format!("---\n{lists}").repeat(20))),
        (PARSED, charts("").file("p/charts/c/templates/_big.tpl", "a".repeat(4 << 20))),
        ("objects are past the limit of 128 MiB", sources(30, wide)),
        (
            "past the limit",
            copies(
                ytt(OBJECT),
                30,
                "p/overlays/N.yaml",
                &wide
                    .replace("---", "#@overlay/match by=overlay.index(0)\n#@overlay/insert after=True\n---")
                    .replace("#@ for", "#@ load('@ytt:overlay', 'overlay')\n#@ for"),
            ),
        ),
        ("limit of 24000000 steps", sources(30, busy)),
        ("limit of 24000000 steps", copies(ytt(OBJECT), 30, "p/overlays/N.yaml", busy)),
        ("limit of 24000000 steps", charts("{{range 999999}}{{end}}")),
        ("limit of 256 keys", charts(r#"{{$_ := genPrivateKey "ed25519"}}"#)),
    ]
}

fn files_and_downloads() -> Table {
    let filler = gzip(&vec![b'a'; 1 << 20]).repeat(1000);
    let server = endless_server();
    vec![
        ("limit of 128 MiB", chart(OBJECT).hole("p/big", 129)),
        ("limit of 128 MiB", chart(OBJECT).hole("p/a", 70).hole("p/b", 70)),
        ("limit of 128 MiB", chart(OBJECT).hole("v.yaml", 129).flags("-f v.yaml")),
        ("limit of 50000 files and 128 MiB", archive([header("c/big", 1000 << 20), filler.clone()].concat())),
        ("limit of 50000 files and 128 MiB", archive(header("c/empty", 0).repeat(50_001))),
        ("limit of 1024 bytes", archive(header(&"a".repeat(1200), 0))),
        ("limit of 100 MiB", chart(OBJECT).file("p/charts/c.tgz", [header("c/big", 1000 << 20), filler].concat())),
        ("limit of 128 MiB", Case::new(format!("pkg repo add a http://{server}"))),
        ("limit of 128 MiB", Case::new(format!("pkg render http://{server}/a.tgz"))),
        ("limit of 16 MiB", Case::new(format!("pkg versions oci://{server}/a"))),
        ("limit of 4 MiB", Case::new(format!("pkg render oci://{server}/a:1"))),
    ]
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap()
}

/// The start of a file in an archive. Compressed pieces can be joined.
fn header(path: &str, size: u64) -> Vec<u8> {
    let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(size);
    tar.append_data(&mut header, path, std::io::empty()).unwrap();
    gzip(tar.get_ref())
}

/// The address of a server on loopback that answers with blanks until the client hangs up.
fn endless_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let blanks = vec![b' '; 1 << 20];
        for mut stream in listener.incoming().flatten() {
            let reader = BufReader::new(&stream);
            let head: Vec<String> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\n");
            let has_body = head.first().is_some_and(|line| line.starts_with("GET") && !line.contains(" /v2/ "));
            while has_body && stream.write_all(&blanks).is_ok() {}
        }
    });
    address
}

#[test]
fn small_packages_render_under_the_cap() {
    for case in [chart(OBJECT), ytt(OBJECT), kustomization("resources: [o.yaml]")] {
        let said = case.run();
        assert_eq!(said.code, Some(0), "{}", said.stderr);
    }
}

#[test]
fn a_chart_of_ten_thousand_workloads_renders_under_the_cap() {
    let workload = crate::desk::deployment("web-{{.}}", "web:1");
    let said = chart(&format!("{{{{range until 10000}}}}\n---\n{workload}\n{{{{end}}}}")).run();
    assert_eq!(said.code, Some(0), "{}", said.stderr);
}

#[test]
fn the_limits_hold_for_a_whole_render() {
    assert_refused(&[("whole_renders", whole_renders)]);
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_refused(&[
        ("documents", documents),
        ("settings", settings),
        ("ytt_templates", ytt_templates),
        ("go_templates", go_templates),
        ("subcharts_and_bases", subcharts_and_bases),
        ("files_and_downloads", files_and_downloads),
    ]);
}

type MakeTable = fn() -> Table;

fn assert_refused(tables: &[(&str, MakeTable)]) {
    let mut wrong = Vec::new();
    for (name, table) in tables {
        for (row, (words, case)) in table().into_iter().enumerate() {
            let Said { code, stderr, .. } = case.run();
            if code != Some(1) || !stderr.contains(words) {
                wrong.push(format!("{name}, row {row}: expected `{words}`, got status {code:?} and {stderr:.400}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
