//! Turns a reference or a request into a package's files.
//!
//! It never sees a release's record, and reads a cluster only through a [`ClusterReader`].

mod added;
mod artifact;
mod attached;
mod bases;
mod carvel;
mod config_file;
mod directory;
mod edits;
mod fetched;
mod fetcher;
mod home;
mod package;
mod release_paths;
mod repos;
mod search;
mod vendor;

pub use added::{add_repo, remove_repos, update_repo};
pub use artifact::all_versions;
pub use attached::{attached_files, files_of, with_credentials};
pub use bases::Network;
pub use carvel::{Installed, fetch_carvel_again, fetch_carvel_request, fetch_repository, image_reference};
pub use config_file::{read_cache_limit, read_config_file, read_trust};
pub use directory::read_directory;
pub use edits::differs_on_disk;
pub use fetched::Fetched;
pub use fetcher::{ClusterReader, Fetcher, Settings};
pub use home::Home;
pub use package::{fetch, fetch_to_render};
pub use repos::resolve::{locate, recorded_reference};
pub use repos::store::repos;
pub use search::{Found, search};
pub use vendor::{Completed, Locking, Part, complete, is_archive_of, rename_chart};
