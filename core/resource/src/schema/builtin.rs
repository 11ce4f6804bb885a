//! The rows of the generated table, which is static data: nothing is parsed or built at start-up.

use super::table::{KINDS, TYPES};

pub(super) struct Kind {
    group: &'static str,
    kind: &'static str,
    pub(super) cluster_scoped: bool,
    /// Its place in [`TYPES`], unless only its metadata holds lists that merge.
    pub(super) of: Option<u16>,
}

/// The fields that identify a list's items, each with its default.
type Keys = &'static [(&'static str, Option<&'static str>)];

#[derive(Debug)]
pub(super) struct Field {
    name: &'static str,
    pub(super) is_list: bool,
    /// The place in [`TYPES`] of the field's type, or of its items' type.
    pub(super) of: Option<u16>,
    /// Present for a list that merges, and empty for a set of scalars.
    pub(super) keys: Option<Keys>,
}

impl Kind {
    pub(super) const fn new(group: &'static str, kind: &'static str, cluster_scoped: bool, of: Option<u16>) -> Self {
        Self { group, kind, cluster_scoped, of }
    }

    pub(super) fn find(group: &str, kind: &str) -> Option<&'static Kind> {
        let at = KINDS.binary_search_by(|row| row.group.cmp(group).then_with(|| row.kind.cmp(kind))).ok()?;
        Some(&KINDS[at])
    }
}

impl Field {
    pub(super) const fn map(name: &'static str, of: u16) -> Self {
        Self { name, is_list: false, of: Some(of), keys: None }
    }

    pub(super) const fn list(name: &'static str, of: Option<u16>, keys: Option<Keys>) -> Self {
        Self { name, is_list: true, of, keys }
    }

    pub(super) fn find(of: u16, name: &str) -> Option<&'static Field> {
        TYPES[usize::from(of)].iter().find(|field| field.name == name)
    }
}
