//! Passes a secret through every function of each template language.
//!
//! The functions come from the engines' own tables. Each is tried on many arguments with two sets of secrets, and a call
//! is kept if its two results differ. A function with no such call must be listed here, so a new one cannot be missed.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use pkg_document::{Node, Sources};
use pkg_gotemplate::{Engine, File, Generated, Host};
use serde_json::{Value, json};

use super::traces::{MADE, leaves_no_trace};
use super::{WORD, store};
use crate::controller::tenant;

/// One secret of each form that some function needs.
fn secrets(is_other: bool) -> Value {
    let (word, number) = if is_other { ("Another text/31415", 4096) } else { (WORD, 2718) };
    let (json, encoded) = (json!({"key": word}).to_string(), if is_other { "QW5vdGhlcg==" } else { "UGxhbnRlZCE=" });
    json!({
        "word": word,
        "number": number,
        "fraction": f64::from(number) / 8192.0,
        "digits": format!("{}", number % 7 * 111_111),
        "base64": encoded,
        "base32": if is_other { "IFXG65DIMVZA====" } else { "KBWGC3TUMVSCC===" },
        "json": json,
        "array": json!([word]).to_string(),
        "toml": format!("key = '{word}'"),
        "url": format!("https://me:pass{number}@host{number}.test/dir{number}/file.x{number}?key=value{number}"),
        "query": format!("key=value{number}"),
        "version": format!("{number}.1.2"),
        "duration": format!("{number}h"),
        "date": format!("{number}-01-02"),
        "address": format!("10.{}.3.4", number % 251),
        "network": format!("10.{}.0.0/16", number % 251),
        "letter": if is_other { "ß" } else { "ñ" },
    })
}

/// Lists of up to three arguments, in groups. Those of a group have a secret of one shape at one position.
fn arguments(secrets: &[Vec<String>], public: &[&str]) -> Vec<Vec<Vec<String>>> {
    let singles = public.iter().map(|one| vec![*one]).collect();
    let pairs = public.iter().flat_map(|one| public.iter().map(move |other| vec![*one, *other])).collect();
    let mut groups = Vec::new();
    for others in [vec![Vec::new()], singles, pairs] {
        for (at, shape) in (0..=others[0].len()).flat_map(|at| secrets.iter().map(move |shape| (at, shape))) {
            let with = |secret: &str, rest: &[&str]| {
                [&rest[..at], &[secret], &rest[at..]].concat().into_iter().map(str::to_owned).collect()
            };
            groups.push(shape.iter().flat_map(|secret| others.iter().map(move |rest| with(secret, rest))).collect());
        }
    }
    groups
}

/// The scalar secrets as a template names them, and then each of the `others` in a group of its own.
fn shapes(prefix: &str, others: &[&str]) -> Vec<Vec<String>> {
    let scalars = secrets(false).as_object().unwrap().keys().map(|key| format!("{prefix}.{key}")).collect();
    [scalars].into_iter().chain(others.iter().map(|it| vec![(*it).to_owned()])).collect()
}

/// Whether two results differ by more than a yes or no, which a template may show by the branch that it takes.
fn reveals(one: &str, other: &str) -> bool {
    one != other && one.len() < 4096 && !["true", "false"].contains(&one.to_lowercase().as_str())
}

#[track_caller]
fn assert_untested_are(untested: &BTreeSet<String>, listed: &str) {
    let listed: BTreeSet<String> = listed.split_whitespace().map(str::to_owned).collect();
    let (new, stale) = (untested - &listed, &listed - untested);
    assert!(new.is_empty() && stale.is_empty(), "no call carries a secret through {new:?}; no longer so: {stale:?}");
}

/// These answer yes or no, describe a type, take no argument, or give nothing for the secrets above.
const GO_WITHOUT_RESULT: &str = "all any buildCustomCert call contains deepEqual empty eq fail ge getHostByName gt has hasKey \
    hasPrefix hasSuffix hello isAbs kindIs kindOf le lookup lt mustHas mustRegexMatch ne not now osIsAbs regexMatch \
    semverCompare typeIs typeIsLike typeOf uuidv4";
/// Calls that need more arguments, or others, than are tried.
const GO_CALLS: &str = r#"derivePassword 1 "long" .word "me" "site"; decryptAES "key" (encryptAES "key" .word)
    genSelfSignedCert .word nil nil 1; genSignedCert .word nil nil 1 (genCA "ca" 1)
    genCAWithKey .word 1 (genPrivateKey "ecdsa"); genSelfSignedCertWithKey .word nil nil 1 (genPrivateKey "ecdsa")
    genSignedCertWithKey .word nil nil 1 (genCA "ca" 1) (genPrivateKey "ecdsa"); include "echo" .word
    urlJoin (dict "host" .word); toDate "2006-01-02" .date; mustToDate "2006-01-02" .date
    unixEpoch (toDate "2006-01-02" .date); dateModify .duration (toDate "2006" "2000")
    date_modify .duration (toDate "2006" "2000"); mustDateModify .duration (toDate "2006" "2000")
    must_date_modify .duration (toDate "2006" "2000"); ternary .word "a" true; substr 2 16 .word
    htmlDate (toDate "2006-01-02" .date); htmlDateInZone (toDate "2006-01-02" .date) "UTC"; until (len .word)
    seq (len .word); untilStep 0 (int .number) 500"#;
