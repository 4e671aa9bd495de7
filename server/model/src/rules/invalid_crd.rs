//! The validator finds these faults as it finds any other: see `schema.rs`.

pub const EXPLANATION: &str = r#"The API server would refuse the CRD itself.

Its name must be the plural and the group, and exactly one version must be stored. Its schema must be structural:
every property has a `type`, and the branches of `allOf`, `anyOf`, `oneOf` and `not` have none. Patterns must be
regular expressions of Go, which has no lookahead. A `default` must be valid by its own schema, and a CEL rule must
parse and read only declared fields.

The server also refuses a rule whose types do not fit or whose estimated cost is too high. That is not checked."#;
