//! Counts a rendering's steps and data against their limits.

use pkg_document::Budget;

use super::Engine;
use crate::{Data, MAX_STEPS, MAX_WORK, Result, Taint, Value, check_items, check_nesting, check_text, fail};

/// How many bytes can be encoded or hashed in the time of a step.
const ENCODED_PER_STEP: usize = 64;

impl Engine<'_> {
    pub(super) fn step(&mut self) -> Result<()> {
        self.take_steps(1)
    }

    pub(crate) fn take_steps(&mut self, steps: usize) -> Result<()> {
        self.steps += steps as u64;
        if self.steps > MAX_STEPS { fail(format!("rendering is past the limit of {MAX_STEPS} steps")) } else { Ok(()) }
    }

    pub(crate) fn count_slow_call(&mut self) -> Result<()> {
        Budget::current().count_slow_call()
    }

    /// Counts the steps of this engine towards the limit of the whole render. Call it once, after the last template.
    pub fn report_steps(&self) -> Result<()> {
        Budget::current().take_steps(self.steps as usize)
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Result<()> {
        self.work = self.work.saturating_add(bytes);
        if self.work > MAX_WORK {
            return fail(format!("rendering is past the limit of {} MiB of data produced", MAX_WORK >> 20));
        }
        Ok(())
    }

    /// Makes sure that a value is small and shallow enough to walk, and gives the generated values inside it.
    pub(crate) fn weigh(&mut self, value: &Value) -> Result<Taint> {
        self.weigh_all(std::slice::from_ref(value))
    }

    /// The size is that of all the values as indented text.
    pub(super) fn weigh_all(&mut self, values: &[Value]) -> Result<Taint> {
        let (mut items, mut bytes, mut taint) = (0, 0, Taint::NONE);
        let (has_secrets, mut is_secret) = (self.sources.secrets().exist(), false);
        for value in values {
            visit(value, 0, &mut |value, depth| {
                items += 1;
                bytes += 2 * depth;
                self.note_read(value);
                taint = self.ledger.join(taint, value.taint);
                is_secret = is_secret || has_secrets && value.is_secret();
                match &value.data {
                    Data::Str(text) => {
                        let breaks = if depth == 0 { 0 } else { text.bytes().filter(|&byte| byte == b'\n').count() };
                        bytes += text.len() + 2 * depth * breaks;
                        text.spans().iter().for_each(|span| taint = self.ledger.join(taint, span.taint));
                    }
                    Data::Map(map) => {
                        bytes += map.entries.borrow().keys().map(|key| key.len()).sum::<usize>();
                        is_secret |= self.secret_keys.iter().any(|key| map.entries.borrow().contains_key(key));
                    }
                    _ => {}
                }
                check_items(items).and_then(|()| check_text(bytes))
            })?;
        }
        self.weighed_secret = is_secret;
        self.take_steps(items / 2 + bytes / ENCODED_PER_STEP).map(|()| taint)
    }
}

pub(crate) fn visit(value: &Value, depth: usize, each: &mut dyn FnMut(&Value, usize) -> Result<()>) -> Result<()> {
    check_nesting(depth).map_err(|error| error.hint("look for a map that holds itself"))?;
    each(value, depth)?;
    match &value.data {
        Data::List(list) => list.items.iter().try_for_each(|item| visit(item, depth + 1, each)),
        Data::Map(map) => map.entries.borrow().values().try_for_each(|item| visit(item, depth + 1, each)),
        _ => Ok(()),
    }
}
