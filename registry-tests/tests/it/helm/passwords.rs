//! A generated password is never replaced unasked.

use serde_json::{Value, json};

use super::{chart, showing};
use crate::desk::{Desk, deployment};
use crate::scene::{claim, job, refused, with};

/// Passwords as charts make them: plain, encoded, inside a URL or a file, and through one-way functions.
const LOGIN: &str = r#"
    {{- $word := randAlphaNum 20 }}
    {{- $ca := genCA "ca" 365 }}
    {{- $cert := genSignedCert .Values.host nil (list .Values.host) 365 $ca }}
    apiVersion: v1
    kind: Secret
    metadata:
      name: login
    data:
      bytes: {{ randBytes 32 }}
    stringData:
      word: {{ $word }}
      url: pg://app:{{ $word }}@{{ .Values.db }}/app
      twice: {{ randAlphaNum 12 | b64enc }}
      digest: {{ randAlphaNum 12 | sha256sum | quote }}
      pin: {{ randNumeric 4 | quote }}
      hash: {{ htpasswd "app" $word | quote }}
      number: {{ randInt 100000 999999 | quote }}
      file: |
        db = {{ .Values.db }}
        first = {{ uuidv4 }}
        second = {{ randAlpha 12 | lower }}
      ca.crt: {{ quote $ca.Cert }}
      tls.crt: {{ quote $cert.Cert }}
      tls.key: {{ quote $cert.Key }}"#;

const WORD: &str = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: {{ randAlphaNum 9 }} }}";

fn data(desk: &Desk, secret: &str) -> Value {
    desk.get("v1", &format!("secrets/{secret}"))["data"].clone()
}

fn text(desk: &Desk, key: &str) -> String {
    desk.run(&format!(r#"kubectl get secret login -o 'go-template={{{{index .data "{key}" | base64decode}}}}'"#)).stdout
}

#[test]
fn passwords_and_certificates_outlast_a_renamed_template_a_lost_record_and_an_adoption() {
    for event in ["rename", "loss", "adoption"] {
        let desk = Desk::new();
        chart(&desk, "1.0.0", "{host: a, db: one}", &[&LOGIN]);
        desk.run(if event == "adoption" { "helm install app ./app" } else { "pkg install ./app" });
        let (first, word, file) = (data(&desk, "login"), text(&desk, "word"), text(&desk, "file"));
        match event {
            "rename" => {
                std::fs::rename(desk.path("app/templates/0.yaml"), desk.path("app/templates/new.yaml")).unwrap()
            }
            "loss" => _ = desk.run("kubectl delete secret -l pkg/record-of=app"),
            _ => _ = desk.run("pkg adopt app"),
        }
        desk.run("pkg diff app ./app --detailed-exitcode");
        desk.run("pkg upgrade app ./app --install");
        assert_eq!(data(&desk, "login"), first, "{event}");
        desk.run("pkg upgrade app").has(&["up to date"]);

        // What lies around a password still follows the values, and a new host gets a certificate that fits its CA.
        desk.run("pkg upgrade app --set db=two,host=b");
        assert_eq!(text(&desk, "url"), format!("pg://app:{word}@two/app"), "{event}");
        assert_eq!(text(&desk, "file"), file.replace("db = one", "db = two"), "{event}");
        let second = data(&desk, "login");
        ["bytes", "twice", "digest", "pin", "number"]
            .iter()
            .for_each(|key| assert_eq!(second[key], first[key], "{event} {key}"));
        assert_ne!(second["tls.crt"], first["tls.crt"]);
        assert_eq!(second["ca.crt"] == first["ca.crt"], event == "rename", "only the record has the CA's key");

        desk.run("pkg upgrade app --regenerate");
        ["word", "digest"].iter().for_each(|key| assert_ne!(data(&desk, "login")[key], first[key]));
    }
}

#[test]
fn a_password_outlasts_edits_to_its_call() {
    let desk = Desk::new();
    let secret = |name: &str, key: &str, length: u32| {
        format!(
            "---\napiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nstringData:\n  {key}: x{{{{ randAlphaNum {length} }}}}\n"
        )
    };
    chart(&desk, "1.0.0", "", &[&[secret("x", "word", 9), secret("z", "word", 9)].concat()]);
    desk.run("pkg install ./app");
    let (x, z) = (data(&desk, "x"), data(&desk, "z"));
    chart(&desk, "1.1.0", "", &[&[secret("new", "word", 9), secret("x", "word", 9), secret("z", "word", 30)].concat()]);
    desk.run("pkg upgrade app ./app");
    assert_eq!([data(&desk, "x"), data(&desk, "z")], [x.clone(), z.clone()]);

    chart(&desk, "1.2.0", "", &[&[secret("x", "key", 9), secret("z", "word", 30)].concat()]);
    desk.run("pkg upgrade app ./app");
    assert_eq!([&data(&desk, "x")["key"], &data(&desk, "z")["word"]], [&x["word"], &z["word"]]);
}

#[test]
fn a_password_that_cannot_be_found_in_its_field_stops_the_upgrade() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&WORD.replace("{{ randAlphaNum 9 }}", "'old={{ randAlphaNum 9 }}'")]);
    desk.run("helm install app ./app");
    desk.run("pkg adopt app");
    chart(&desk, "1.1.0", "", &[&WORD.replace("{{ randAlphaNum 9 }}", "'new={{ randAlphaNum 9 }}'")]);
    refused(&desk, "pkg upgrade app ./app").has(&["Secret/login (key `word`) would be replaced", "--regenerate"]);
    desk.run("pkg upgrade app ./app --regenerate");
}

