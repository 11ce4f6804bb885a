//! Tests against a real API server and real registries. They share one sandbox; each has a namespace of its own.

mod adopt;
mod authoring;
mod bundles;
mod carvel;
mod charts;
mod desk;
mod diff;
mod failures;
mod holders;
mod immutable;
mod interruptions;
mod kapp;
mod lint;
mod main_job;
mod ordering;
mod ownership;
mod repos;
mod rights;
mod rollback;
mod sandbox;
mod signatures;
mod scale;
mod scene;
mod secrets;
mod slips;
mod true_diff;
