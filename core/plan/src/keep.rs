//! Why an object is not deleted or changed.

use std::fmt;

use pkg_document::some_of;

use crate::ReleaseId;

/// How many other objects a reason names.
const LISTED: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeepReason {
    /// The guard has not judged it yet.
    Undecided,
    MarkedToKeep,
    /// The uninstall was told to keep every object.
    Asked,
    /// Another release of the run renders it.
    MovesTo(ReleaseId),
    HoldsData,
    /// A Secret with a generated password, beside data that stays.
    HoldsPassword,
    /// The release took it over in a revision that is being undone, or that never succeeded.
    Adopted,
    /// A Namespace or CRD with others' objects in it, or with what could not be looked at.
    Occupied(Vec<String>),
    /// A claim or volume, and what uses it.
    InUse(String),
    /// A custom resource that has a finalizer, and the data that it owns.
    OperatorMayDelete(Vec<String>),
    /// A StatefulSet, and the claims that scaling it down deletes.
    TakesClaims(Vec<String>),
    /// A CRD, and an object that stores a field which the new schema lacks.
    StoresField {
        object: String,
        field: String,
    },
    /// What could not be found out.
    CannotTell(String),
    /// A rollback had to leave this object as it is.
    MayBeNeeded(String),
    SystemNamespace,
    OtherOwner(ReleaseId),
    Unowned,
    ApiSilent,
    /// The object does not exist, but an interrupted run's request to create it may still arrive.
    MayAppear,
    EarlierVersion,
    Shared,
    NowAHook,
}

impl fmt::Display for KeepReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undecided => f.write_str("it has not been looked at"),
            Self::MarkedToKeep => f.write_str("it is marked to be kept"),
            Self::Asked => f.write_str("the objects are to be kept"),
            Self::MovesTo(owner) => write!(f, "it moves to {owner}"),
            Self::HoldsData => f.write_str("it holds data"),
            Self::HoldsPassword => f.write_str("it holds a generated password, which the data that stays may need"),
            Self::Adopted => f.write_str("it was there before the release adopted it"),
            Self::Occupied(others) => write!(f, "it still holds {}", some_of(others, LISTED)),
            Self::InUse(user) => write!(f, "{user} still uses it"),
            Self::OperatorMayDelete(data) => write!(f, "its operator may delete {} with it", some_of(data, LISTED)),
            Self::TakesClaims(names) => write!(f, "Kubernetes would delete the claims {}", some_of(names, LISTED)),
            Self::StoresField { object, field } => write!(f, "{object} stores `{field}`, which the new schema drops"),
            Self::MayBeNeeded(left) => write!(f, "{left} could not go back, and may need it"),
            Self::CannotTell(gap) => write!(f, "data might be lost with it, and {gap}"),
            Self::SystemNamespace => f.write_str("Kubernetes needs it"),
            Self::OtherOwner(owner) => write!(f, "it belongs to {owner}"),
            Self::Unowned => f.write_str("it does not have this release's labels"),
            Self::ApiSilent => f.write_str("its API group does not answer; a later run deletes it"),
            Self::MayAppear => f.write_str("an interrupted run may yet create it"),
            Self::Shared => f.write_str("releases share it, so only you can delete it"),
            Self::NowAHook => f.write_str("it is now a hook"),
            Self::EarlierVersion => f.write_str("it is a recent version of a versioned object"),
        }
    }
}

impl KeepReason {
    /// Whether the object would go if the run were allowed to delete data.
    pub fn yields_to_delete_data(&self) -> bool {
        matches!(self, Self::HoldsData | Self::HoldsPassword | Self::OperatorMayDelete(_) | Self::CannotTell(_))
    }
}
