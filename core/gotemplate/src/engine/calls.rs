//! Calls a function, charges for it, and gives its result the origins of its arguments.

use std::rc::Rc;

use pkg_document::{Op, Origin, Step};

use super::{Engine, STEPS_TO_MAKE, visit};
use crate::functions::{Flow, Function};
use crate::{Data, Result, Taint, Value, check_items, check_text};

/// What a new list or map counts towards [`MAX_WORK`](crate::MAX_WORK).
const CONTAINER_WORK: usize = 1024;
/// How many bytes can be copied or searched in the time of a step.
const COPIED_PER_STEP: usize = 256;

impl Engine<'_> {
    pub(super) fn call(&mut self, function: &Function, given: &[Value]) -> Result<Value> {
        let is_weighed = matches!(function.flow, Flow::Derives | Flow::Walks);
        let taint = if is_weighed {
            self.take_steps(STEPS_TO_MAKE)?;
            self.weigh_all(given)?
        } else {
            let length = |value: &Value| if let Data::Str(text) = &value.data { text.len() } else { 0 };
            self.take_steps(given.iter().map(length).sum::<usize>() / COPIED_PER_STEP)?;
            Taint::NONE
        };
        let holds_secret = is_weighed && self.weighed_secret;
        let mut value =
            (function.run)(self, given).map_err(|error| self.conceal(error, function, given, holds_secret))?;
        self.note_read(&value);
        let work = match &value.data {
            Data::Str(text) if !matches!(function.flow, Flow::Passes | Flow::Control) => {
                check_text(text.len()).map(|()| text.len())?
            }
            Data::List(list) if Rc::strong_count(list) == 1 => {
                self.take_steps(list.items.len() / 8)?;
                check_items(list.items.len()).map(|()| CONTAINER_WORK + size_of_val(list.items.as_slice()))?
            }
            Data::Map(map) if Rc::strong_count(map) == 1 => CONTAINER_WORK + map.entries.borrow().len() * 64,
            _ => 0,
        };
        self.spend(work)?;
        if matches!(function.flow, Flow::Derives) {
            let origin = given.iter().rev().map(supplier).find(|origin| !origin.is_none()).unwrap_or_default();
            let own = value.origin;
            self.stamp(&mut value, origin.public(), taint);
            if matches!(&value.data, Data::Str(text) if text.spans().is_empty()) {
                value.origin = self.with_suppliers(value.origin, given)?.public().with_secrecy_of(own);
            }
        }
        if self.sources.secrets().exist() || value.origin.is_secret() {
            self.carry_secrecy(function, given, holds_secret, &mut value);
        }
        Ok(value)
    }

    /// Adds to `main` the origin of every scalar in `given`, for a text whose parts cannot be told apart.
    fn with_suppliers(&self, main: Origin, given: &[Value]) -> Result<Origin> {
        let (mut all, mut last) = (main, main);
        let mut add = |origin: Origin| {
            if !origin.is_none() && origin != main && origin != last {
                let step = Step { at: Origin::NONE, op: Op::Combine, from: all, previous: origin };
                all = if all.is_none() { origin } else { self.sources.derive(step) };
                last = origin;
            }
        };
        for argument in given {
            visit(argument, 0, &mut |value, _| {
                if let Data::Str(text) = &value.data {
                    text.spans().iter().for_each(|span| add(span.from));
                }
                if !matches!(value.data, Data::List(_) | Data::Map(_)) {
                    add(value.origin);
                }
                Ok(())
            })?;
        }
        Ok(all)
    }

    /// Marks a new value, and all that it holds, as made from others.
    fn stamp(&mut self, value: &mut Value, origin: Origin, taint: Taint) {
        value.origin = value.origin.or(origin);
        value.taint = self.ledger.join(value.taint, taint);
        match &mut value.data {
            Data::List(list) => {
                for item in Rc::get_mut(list).into_iter().flat_map(|list| list.items.iter_mut()) {
                    self.stamp(item, origin, taint);
                }
            }
            Data::Map(map) => {
                for item in
                    Rc::get_mut(map).and_then(|map| map.entries.own()).into_iter().flat_map(|it| it.values_mut())
                {
                    self.stamp(item, origin, taint);
                }
            }
            _ => {}
        }
    }
}

/// The value that supplied `value`, or part of it.
fn supplier(value: &Value) -> Origin {
    let spans = if let Data::Str(text) = &value.data { text.spans() } else { &[] };
    value.origin.or(spans.iter().rev().map(|span| span.from).find(|from| !from.is_none()).unwrap_or_default())
}
