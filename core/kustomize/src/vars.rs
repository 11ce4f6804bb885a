//! `vars`: `$(NAME)` stands for a field of an object as it is at the end of the build.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use pkg_document::{Diagnostic, Node, Str, Value};
use pkg_resource::split_api_version;

use crate::context::Context;
use crate::field_spec::{self, Create, FieldSpec};
use crate::resource::{Gvk, or};
use crate::set::{ResourceSet, ambiguous};
use crate::shape::given;
use crate::{Result, field_path, spelling};

/// The declarations, by name.
#[derive(Default)]
pub(crate) struct Vars(BTreeMap<Str, Node>);

impl Vars {
    /// Ties a variable to the object that it names among those gathered so far.
    pub(crate) fn declare(&mut self, cx: &Context, set: &mut ResourceSet, var: &Node) -> Result<()> {
        let (name, object) = (Str::new(var["name"].text()), &var["objref"]);
        let mut gvk = Gvk::read(object);
        if let Some((group, version)) = given(&object["apiVersion"]).map(split_api_version) {
            gvk = Gvk::new(or(group, &gvk.group), version, &gvk.kind);
        }
        let (wanted, namespace) = (object["name"].text(), given(&object["namespace"]));
        let mut found = set.named(wanted);
        found.retain(|(_, resource)| {
            resource.ids().any(|id| id.gvk == gvk && id.name == wanted && namespace.is_none_or(|ns| id.namespace == ns))
        });
        if let [(_, first), (_, second), ..] = found.as_slice() {
            return Err(
                ambiguous(format!("the variable `{name}` matches several objects"), first, second).at(var.origin)
            );
        }
        if let Some(at) = found.first().map(|(at, _)| *at) {
            set.edit(cx, at, |resource| {
                resource.history.vars.push(name.clone());
                Ok(())
            })?;
        }
        self.add(name, var.clone())
    }

    pub(crate) fn extend(&mut self, more: Vars) -> Result<()> {
        more.0.into_iter().try_for_each(|(name, var)| self.add(name, var))
    }

    fn add(&mut self, name: Str, var: Node) -> Result<()> {
        let at = var.origin;
        match self.0.insert(name.clone(), var) {
            Some(first) => Err(Diagnostic::error(format!("the variable `{name}` is declared twice"))
                .at(at)
                .label(first.origin, "first here")),
            None => Ok(()),
        }
    }

    pub(crate) fn substitute(&self, cx: &Context, set: &mut ResourceSet, specs: &[FieldSpec]) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut expander = Expander { cx, values: self.values(set)?, used: HashSet::default() };
        set.edit_all(cx, |resource| {
            field_spec::visit_all(specs, resource, Create::Nothing, &mut |node| expander.field(node))
        })?;
        for (name, var) in self.0.iter().filter(|(name, _)| !expander.used.contains(name.as_str())) {
            let warning = Diagnostic::warning(format!("the variable `{name}` is never replaced")).at(var.origin);
            cx.warn(warning.note("only a scalar is put in, and only in the fields that `varReference` lists"));
        }
        Ok(())
    }

    fn values(&self, set: &ResourceSet) -> Result<HashMap<Str, Node>> {
        let mut owners = HashMap::default();
        for (_, resource) in set.iter() {
            owners.extend(resource.history.vars.iter().map(|name| (name, resource)));
        }
        let mut values = HashMap::default();
        for (name, var) in &self.0 {
            let fail = |why: String| Diagnostic::error(format!("the variable `{name}` {why}")).at(var.origin);
            let owner = owners.get(name).ok_or_else(|| {
                fail("matches no object".to_owned()).hint("`objref` needs the object's `apiVersion`, `kind` and `name`")
            })?;
            let path = given(&var["fieldref"]["fieldPath"]).unwrap_or("metadata.name");
            let steps = field_path::parse(&with_dotted_indexes(path)).map_err(|error| error.at(var.origin))?;
            let value = field_path::get(&owner.node, &steps);
            let value = value.ok_or_else(|| fail(format!("needs `{path}`, which {} does not have", owner.id)))?;
            if spelling::is_scalar(value) {
                values.insert(name.clone(), Node::new(value.value.clone(), var.origin));
            }
        }
        Ok(values)
    }
}

/// Rewrites `ports[0]` as `ports.[0]`.
fn with_dotted_indexes(path: &str) -> String {
    path.replace(".[", "[").replace('[', ".[")
}

struct Expander<'a> {
    cx: &'a Context<'a>,
    values: HashMap<Str, Node>,
    used: HashSet<Str>,
}

impl Expander<'_> {
    fn field(&mut self, node: &mut Node) -> Result<()> {
        if let Some(items) = node.as_seq_mut() {
            return items.iter_mut().try_for_each(|item| self.string(item));
        }
        if let Some(map) = node.as_map_mut() {
            return map.iter_mut().try_for_each(|(_, value)| self.string(value));
        }
        self.string(node)
    }

    /// `$$` becomes `$`, an unknown variable stays, and a string that is just one variable takes its type.
    fn string(&mut self, node: &mut Node) -> Result<()> {
        if !node.text().contains('$') {
            return Ok(());
        }
        let (text, mut origin) = (node.text(), node.origin);
        let (mut expanded, mut whole) = (String::new(), None);
        let last_close = text.rfind(')').unwrap_or(0);
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded.push_str(before);
            let can_close = text.len() - after.len() < last_close;
            let Some((name, tail)) =
                after.strip_prefix('(').filter(|_| can_close).and_then(|inner| inner.split_once(')'))
            else {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            if let Some(value) = self.values.get(name) {
                self.used.insert(name.into());
                self.cx.count_copy(value)?;
                expanded.push_str(&spelling::plain(value));
                origin = value.origin;
                whole = (text.len() == name.len() + "$()".len() && !value.is_null()).then(|| value.value.clone());
            } else {
                expanded.extend(["$(", name, ")"]);
            }
            rest = tail;
        }
        expanded.push_str(rest);
        self.cx.overwrite(node, whole.unwrap_or_else(|| Value::from(expanded)), origin);
        Ok(())
    }
}
