//! Random values, the clock and the revision's number change only when they should.

use serde_json::{Value, json};

use super::{chart, seen, showing};
use crate::desk::Desk;

const LOGIN: &str = r#"
    apiVersion: v1
    kind: Secret
    metadata:
      name: login
    stringData:
      word: {{ randAlphaNum 20 }}
      {{- $key := genPrivateKey "ecdsa" }}
      cert: {{ (genSelfSignedCertWithKey .Values.host nil nil 365 $key).Cert | quote }}"#;

fn login(desk: &Desk) -> Value {
    desk.get("v1", "secrets/login")["data"].clone()
}

#[test]
fn secrets_last_and_other_values_move_with_a_change() {
    let desk = Desk::new();
    let stamp = showing("list .Values.size .Release.Revision .Release.IsUpgrade (randAlpha 9) (now).UnixNano");
    chart(&desk, "1.0.0", "{size: 1, host: a}", &[&LOGIN, &stamp]);
    desk.run("pkg install ./app");
    let (secret, first) = (login(&desk), seen(&desk));
    assert_eq!(first.as_array().unwrap()[..3], [json!(1), json!(1), json!(false)]);
    desk.run("pkg diff app ./app --detailed-exitcode");
    desk.run("pkg upgrade app ./app").has(&["up to date (revision 1)"]);

    desk.run("pkg upgrade app --set size=2");
    let second = seen(&desk);
    assert_eq!(second.as_array().unwrap()[..3], [json!(2), json!(2), json!(true)]);
    assert!(second[3] != first[3] && second[4] != first[4]);
    assert_eq!(login(&desk), secret);
    desk.run("pkg diff app --set unused=1 --detailed-exitcode");

    desk.run("pkg upgrade app --set host=b");
    assert_eq!(login(&desk)["word"], secret["word"]);
    assert_ne!(login(&desk)["cert"], secret["cert"]);
    desk.run("pkg upgrade app --regenerate");
    assert_ne!(login(&desk)["word"], secret["word"]);
    desk.run("pkg rollback app 1");
    assert_eq!((login(&desk), seen(&desk)), (secret, first));
    desk.run("pkg upgrade app").has(&["up to date"]);
}

#[test]
fn a_change_that_shows_only_in_an_upgrade_is_made() {
    let desk = Desk::new();
    chart(&desk, "1.0.0", "", &[&showing(r#"and .Release.IsUpgrade .Values.migrate | default "no""#)]);
    desk.run("pkg install ./app");
    desk.run("pkg upgrade app --set migrate=yes");
    assert_eq!(seen(&desk), "yes");
}

#[test]
fn a_password_that_is_looked_up_makes_no_revision_and_is_not_shown() {
    let desk = Desk::new();
    let secret = r#"
        {{- $word := randAlphaNum 20 }}
        {{- with lookup "v1" "Secret" .Release.Namespace "login" }}{{ $word = b64dec .data.word }}{{ end }}
        {{- $_ := set .Values "word" $word }}
        {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {word: {{ quote $word }}}}"#;
    chart(&desk, "1.0.0", "", &[]);
    desk.write("app/templates/secret.yaml", secret);
    desk.write("app/templates/NOTES.txt", "Log in to {{ .Release.Name }} with {{ .Values.word }}");
    let said = desk.run("pkg install ./app");
    let word = desk.run("kubectl get secret login -o go-template={{.data.word|base64decode}}").stdout;
    said.has(&["Log in to app"]).lacks(&[&word]);
    desk.run("pkg upgrade app").has(&["up to date (revision 1)"]);
}

#[test]
fn a_checksum_of_a_looked_up_password_holds_still_until_someone_changes_that() {
    let desk = Desk::new();
    let secret = r#"{apiVersion: v1, kind: Secret, metadata: {name: login}, data: {word: {{ include "word" . }} }}"#;
    chart(&desk, "1.0.0", "", &[&secret, &showing(r#"include "word" . | sha256sum"#)]);
    let word = r#"dig "data" "word" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "login")"#;
    desk.write("app/templates/_word.tpl", format!(r#"{{{{ define "word" }}}}{{{{ {word} }}}}{{{{ end }}}}"#));
    desk.run("pkg install ./app");
    let first = seen(&desk);
    desk.run("pkg upgrade app").has(&["up to date (revision 1)"]);

    desk.run(r#"kubectl patch secret login -p '{"stringData": {"word": "mine"}}'"#);
    desk.run("pkg upgrade app");
    assert_eq!(login(&desk)["word"], "bWluZQ==");
    assert_ne!(seen(&desk), first);
    desk.run("pkg upgrade app").has(&["up to date (revision 2)"]);
}
