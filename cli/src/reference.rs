//! The command reference as Markdown, made from the same definitions as `--help`.

use clap::{Arg, Command};

const OPENING: &str = "# Commands

`pkg man --markdown docs/reference` writes this page from the text of `--help`. Flags that several commands share are listed
once, after the commands.

";

/// A heading of `--help`, and the table of its flags.
type Group = (String, String);

pub(crate) fn markdown(mut cli: Command) -> String {
    cli.build();
    let mut page = format!("{OPENING}| Command | Does |\n|---|---|\n");
    for command in listed(&cli) {
        page += &format!("| [`{0}`](#pkg-{0}) | {1} |\n", command.get_name(), about(command));
    }
    let mut shared = Vec::new();
    for command in listed(&cli) {
        page += &section(command, "pkg", &mut shared);
    }
    shared.push(("Global options".into(), table(cli.get_arguments().filter(|it| it.is_global_set()))));
    shared.iter().fold(page, |page, (heading, table)| format!("{page}\n## {heading}\n{table}"))
}

fn listed(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help")
}

fn about(command: &Command) -> String {
    escaped(&command.get_about().map(ToString::to_string).unwrap_or_default())
}

/// A command and those below it. A group of flags goes to `shared`, unless another of its heading is there.
fn section(command: &Command, parent: &str, shared: &mut Vec<Group>) -> String {
    let name = format!("{parent} {}", command.get_name());
    let arguments = || command.get_arguments().filter(|it| !it.is_global_set() && it.get_id() != "help");
    let mut headings: Vec<&str> = Vec::new();
    for heading in arguments().filter_map(Arg::get_help_heading) {
        if !headings.contains(&heading) {
            headings.push(heading);
        }
    }
    let mut links = Vec::new();
    for heading in headings {
        let group = (heading.to_owned(), table(arguments().filter(|it| it.get_help_heading() == Some(heading))));
        if !shared.iter().any(|(known, _)| known == heading) {
            shared.push(group.clone());
        }
        if shared.contains(&group) {
            links.push(heading);
        }
    }

    let usage = command.clone().render_usage().to_string();
    let mut text = format!("\n## {name}\n\n{}.\n\n```text\n{usage}\n```\n", about(command));
    text += &table(arguments().filter(|it| !it.get_help_heading().is_some_and(|heading| links.contains(&heading))));
    if !links.is_empty() {
        let link = |heading: &&str| format!("[{heading}](#{})", heading.to_lowercase().replace(' ', "-"));
        text += &format!("\nMore flags: {}.\n", links.iter().map(link).collect::<Vec<_>>().join(", "));
    }
    if let Some(more) = command.get_after_help() {
        text += &format!("\n```text\n{more}\n```\n");
    }
    listed(command).fold(text, |text, inner| text + &section(inner, &name, shared))
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows: String = arguments.filter(|it| !it.is_hide_set()).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> String {
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let spelled = format!("{}{argument}", short.map(|short| format!("-{short}, ")).unwrap_or_default());
    let mut help = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let names: Vec<&str> = values.iter().filter(|it| !it.is_hide_set()).map(|it| it.get_name()).collect();
        if !names.is_empty() && !argument.is_hide_possible_values_set() {
            help += &format!(" [one of: {}]", names.join(", "));
        }
        if let Some(default) = argument.get_default_values().first() {
            help += &format!(" [default: {}]", default.to_string_lossy());
        }
    }
    for alias in argument.get_visible_aliases().unwrap_or_default() {
        help += &format!(" [alias: --{alias}]");
    }
    if let Some(variable) = argument.get_env() {
        help += &format!(" [env: {}]", variable.to_string_lossy());
    }
    format!("| `{}` | {} |\n", spelled.replace('|', "\\|"), escaped(&help))
}

fn escaped(text: &str) -> String {
    text.trim().replace('|', "\\|").replace('\n', " ")
}
