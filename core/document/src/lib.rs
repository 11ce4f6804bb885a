//! Files, diagnostics, and YAML to a tree with origins and back.
