//! A package and its inputs to Kubernetes objects: layer the values, run the sources, overlay, validate.
//!
//! Everything here is pure. Files, Secrets and what is known of the cluster arrive as data.

pub mod carvel;
mod inputs;
mod listed;
mod manifest;
mod misplaced;
mod nesting;
mod overlay;
mod package;
mod parsed;
mod pipeline;
mod secrecy;
mod source;
mod stale;
mod syntax;
mod validate;
mod values;

pub use inputs::{ChartInputs, Inputs, Layer, Overlay, PostRender, Target};
pub use listed::{Condition, FETCHED_SOURCES, ListedSource, Remote};
pub use manifest::listed_sources;
pub use nesting::{MAX_NESTED_PACKAGES, Member};
pub use overlay::{Action, ObjectChange, OverlayEffect, overlay_targets, patched_kinds};
pub use package::{Contents, Kind, Metadata, Package};
pub use pipeline::{Rendered, render};
pub use pkg_helm::{Generated, GeneratedKind, GeneratedValue, HelmVersion, Host, Made, Notes, builtin_api_versions};
pub use source::helm::name_hook;
pub use source::kcl::{Evaluation, Kcl};
pub use source::kustomize::{CARRIED, EntryKind, FileSystem, Remote as RemoteBase, carry_bases, named_dotfiles};
pub use syntax::check_syntax;
pub use values::{Setting, SettingKind, ValueInfo, changed_paths, describe_values, merge_layers};
