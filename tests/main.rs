//! End-to-end tests of the `kubestage` program. Those that need other programs are ignored by default.

mod cases;
mod cli;
mod cluster;
mod delivery;
mod editors;
mod fuzz;
mod helm;
mod helm_oracle;
mod helmfile;
mod kustomize_oracle;
mod layouts;
mod limits;
mod lsp;
mod pulumi;
mod schema;
mod settings;
mod stages;
mod support;
mod terraform;
mod untrusted;
