mod cases;
mod errors;
mod hosts;
mod memory;
mod merge;
mod pod_templates;
mod warnings;
