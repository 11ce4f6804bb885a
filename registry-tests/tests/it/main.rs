//! Tests against a real API server and real registries. They share one sandbox; each has a namespace of its own.

mod bundles;
mod desk;
mod interruptions;
mod main_job;
mod sandbox;
mod true_diff;
