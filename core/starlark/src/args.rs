//! The arguments of a call, and how a builtin reads them.

use pkg_document::Diagnostic;

use crate::{Members, Result, Value, fail};

#[derive(Clone, Default)]
pub struct Args {
    pub positional: Vec<Value>,
    pub named: Members,
}

impl From<Vec<Value>> for Args {
    fn from(positional: Vec<Value>) -> Self {
        Self { positional, named: Vec::new() }
    }
}

impl Args {
    /// `N` positional arguments and nothing else.
    pub fn exactly<const N: usize>(&self) -> Result<&[Value; N]> {
        self.keywords([])?;
        self.positional()
    }

    /// `N` positional arguments, whatever the keywords.
    pub fn positional<const N: usize>(&self) -> Result<&[Value; N]> {
        self.positional[..].try_into().or_else(|_| fail(format!("got {} arguments, want {N}", self.positional.len())))
    }

    /// `R` positional arguments, and then up to `O` more.
    pub fn optional<const R: usize, const O: usize>(&self) -> Result<(&[Value; R], [Option<&Value>; O])> {
        self.keywords([])?;
        match self.positional.split_first_chunk() {
            Some((required, rest)) if rest.len() <= O => Ok((required, std::array::from_fn(|index| rest.get(index)))),
            _ if self.positional.len() < R => {
                fail(format!("got {} arguments, want at least {R}", self.positional.len()))
            }
            _ => fail(format!("got {} arguments, want at most {}", self.positional.len(), R + O)),
        }
    }

    /// The keyword arguments of these names. Any other is an error.
    pub fn keywords<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&Value>; N]> {
        let mut found = [None; N];
        for (name, value) in &self.named {
            let Some(index) = names.iter().position(|known| known == name) else {
                return Err(Diagnostic::error(format!("unknown keyword argument `{name}`")).suggest(name, names));
            };
            found[index] = Some(value);
        }
        Ok(found)
    }

    /// Arguments that may each be given by position or by name.
    pub(crate) fn either<const N: usize>(&self, names: [&str; N]) -> Result<[Option<&Value>; N]> {
        let mut found = self.keywords(names)?;
        if self.positional.len() > N {
            return fail(format!("got {} arguments, want at most {N}", self.positional.len()));
        }
        for (index, value) in self.positional.iter().enumerate() {
            if found[index].replace(value).is_some() {
                return fail(format!("got multiple values for `{}`", names[index]));
            }
        }
        Ok(found)
    }
}
