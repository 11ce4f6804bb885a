//! Tracks the generated values of a running engine: which call made each, and which values were made from them.
//!
//! A call is known by its file, the words that begin its line and those of its callers (`password`, `$ca`), the keys
//! of the loops around it, and its function. Edits to other lines change none of these.

use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use pkg_document::Origin;
use ring::digest;

use super::{Entry, Generated, GeneratedKind, kind_of_function};
use crate::engine::RANDOM;
use crate::{Data, Engine, Result, Value, format};

/// The set of generated values that a value was made from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taint(u32);

impl Taint {
    pub const NONE: Taint = Taint(0);
}

enum Cause {
    Call(String),
    Both(Taint, Taint),
}

/// A template file that another includes whole. Its calls are known as they are when it is rendered itself.
pub(crate) struct FileCopy {
    name: String,
    /// How many callers and loops lie outside it.
    outside: (usize, usize),
    calls: HashMap<String, usize>,
}

impl FileCopy {
    pub(crate) fn new(name: &str, callers: usize, turns: usize) -> Self {
        Self { name: name.to_owned(), outside: (callers, turns), calls: HashMap::default() }
    }
}

fn numbered(calls: &mut HashMap<String, usize>, site: String) -> String {
    let count = calls.entry(site.clone()).or_default();
    *count += 1;
    format!("{site} {count}")
}

pub(crate) struct Ledger<'a> {
    pub(crate) copy: Option<FileCopy>,
    earlier: &'a Generated,
    now: Generated,
    calls: HashMap<String, usize>,
    /// What each taint from 1 on stands for.
    causes: Vec<Cause>,
    joined: HashMap<(Taint, Taint), Taint>,
    kept: HashSet<Taint>,
}

impl<'a> Ledger<'a> {
    pub(crate) fn new(earlier: &'a Generated) -> Self {
        let (now, calls, causes, joined, kept) = Default::default();
        Ledger { copy: None, earlier, now, calls, causes, joined, kept }
    }

    pub(crate) fn join(&mut self, a: Taint, b: Taint) -> Taint {
        if a == b || b == Taint::NONE {
            return a;
        }
        if a == Taint::NONE {
            return b;
        }
        *self.joined.entry((a, b)).or_insert_with(|| {
            self.causes.push(Cause::Both(a, b));
            Taint(self.causes.len() as u32)
        })
    }

    pub(crate) fn keep(&mut self, taint: Taint) {
        let mut pending = vec![taint];
        while let Some(taint) = pending.pop() {
            if taint == Taint::NONE || !self.kept.insert(taint) {
                continue;
            }
            match self.causes.get(taint.0 as usize - 1) {
                Some(Cause::Both(a, b)) => pending.extend([*a, *b]),
                Some(Cause::Call(key)) => self.now.0.get_mut(key).into_iter().for_each(|entry| entry.lasting = true),
                None => {}
            }
        }
    }

    pub(crate) fn finish(self) -> Generated {
        self.now
    }
}

impl Engine<'_> {
    pub(crate) fn seconds_now(&self) -> u64 {
        self.host.now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
    }

    /// What this call gave last time, or else what `make` gives. A value with a `life`, in seconds, is made again
    /// once a third of that is left.
    pub(crate) fn generate(
        &mut self,
        function: &str,
        arguments: &[Value],
        life: Option<u64>,
        make: impl FnOnce(&Self) -> Result<Vec<String>>,
    ) -> Result<(Vec<String>, Taint)> {
        self.generate_checked(function, arguments, life, |_| true, make)
    }

    /// `fits` tells whether a value that was read back from the cluster is one that these arguments can give.
    pub(crate) fn generate_checked(
        &mut self,
        function: &str,
        arguments: &[Value],
        life: Option<u64>,
        fits: impl Fn(&[String]) -> bool,
        make: impl FnOnce(&Self) -> Result<Vec<String>>,
    ) -> Result<(Vec<String>, Taint)> {
        let key = self.key(function);
        let arguments = fingerprint(&format::display(&arguments.to_vec().into()));
        let now = self.seconds_now();
        let valid = |entry: &&Entry| {
            (entry.arguments == arguments || entry.arguments.is_empty() && fits(&entry.parts))
                && entry.renew_at.is_none_or(|at| now < at)
        };
        let entry = match self
            .ledger
            .now
            .0
            .get(&key)
            .filter(valid)
            .or(self.ledger.earlier.0.get(&key).filter(valid))
            .cloned()
        {
            Some(entry) => Entry { lasting: false, arguments, ..entry },
            None => {
                let renew_at = life.map(|life| now.saturating_add(life / 3 * 2));
                Entry { parts: make(self)?, arguments, renew_at, lasting: false, lacks_key: false }
            }
        };
        let parts = entry.parts.clone();
        self.spend(4 * (1024 + key.len()))?;
        self.ledger.now.0.insert(key.clone(), entry);
        self.ledger.causes.push(Cause::Call(key));
        Ok((parts, Taint(self.ledger.causes.len() as u32)))
    }

    pub(crate) fn generate_text(
        &mut self,
        function: &str,
        arguments: &[Value],
        make: impl FnOnce(&Self) -> Result<String>,
    ) -> Result<Value> {
        let (parts, taint) = self.generate(function, arguments, None, |engine| Ok(vec![make(engine)?]))?;
        // A number is secret only where it lands in a Secret.
        let is_password = kind_of_function(function) == Some(GeneratedKind::Password) && function != "randInt";
        Ok(Value { taint, origin: if is_password { RANDOM } else { Origin::NONE }, ..Value::from(parts.concat()) })
    }

    fn key(&mut self, function: &str) -> String {
        let site = self.site(&self.current, (0, 0), function);
        let key = numbered(&mut self.ledger.calls, site);
        // A stored revision may have a value for the copy itself.
        let site = (self.ledger.copy.as_ref().filter(|_| !self.ledger.earlier.0.contains_key(&key)))
            .map(|copy| self.site(&copy.name, copy.outside, function));
        site.zip(self.ledger.copy.as_mut()).map_or(key, |(site, copy)| numbered(&mut copy.calls, site))
    }

    fn site(&self, file: &str, (callers, turns): (usize, usize), function: &str) -> String {
        let mut site = file.to_owned();
        for (source, offset) in self.callers[callers..].iter().filter_map(|&at| self.sources.resolve(at)) {
            let line = source.text()[..offset].rsplit('\n').next().unwrap_or_default();
            let head = line.split_once([':', '=']).map_or("", |(head, _)| head);
            site.push('>');
            site.extend(head.chars().filter(|&c| c.is_alphanumeric() || "$._".contains(c)).take(64));
        }
        let names = self.turns[turns..].iter().map(|turn| match &turn.data {
            Data::Map(map) => map.get("name").unwrap_or_default(),
            _ => turn.clone(),
        });
        let names: Vec<String> = names.filter_map(|name| name.str().ok().map(str::to_owned)).collect();
        if !names.is_empty() {
            site.push('@');
            site.push_str(&fingerprint(&names.join("\n")));
        }
        format!("{site} {function}")
    }
}

fn fingerprint(text: &str) -> String {
    hex::encode(&digest::digest(&digest::SHA256, text.as_bytes()).as_ref()[..12])
}