#[test]
fn a_password_stays_for_as_long_as_the_data_does() {
    let desk = Desk::restricted();
    let looked_up = r#"
        {{- $word := dig "data" "word" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "own") }}
        {apiVersion: v1, kind: Secret, metadata: {name: own}, data: {word: {{ $word }} }}"#;
    let given = "{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {word: plain}}";
    chart(&desk, "1.0.0", "", &[&WORD, &looked_up, &given, &claim("data", "any"), &showing(".Values")]);
    desk.run("pkg install ./app --no-wait");
    desk.run("pkg upgrade app --set a=1 --no-wait");
    let first = [data(&desk, "login"), data(&desk, "own")];
    desk.run("pkg uninstall app").has(&["keep Secret/login (it holds a generated password"]);
    assert_eq!(desk.names("v1", "secrets"), ["login", "own"]);
    desk.run("pkg install ./app --no-wait");
    assert_eq!([data(&desk, "login"), data(&desk, "own")], first);

    desk.run("pkg uninstall app");
    desk.run("kubectl delete secret login");
    refused(&desk, "pkg install ./app").has(&["PersistentVolumeClaim/data", "--regenerate"]);
    desk.run("pkg install ./app --no-wait --regenerate");
    desk.run("pkg uninstall app");
    desk.run("pkg uninstall app --delete-data");
    assert!(desk.names("v1", "secrets").is_empty());
}

#[test]
fn a_retry_after_an_undone_install_has_the_first_password() {
    let desk = Desk::new();
    let disk = crate::scene::annotated(claim("data", "any"), "pkg/wait", "false");
    chart(&desk, "1.0.0", "image: crash", &[&WORD, &disk, &job("setup", "{{ .Values.image }}")]);
    let mut words = Vec::new();
    for _ in 0..2 {
        desk.fails("pkg install ./app --atomic").has(&["was uninstalled, and has kept", "Secret/login"]);
        words.push(data(&desk, "login"));
    }
    desk.run("pkg install ./app --atomic --set image=fine");
    assert_eq!(words, [data(&desk, "login"), data(&desk, "login")]);
}

#[test]
fn a_new_password_beside_claims_that_are_in_use_is_no_reason_to_stop() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&claim("data", "any")]);
    desk.run("pkg install ./app --no-wait");
    chart(&desk, "1.1.0", "", &[&claim("data", "any"), &WORD]);
    desk.run("pkg upgrade app ./app --no-wait").has(&["create Secret/login"]);
}

