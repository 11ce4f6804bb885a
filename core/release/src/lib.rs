//! Plans and applies a release, and reads what it has recorded. The command line, the web view and the controller
//! all change a cluster through this crate.

mod adopt;
mod blame;
mod checked_plan;
mod config;
mod crds;
mod current;
mod deploy;
mod desired;
mod diff;
mod expected;
mod explain;
mod hook_tests;
mod inspect;
mod intent;
mod known_sources;
mod list;
mod lookup;
mod lookup_recorder;
mod managed;
mod options;
mod passwords;
mod plan;
mod plan_id;
mod probe;
mod remarks;
mod render_state;
mod rendered_revision;
mod rerun;
mod revision;
mod saved;
mod scout;
mod session;
mod stable_render;
mod staged;
mod status;
mod stored_revision;
mod summary;
mod surprises;
mod tenant;
mod unattached;
mod unfinished;
mod who;

pub use adopt::{Adoption, adopt, give_back, preview_adoption};
pub use checked_plan::{CheckedPlan, Collection, Failure};
pub use config::Config;
pub use deploy::{Outcome, deploy};
pub use desired::release_of;
pub use diff::{diff, diff_recorded};
pub use explain::{explain, explain_value};
pub use hook_tests::run_tests;
pub use inspect::{
    Part, RevisionInfo, compare_revisions, get, has_kept_data, has_release, history, masked_notes, monitor, notes,
    ping, revision,
};
pub use intent::{Intent, SharedPackage, read_requests};
pub use known_sources::own_sources;
pub use list::{ListOptions, ListedRelease, StackPlace, list, list_records, list_with};
pub use managed::{Managed, list_managed, managed, refresh, resume, suspend, sync, sync_shown};
pub use options::{RunOptions, holder};
pub use plan::{Mode, Plan};
pub use probe::SourceProbe;
pub use session::{Connector, Session};
pub use staged::{Draft, Loaded, Planned, Wanted};
pub use status::{OverlayChange, OverlayStatus, Status, status};
pub use summary::Summary;
pub use tenant::Tenant;
pub use unfinished::Rollout;
pub use who::{Owner, who};
