//! The table of functions. Each module lists its own; the engine checks the number of arguments before a call.

mod builtin;
mod bytes;
mod certificates;
mod collections;
pub(crate) mod encoding;
mod helmfile;
mod numbers;
mod paths;
mod regexp;
mod secrets;
mod strings;
mod time;
mod versions;

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::{Engine, Result, Value, fail};

type Run = fn(&mut Engine<'_>, &[Value]) -> Result<Value>;

pub(crate) struct Function {
    pub(crate) name: &'static str,
    least: usize,
    most: usize,
    pub(crate) flow: Flow,
    pub(crate) run: Run,
}

/// How a function's result relates to its arguments, which decides the origin that it carries.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    /// It hands on values or tests them, and never looks deep inside.
    Passes,
    /// It hands on values, and may look at all that they hold, so their size is checked first.
    Walks,
    /// It makes a new value from all that its arguments hold.
    Derives,
    /// It runs a template or stops one; its errors stand as they are.
    Control,
    /// The engine evaluates its arguments until one has this truth.
    StopsAt(bool),
}

/// Any number of arguments.
const ANY: usize = usize::MAX;

const fn passes(name: &'static str, least: usize, most: usize, run: Run) -> Function {
    Function { name, least, most, flow: Flow::Passes, run }
}

const fn walks(name: &'static str, least: usize, most: usize, run: Run) -> Function {
    Function { name, least, most, flow: Flow::Walks, run }
}

const fn derives(name: &'static str, least: usize, most: usize, run: Run) -> Function {
    Function { name, least, most, flow: Flow::Derives, run }
}

const fn special(name: &'static str, least: usize, most: usize, flow: Flow, run: Run) -> Function {
    Function { name, least, most, flow, run }
}

fn ok(value: impl Into<Value>) -> Result<Value> {
    Ok(value.into())
}

/// Other names for functions. Sprig's `must` forms differ only in how they fail, and a template cannot tell.
const ALIASES: &str = "mustAppend=append push=append mustPush=append mustPrepend=prepend mustFirst=first mustRest=rest \
    mustLast=last mustInitial=initial mustReverse=reverse mustUniq=uniq mustWithout=without mustHas=has \
    mustSlice=slice mustCompact=compact mustChunk=chunk tuple=list mustMerge=merge mustMergeOverwrite=mergeOverwrite \
    mustDeepCopy=deepCopy mustRegexFind=regexFind mustRegexFindAll=regexFindAll mustRegexSplit=regexSplit \
    mustRegexReplaceAll=regexReplaceAll mustRegexReplaceAllLiteral=regexReplaceAllLiteral \
    mustToPrettyJson=toPrettyJson mustToRawJson=toRawJson mustToToml=toToml trimall=trimAll biggest=max \
    date_in_zone=dateInZone date_modify=dateModify must_date_modify=mustDateModify osBase=base osDir=dir \
    osClean=clean osExt=ext osIsAbs=isAbs";

pub(crate) type Table = HashMap<&'static str, &'static Function>;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let modules = [
        builtin::FUNCTIONS,
        bytes::FUNCTIONS,
        certificates::FUNCTIONS,
        collections::FUNCTIONS,
        encoding::FUNCTIONS,
        numbers::FUNCTIONS,
        paths::FUNCTIONS,
        regexp::FUNCTIONS,
        secrets::FUNCTIONS,
        strings::FUNCTIONS,
        time::FUNCTIONS,
        versions::FUNCTIONS,
    ];
    let mut table: HashMap<_, _> = modules.into_iter().flatten().map(|function| (function.name, function)).collect();
    for (alias, name) in ALIASES.split_whitespace().filter_map(|pair| pair.split_once('=')) {
        table.insert(alias, table[name]);
    }
    table
});

pub(crate) fn helm_table() -> &'static Table {
    &TABLE
}

pub(crate) fn helmfile_table() -> &'static Table {
    &helmfile::TABLE
}

/// The name of every function that a chart can call, sorted.
pub fn function_names() -> Vec<&'static str> {
    names(&TABLE)
}

pub(crate) fn names(table: &Table) -> Vec<&'static str> {
    let mut names: Vec<_> = table.keys().copied().collect();
    names.sort_unstable();
    names
}

impl Function {
    pub(crate) fn check_count(&self, count: usize) -> Result<()> {
        if (self.least..=self.most).contains(&count) {
            return Ok(());
        }
        let bound = if self.least == self.most { "" } else { "at least " };
        fail(format!("wrong number of args for {}: want {bound}{} got {count}", self.name, self.least))
    }
}