#[test]
fn a_password_stays_with_a_claim_that_the_user_brought() {
    let desk = Desk::new();
    desk.api().create(&desk.namespace().path("v1", "persistentvolumeclaims"), claim("mine", "any"));
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "mine"}}]);
    chart(&desk, "1.0.0", "", &[&WORD, &with(deployment("db", "db:1"), "spec.template.spec.volumes", volumes)]);
    desk.run("pkg install ./app --no-wait");
    let first = data(&desk, "login");
    desk.run("pkg uninstall app").has(&["keep Secret/login"]);
    desk.run("pkg install ./app --no-wait");
    assert_eq!(data(&desk, "login"), first);

    desk.run("kubectl delete secret --all");
    refused(&desk, "pkg upgrade app ./app --install").has(&["PersistentVolumeClaim/mine", "--regenerate"]);
}

#[test]
fn a_password_under_another_key_is_not_made_anew_beside_its_data() {
    for lines in [["pkg install ./app --no-wait", "pkg uninstall app"], ["helm install app ./app", "pkg adopt app"]] {
        let desk = Desk::new();
        chart(&desk, "1.0.0", "", &[&WORD, &claim("data", "any")]);
        lines.iter().for_each(|line| _ = desk.run(line));
        chart(&desk, "1.1.0", "", &[&WORD.replace("word:", "phrase:"), &claim("data", "any")]);
        refused(&desk, "pkg upgrade app ./app --install").has(&["PersistentVolumeClaim/data", "--regenerate"]);
    }
}

#[test]
fn a_password_that_was_switched_off_or_rolled_back_returns_as_it_was() {
    let desk = Desk::new();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  user: app\n";
    chart(
        &desk,
        "1.0.0",
        "",
        &[&[secret, "{{- if .Values.replica }}\n  word: {{ randAlphaNum 9 }}\n{{- end }}"].concat()],
    );
    desk.run("pkg install ./app");
    desk.run("pkg upgrade app --set replica=true");
    let first = data(&desk, "login");
    for line in ["pkg rollback app", "pkg upgrade app --set replica=false"] {
        desk.run(line);
        assert!(data(&desk, "login")["word"].is_null());
        desk.run("pkg upgrade app --set replica=true");
        assert_eq!(data(&desk, "login"), first, "{line}");
    }
}

#[test]
fn a_password_that_someone_changed_in_the_cluster_is_kept() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "{host: a, db: one}", &[&LOGIN]);
    desk.run("pkg install ./app");
    desk.run(r#"kubectl patch secret login -p '{"stringData": {"word": "rotated-by-hand"}}'"#);
    desk.run("pkg upgrade app").lacks(&["rotated-by-hand"]);
    assert_eq!([text(&desk, "word"), text(&desk, "url")], ["rotated-by-hand", "pg://app:rotated-by-hand@one/app"]);
    desk.run("pkg upgrade app").has(&["up to date"]);
}

#[test]
fn outside_a_secret_a_password_lasts_and_other_random_text_does_not() {
    let desk = Desk::new();
    let objects = r#"
        apiVersion: v1
        kind: PodTemplate
        metadata: {name: db}
        template:
          metadata:
            annotations:
              checksum/secret: {{ randAlpha 9 }}
          spec:
            containers:
            - name: db
              image: db:{{ .Values.tag }}
              args:
              - --token
              - {{ randAlpha 9 }}
              - --url=pg://app:{{ randAlpha 9 }}@db
              env:
              - name: DB_PASSWORD
                value: {{ randAlpha 9 }}
              - name: RESTART
                value: {{ randAlpha 9 }}"#;
    chart(&desk, "1.0.0", "tag: 1", &[&objects]);
    let deploy = |line: &str| {
        desk.run(line);
        desk.get("v1", "podtemplates/db")["template"].clone()
    };
    let (first, second) = (deploy("pkg install ./app"), deploy("pkg upgrade app --set tag=2"));
    let places = ["/spec/containers/0/args", "/spec/containers/0/env/0", "/spec/containers/0/env/1", "/metadata"];
    assert_eq!(places.map(|it| first.pointer(it).unwrap() == second.pointer(it).unwrap()), [true, true, false, false]);
}

#[test]
fn delete_data_leaves_the_password_of_claims_that_stay_in_use() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&WORD, &claim("data", "any")]);
    desk.run("pkg install ./app --no-wait");
    chart(&desk, "1.1.0", "", &[&claim("data", "any")]);
    desk.run("pkg upgrade app ./app --no-wait --delete-data").has(&["keep Secret/login"]);
}
