//! The manual: its examples run, its links lead somewhere, and its command reference is current.
//!
//! Each page has a namespace and a directory with copies of `packages/` and `examples/`. Its blocks count in order:
//!
//! - A block after a line that is only `` `PATH`: `` is written to that file.
//! - An `sh` block runs in a shell of its own and must succeed. `$REGISTRY` is a registry to push to.
//! - A `text` block right after it has lines that it must print, in that order, with `…` for anything. The namespace
//!   is written `demo`, and the registry `registry.example.com/team`. If a line begins with `error`, it must fail.
//! - An `sh` block that begins with one of [`ELSEWHERE`] is not run. Its `pkg` commands are parsed.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs, thread};

use pkg_registry_tests::{Sandbox, tools};

use crate::desk::{Desk, PKG, project};
use crate::kcl::with_evaluator;

const ELSEWHERE: [&str; 2] = ["# With your own host in place of example.com:", "# From the root of this repository:"];

/// Their examples build the project, measure it or start servers, as other tests do. They are only parsed.
const NOT_RUN: [&str; 7] =
    ["README.md", "controller.md", "gitops.md", "installing.md", "limits.md", "performance.md", "web-view.md"];

struct Page {
    path: PathBuf,
    blocks: Vec<Block>,
    /// The lines outside blocks.
    prose: Vec<String>,
}

struct Block {
    /// The page and the line.
    place: String,
    language: String,
    /// The last line of prose since the block before; empty if there is none.
    lead: String,
    text: String,
}

impl Page {
    fn read(path: PathBuf) -> Self {
        let content = fs::read_to_string(&path).unwrap();
        let (mut blocks, mut prose, mut lead) = (Vec::new(), Vec::new(), "");
        let mut lines = content.lines().zip(1..);
        while let Some((line, number)) = lines.next() {
            if let Some(language) = line.strip_prefix("```") {
                let inside = lines.by_ref().take_while(|(line, _)| *line != "```");
                let text = inside.map(|(line, _)| format!("{line}\n")).collect();
                let place = format!("{}:{number}", path.display());
                blocks.push(Block { place, language: language.into(), lead: std::mem::take(&mut lead).into(), text });
            } else if !line.is_empty() {
                lead = line;
                prose.push(line.to_owned());
            }
        }
        Self { path, blocks, prose }
    }

    fn is_run(&self) -> bool {
        !NOT_RUN.iter().any(|name| self.path.ends_with(name)) && self.blocks.iter().any(Block::is_run)
    }

    /// The targets of its links that stay in the project.
    fn links(&self) -> Vec<String> {
        let text = self.prose.join("\n");
        let outside_code: String = text.split('`').step_by(2).collect();
        let targets = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
    }

    /// As GitHub makes anchors of headings.
    fn has_anchor(&self, anchor: &str) -> bool {
        let slug = |heading: &str| {
            let kept =
                heading.trim().to_lowercase().replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "");
            kept.replace(' ', "-")
        };
        self.prose.iter().filter(|line| line.starts_with('#')).any(|line| slug(line.trim_start_matches('#')) == anchor)
    }
}

impl Block {
    fn is_run(&self) -> bool {
        self.language == "sh" && !ELSEWHERE.iter().any(|line| self.text.starts_with(line))
    }

    fn file(&self) -> Option<&str> {
        self.lead.strip_prefix('`')?.strip_suffix("`:").filter(|name| !name.contains(['`', ' ']))
    }
}

fn manual() -> Vec<Page> {
    let directories = ["docs", "docs/guides", "docs/concepts", "docs/reference"];
    let docs = directories.iter().flat_map(|it| fs::read_dir(project(it)).unwrap()).map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.chain([project("README.md")]).map(Page::read).collect()
}

/// A shell on the desk, with `pkg` and the sandbox's tools, and with no default registry set.
fn shell(desk: &Desk, script: &str) -> Command {
    let model = desk.command("pkg");
    let variables = || model.get_envs().filter_map(|(name, value)| Some((name, value?)));
    let mut path = vec![desk.path(".home/bin")];
    path.extend(variables().filter(|(name, _)| *name == "PATH").map(|(_, value)| PathBuf::from(value)));
    path.extend(tools::directories().unwrap());
    path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));

    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c"]).arg(format!("exec 2>&1\n{script}"));
    shell.current_dir(desk.path("")).envs(variables()).stdin(Stdio::null());
    shell.env("PATH", env::join_paths(path).unwrap()).env("PKG_REGISTRY", "").env("COSIGN_PASSWORD", "open sesame");
    shell.env("REGISTRY", registry(desk));
    shell
}

fn registry(desk: &Desk) -> String {
    format!("{}/{}", Sandbox::shared().registry(), desk.namespace().name())
}

