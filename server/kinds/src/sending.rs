use crate::GroupKind;

/// What happens to an object between its text and the API server's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sending {
    /// The tool converts `"3"`, `3`, `"true"` and `true` to the type that the schema wants, and refuses an unknown
    /// field even when it is null. Only `kubernetes_manifest` does.
    pub converts_scalars: bool,
    /// The tool leaves out each entry of a map that is null: kubectl without `--server-side`, `kubernetes_manifest`
    /// and Pulumi.
    pub drops_nulls: bool,
    /// The tool does not ask for strict decoding, so the server drops an unknown field and accepts the rest:
    /// `kubectl_manifest` and Argo CD, unless they apply server-side. Such a field is a warning.
    pub drops_unknown_fields: bool,
    /// The tool itself drops such a field from a built-in kind other than a CRD or a Secret: Pulumi, from 4.0.0.
    pub prunes_builtins: bool,
    /// Server-side apply, which refuses repeated keys in a list and wrong types in `status`:
    /// Flux, Pulumi, `kubernetes_manifest`, and `kubectl apply --server-side`.
    pub is_server_side: bool,
}

impl Sending {
    /// The object is created as it stands. It is also the choice where the way is not known, as with Helm,
    /// which applies server-side only from version 4.
    pub const CREATE: Sending = Sending {
        converts_scalars: false,
        drops_nulls: false,
        drops_unknown_fields: false,
        prunes_builtins: false,
        is_server_side: false,
    };
    /// `kubectl apply`, with or without kustomize.
    pub const CLIENT_SIDE: Sending = Sending { drops_nulls: true, ..Sending::CREATE };
    pub const SERVER_SIDE: Sending = Sending { is_server_side: true, ..Sending::CREATE };

    /// How an object of this built-in kind is sent.
    pub fn of_builtin(self, kind: &GroupKind) -> Sending {
        let is_kept_whole = kind.is("", "Secret") || kind.is("apiextensions.k8s.io", "CustomResourceDefinition");
        Sending { drops_unknown_fields: self.drops_unknown_fields || (self.prunes_builtins && !is_kept_whole), ..self }
    }
}
