//! Reads what a cluster serves.