/// The widths of columns depend on the names in them.
fn with_single_spaces(text: &str) -> String {
    text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

fn follow(page: &Page) {
    let desk = with_evaluator(Desk::new());
    let mut prepare = shell(&desk, r#"mkdir -p .home/bin; ln -s "$0" .home/bin/pkg; cp -R "$@" ."#);
    assert!(prepare.arg(PKG).args([project("packages"), project("examples")]).status().unwrap().success());

    for (index, block) in page.blocks.iter().enumerate() {
        if let Some(file) = block.file() {
            desk.write(file, &block.text);
        } else if block.is_run() {
            let shown = page.blocks.get(index + 1).filter(|next| next.language == "text" && next.lead.is_empty());
            run(&desk, block, shown.map_or("", |shown| shown.text.as_str()));
        }
    }
}

fn run(desk: &Desk, block: &Block, shown: &str) {
    let output = shell(desk, &block.text).output().unwrap();
    let (place, said) = (&block.place, String::from_utf8_lossy(&output.stdout));
    let must_fail = shown.lines().any(|line| line.starts_with("error"));
    assert_eq!(output.status.code(), Some(i32::from(must_fail)), "{place} said:\n{said}");
    let as_in_the_manual =
        said.replace(&registry(desk), "registry.example.com/team").replace(desk.namespace().name(), "demo");
    let mut rest: &str = &with_single_spaces(&as_in_the_manual);
    for piece in with_single_spaces(shown).split(['\n', '…']).map(str::trim) {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("{place} did not say `{piece}` in its turn:\n{said}")).1;
    }
}

/// The words of each `pkg` command in a script.
fn pkg_commands(script: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for words in script.replace("\\\n", " ").lines().filter_map(shlex::split) {
        for command in words.split(|word| ["|", "||", "&", "&&", ";"].contains(&word.as_str())) {
            let is_redirection = |word: &str| word.trim_start_matches('2').starts_with(['<', '>']);
            let words = command.iter().skip_while(|word| word.contains('=')).take_while(|word| !is_redirection(word));
            commands.push(words.cloned().collect::<Vec<_>>());
        }
    }
    commands.retain(|words| words.first().is_some_and(|first| first == "pkg"));
    commands
}

#[test]
fn the_examples_do_what_the_pages_say() {
    let pages: Vec<Page> = manual().into_iter().filter(Page::is_run).collect();
    assert!(pages.iter().any(|page| page.path.ends_with("getting-started.md")));
    thread::scope(|scope| {
        for page in &pages {
            scope.spawn(move || follow(page));
        }
    });
}

#[test]
fn every_command_line_parses() {
    assert_eq!(pkg_commands("echo a | A=1 pkg list \\\n  -A > b # c\nhelm list"), [["pkg", "list", "-A"]]);
    for block in manual().iter().flat_map(|page| &page.blocks) {
        let commands = pkg_commands(&block.text);
        if block.language != "sh" {
            let is_in_disguise = ["", "bash", "shell"].contains(&block.language.as_str()) && !commands.is_empty();
            assert!(!is_in_disguise, "{}: mark a block of commands as `sh`, so that it is tested", block.place);
            continue;
        }
        for words in commands {
            pkg_cli::check_arguments(&words).unwrap_or_else(|error| panic!("{}: {words:?}\n{error}", block.place));
        }
    }
}

#[test]
fn every_link_leads_somewhere() {
    let mut pages = manual();
    for directory in ["examples", "packages"] {
        let readmes = fs::read_dir(project(directory)).unwrap().map(|entry| entry.unwrap().path().join("README.md"));
        pages.extend(readmes.filter(|path| path.is_file()).map(Page::read));
    }
    let mut broken = Vec::new();
    for page in &pages {
        for link in page.links() {
            let (file, anchor) = link.split_once('#').unwrap_or((link.as_str(), ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !Page::read(target).has_anchor(anchor) {
                broken.push(format!("{}: {link}", page.path.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere:\n{}", broken.join("\n"));
}

#[test]
fn the_index_lists_every_page() {
    let listed = Page::read(project("docs/README.md")).links();
    for page in manual().iter().filter(|page| !page.path.ends_with("README.md")) {
        let is_listed = listed.iter().any(|link| page.path.ends_with(link));
        assert!(is_listed, "docs/README.md has no link to {}", page.path.display());
    }
}

#[test]
fn the_command_reference_is_current() {
    let desk = Desk::offline();
    desk.run("pkg man --markdown docs");
    let fresh = fs::read_to_string(desk.path("docs/commands.md")).unwrap();
    assert!(fresh.contains("## pkg repo add") && fresh.contains("| `-f, --values <FILE>` |"), "{fresh}");
    let committed = fs::read_to_string(project("docs/reference/commands.md")).unwrap_or_default();
    assert!(fresh == committed, "commands.md is stale: run `cargo run -p pkg-cli -- man --markdown docs/reference`");
}
