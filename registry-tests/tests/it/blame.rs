//! A failure is traced to the line that most likely caused it.

use crate::desk::{Desk, deployment};

#[test]
fn a_bad_image_is_blamed_on_the_value_that_changed() {
    let desk = Desk::new();
    desk.write("app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0");
    desk.write("app/values.yaml", "repository: web\ntag: one");
    desk.write("app/templates/web.yaml", deployment("web", "{{ .Values.repository }}:{{ .Values.tag }}"));
    desk.write("mine.yaml", "repository: mirror/web");
    desk.write("next.yaml", "tag: crash");
    desk.run("pkg install ./app -f mine.yaml");
    desk.fails("pkg upgrade app -f next.yaml --timeout 3s")
        .has(&["next.yaml:1"])
        .lacks(&["values.yaml:", "mine.yaml:"]);
}
