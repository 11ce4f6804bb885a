//! Semantic versions.

use pkg_versions::{Range, Version};

use super::{Function, derives, ok, passes};
use crate::{Object, Result, Value, fail, foreign};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("semver", 1, 1, |_, a| parse(a[0].str()?)),
    passes("semverCompare", 2, 2, |_, a| {
        let range = Range::parse(a[0].str()?).map_err(foreign)?;
        ok(range.matches(&Version::parse(a[1].str()?).map_err(foreign)?))
    }),
];

fn parse(text: &str) -> Result<Value> {
    Ok(Value::object(Semver(Version::parse(text).map_err(foreign)?)))
}

struct Semver(Version);

impl Object for Semver {
    fn type_name(&self) -> &'static str {
        "*semver.Version"
    }

    fn kind(&self) -> &'static str {
        "ptr"
    }

    fn member(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        let version = &self.0;
        let (major, minor, patch) = (version.major(), version.minor(), version.patch());
        let order = || match arguments.first().and_then(Value::downcast::<Semver>) {
            Some(other) => Ok(version.cmp(&other.0)),
            None => fail(format!("{name} takes a version made by `semver`")),
        };
        Some(match name {
            "Major" => ok(major as i64),
            "Minor" => ok(minor as i64),
            "Patch" => ok(patch as i64),
            "Prerelease" => ok(version.prerelease()),
            "Metadata" => ok(version.metadata()),
            "Original" => ok(version.original()),
            "String" => Ok(self.plain()),
            "IncMajor" => parse(&format!("{}.0.0", major.wrapping_add(1))),
            "IncMinor" => parse(&format!("{major}.{}.0", minor.wrapping_add(1))),
            "IncPatch" => {
                parse(&format!("{major}.{minor}.{}", patch.wrapping_add(u64::from(!version.is_prerelease()))))
            }
            "Compare" => order().map(|order| Value::int(order as i64)),
            "Equal" => order().map(|order| order.is_eq().into()),
            "LessThan" => order().map(|order| order.is_lt().into()),
            "LessThanEqual" => order().map(|order| order.is_le().into()),
            "GreaterThan" => order().map(|order| order.is_gt().into()),
            "GreaterThanEqual" => order().map(|order| order.is_ge().into()),
            _ => return None,
        })
    }

    fn plain(&self) -> Value {
        self.0.to_string().into()
    }
}
