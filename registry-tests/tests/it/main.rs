//! Tests against a real API server and real registries. They share one sandbox; each has a namespace of its own.

mod bundles;
mod desk;
mod main_job;
mod sandbox;
