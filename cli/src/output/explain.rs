//! An explanation as text.

use std::fmt::Write;

use anstyle::Style;
use pkg_core::{Explained, Explanation, Link, Live, Role, Uses};

use super::{BOLD, DIM, YELLOW};

pub(crate) fn text(explanation: &Explanation) -> String {
    let Explanation { package, namespace, .. } = explanation;
    let what = explanation.object.as_ref().map_or("Values".to_owned(), |object| object.seen_from(namespace));
    let revision = explanation.revision.map(|number| format!(", revision {number}")).unwrap_or_default();
    let mut out = format!("{what} of {package}{revision}\n");
    for entry in &explanation.entries {
        _ = writeln!(out, "\n{BOLD}{}{BOLD:#} = {}", entry.path, entry.value);
        out.push_str(&chain(entry));
        out.push_str(&cluster(entry));
        out.extend(entry.uses.as_ref().map(|it| uses(it, namespace)));
    }
    out
}

fn row(style: Style, label: &str, text: &str) -> String {
    format!("  {style}{label:<9} {}{style:#}\n", text.trim_end())
}

fn chain(entry: &Explained) -> String {
    if entry.chain.is_empty() {
        return row(DIM, "origin", "no file wrote it; it was filled in");
    }
    let width = entry.chain.iter().map(|link| link.to_string().chars().count()).max().unwrap_or(0);
    let line = |link: &Link| {
        let role = match link.role {
            Role::Value => "value",
            Role::Override => "override",
            Role::Overlay => "overlay",
            _ => "template",
        };
        let (style, remark) = if link.replaced { (DIM, "(replaced)") } else { (Style::new(), "") };
        let text = link.text.as_ref().map(|text| format!("{text}  ")).unwrap_or_default();
        row(style, role, &format!("{:<width$}  {text}{remark}", link.to_string()))
    };
    entry.chain.iter().map(line).collect()
}

fn cluster(entry: &Explained) -> String {
    let recorded =
        entry.recorded.iter().map(|it| row(YELLOW, "recorded", &format!("{it}, which this render does not give")));
    let live = entry.live.iter().map(|live| match live {
        Live::Same => row(Style::new(), "live", "as recorded"),
        Live::Differs(value) => row(YELLOW, "live", &format!("differs: {value}")),
        Live::ObjectAbsent => row(YELLOW, "live", "differs: the object does not exist"),
        _ => row(YELLOW, "live", "differs: the field is absent"),
    });
    recorded.chain(live).collect()
}

fn uses(uses: &Uses, home: &str) -> String {
    match (uses.fields.is_empty(), uses.read) {
        (true, true) => row(Style::new(), "reaches", "no field directly, but a template reads it, as in a condition"),
        (true, false) => row(YELLOW, "reaches", "no field that can be traced"),
        _ => (uses.fields.iter())
            .map(|field| {
                let remark = if field.replaced { "(replaced by an overlay)" } else { "" };
                row(Style::new(), "reaches", &format!("{} {}  {remark}", field.object.seen_from(home), field.path))
            })
            .collect(),
    }
}