const ECHO: &str = r#"{{ define "echo" }}{{ . }}{{ end }}"#;

/// Gives the same on every run, so that only the secrets make two results differ.
struct Fixed(std::cell::RefCell<fastrand::Rng>);

impl Host for Fixed {
    fn lookup(&self, _: &str, _: &str, _: &str, _: &str) -> Result<Option<Node>, String> {
        Ok(None)
    }

    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        self.0.borrow_mut().fill(bytes);
    }
}

fn go_result(call: &str, secrets: &Node) -> Option<String> {
    let (sources, generated, host) = (Sources::new(), Generated::default(), Fixed(fastrand::Rng::with_seed(1).into()));
    let mut engine = Engine::new(&sources, &host, &generated);
    engine.add("main", &File::parse(&sources.add("main", &format!("{ECHO}{{{{ toJson ({call}) }}}}"))).ok()?);
    engine.render("main", &pkg_gotemplate::Value::from_node(secrets, &|_| false)).ok().map(|output| output.text)
}

#[test]
fn every_function_of_a_chart() {
    let (one, other) = (Node::from(secrets(false)), Node::from(secrets(true)));
    let depends = |call: &String| {
        go_result(call, &one).is_some_and(|it| go_result(call, &other).is_some_and(|other| reveals(&it, &other)))
    };
    let containers = ["(int .number)", r#"(list .word "a" .word)"#, r#"(dict "a" .word)"#, r#"(dict .word "a")"#];
    let groups = arguments(&shapes("", &containers), &[r#""a""#, "2", r#"(list "a")"#, r#"(dict "a" "b")"#, r#"".+""#]);
    let (mut calls, mut untested) = (Vec::new(), BTreeSet::new());
    for name in pkg_gotemplate::function_names() {
        let given = super::calls(GO_CALLS).map(|(_, it)| it.to_owned()).filter(|it| it.split(' ').next() == Some(name));
        let found = groups.iter().filter_map(|it| it.iter().map(|it| format!("{name} {}", it.join(" "))).find(depends));
        let count = calls.len();
        calls.extend(given.filter(depends).chain(found));
        untested.extend((calls.len() == count).then(|| name.to_owned()));
    }
    assert_untested_are(&untested, GO_WITHOUT_RESULT);

    let desk = tenant();
    let field = |(at, call): (usize, &String)| format!("  f{at}: {{{{ toJson ({call}) | quote }}}}\n");
    let fields: String = calls.iter().enumerate().map(field).collect();
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/templates/all.yaml", format!("{ECHO}{{{{ with .Values }}}}\n{MADE}{fields}{{{{ end }}}}"));
    store(&desk, "private", json!({"values.yaml": secrets(false).to_string()}));
    leaves_no_trace(&desk, &super::from_private_values(), &calls);
}

/// These are constants, answer yes or no, make a rule or a matcher, read files, or give nothing for the secrets above.
const YTT_WITHOUT_RESULT: &str = "
    False None True all any assert.equals assert.fail assert.max assert.max_len assert.min assert.min_len
    assert.not_null assert.one_not_null assert.one_of bool data.list data.read data.values dict.clear dir fail hasattr
    library.get list.clear list.index math.e math.pi overlay.all overlay.and_op overlay.index overlay.map_key
    overlay.not_op overlay.or_op overlay.subset print regexp.match string.endswith string.index string.isalnum
    string.isalpha string.isdigit string.islower string.isspace string.istitle string.isupper string.rindex
    string.startswith type version.require_at_least";
/// Calls that need other arguments than are tried, and the operators.
const YTT_CALLS: &str = "
    assert.try_to(lambda: s.word[1:].upper())[0]
    assert.try_to(lambda: fail(s.word[::-1]))[1]
    ip.parse_cidr(s.network)[0]
    ip.parse_cidr(s.network)[1].addr()
    module.make('m', a=s.word).a[2:]
    struct.make(a=s.word).a[3:]
    struct.bind(lambda it: it[4:], s.word)()
    struct.make_and_bind(s.word, f=lambda it: it[5:]).f()
    overlay.apply({'a': 'b'}, {'a': s.word})['a'][6:]
    url.query_params_encode({'a': [s.word]})
    url.parse(s.url).user.password
    url.parse(s.url).without_user()
    url.parse(s.url).hostname
    s.word.split('/')[1] + '!'
    '%x' % s.number
    s.number * 1000003
    ''.join([c + '-' for c in s.word.elems()])";

/// The start of a template that has every module loaded, and the secrets as `s`.
fn ytt_prelude() -> String {
    let loads: String = pkg_ytt::module_names().map(|name| format!("#@ load('@ytt:{name}', '{name}')\n")).collect();
    let rest = "
#@ s = data.values
#@ def changed(receiver, method, *arguments):
#@   result = getattr(receiver, method)(*arguments)
#@   return receiver if result == None else result
#@ end
#@ def text(value):
#@   if type(value).startswith('@ytt:'):
#@     return value.string()
#@   end
#@   return str(list(value)) if type(value).startswith('string.') else str(value)
#@ end
";
    loads + rest
}

#[test]
fn every_function_of_ytt() {
    let desk = tenant();
    desk.package("app", "1.0.0", &[]);
    desk.write("app/values.yaml", secrets(true));
    let evaluate = |expression: &str, is_other: bool| {
        let object = "apiVersion: test/v1\nkind: Result\nmetadata: {name: result}";
        desk.write("app/templates/all.yaml", format!("{}---\n{object}\nvalue: #@ {expression}", ytt_prelude()));
        desk.write("probe.yaml", secrets(is_other));
        desk.run("pkg render ./app -f probe.yaml").documents()[0]["value"].take()
    };
    let members = |of: &str| serde_json::from_value::<Vec<String>>(evaluate(&format!("dir({of})"), false)).unwrap();

    // Each function by its name, with the start of a call to it.
    let mut functions: BTreeMap<String, String> = BTreeMap::new();
    functions.extend(pkg_starlark::builtin_names().map(|name| (name.to_owned(), format!("{name}("))));
    for module in pkg_ytt::module_names() {
        functions.extend(members(module).iter().map(|it| (format!("{module}.{it}"), format!("{module}.{it}("))));
    }
    for receiver in ["''", "[]", "{}", "set()"] {
        let kind = evaluate(&format!("type({receiver})"), false);
        let start =
            |it| (format!("{}.{it}", kind.as_str().unwrap()), format!("(lambda r, *a: changed(r, '{it}', *a))("));
        functions.extend(members(receiver).iter().map(start));
    }

    // This one would replace the node that holds the results.
    functions.remove("template.replace");

    let containers = ["[s.word, 'a']", "{'a': s.word}", "{s.word: 'a'}", "set([s.word])"];
    let groups = arguments(&shapes("s", &containers), &["'a'", "2", "['a']", "{'a': 'b'}", "'.+'", "'{}'"]);
    let thunk = |arguments: &Vec<String>| format!("lambda: [{}]", arguments.join(", "));
    let thunks = groups.iter().map(|group| format!("[{}]", group.iter().map(thunk).collect::<Vec<_>>().join(", ")));
    let thunks = thunks.collect::<Vec<_>>().join(", ");
    let (mut calls, mut untested) = (BTreeSet::new(), BTreeSet::new());
    for batch in Vec::from_iter(&functions).chunks(8) {
        let callees = batch.iter().map(|(_, start)| start.trim_end_matches('(')).collect::<Vec<_>>().join(", ");
        let attempt = "str(assert.try_to(lambda: text(f(*a())))[0])[:4096]";
        let all = format!(
            "json.encode([[[{attempt} for a in group] for group in all] for all in [[{thunks}]] for f in [{callees}]])"
        );
        let [one, other] = [false, true]
            .map(|it| serde_json::from_str::<Vec<Vec<Vec<String>>>>(evaluate(&all, it).as_str().unwrap()).unwrap());
        for (((name, start), one), other) in batch.iter().zip(one).zip(other) {
            let found = groups.iter().zip(one.iter().zip(&other)).filter_map(|(group, (one, other))| {
                let at = one.iter().zip(other).position(|(a, b)| a != "None" && b != "None" && reveals(a, b))?;
                Some(format!("{start}{})", group[at].join(", ")))
            });
            let found: Vec<String> = found.collect();
            untested.extend(found.is_empty().then(|| (*name).clone()));
            calls.extend(found);
        }
    }

    calls.extend(YTT_CALLS.trim().lines().map(|call| call.trim().to_owned()));
    untested.retain(|name| !YTT_CALLS.contains(&format!("\n    {name}(")));
    assert_untested_are(&untested, YTT_WITHOUT_RESULT);

    let calls = Vec::from_iter(calls);
    let fields: String = calls.iter().enumerate().map(|(at, call)| format!("  f{at}: #@ text({call})\n")).collect();
    desk.write(
        "app/templates/all.yaml",
        format!("{}---\n{MADE}{fields}  _: #@ template.replace({{'replaced': s.word.upper()}})", ytt_prelude()),
    );
    store(&desk, "private", json!({"values.yaml": secrets(false).to_string()}));
    leaves_no_trace(&desk, &super::from_private_values(), &calls);
}
