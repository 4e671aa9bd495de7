//! Gives plain scalars the types that Go's YAML libraries give them.

use crate::Data;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// kubectl, Helm and Terraform: `yes` is a boolean, and of repeated keys the last wins.
    Kubectl,
    /// `yes` is a string, a repeated key is an error, and a key of the map itself always beats a merged one.
    Kustomize,
}

/// `None` for a string.
pub fn type_plain_scalar(scalar: &str, dialect: Dialect) -> Option<Data> {
    let old_booleans = dialect == Dialect::Kubectl;
    match scalar {
        "" | "~" | "null" | "Null" | "NULL" => Some(Data::Null),
        "true" | "True" | "TRUE" => Some(Data::Bool(true)),
        "false" | "False" | "FALSE" => Some(Data::Bool(false)),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" if old_booleans => Some(Data::Bool(true)),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" if old_booleans => Some(Data::Bool(false)),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Some(Data::Float(f64::INFINITY)),
        "-.inf" | "-.Inf" | "-.INF" => Some(Data::Float(f64::NEG_INFINITY)),
        ".nan" | ".NaN" | ".NAN" => Some(Data::Float(f64::NAN)),
        _ if !matches!(scalar.as_bytes()[0], b'0'..=b'9' | b'+' | b'-' | b'.') => None,
        _ if scalar.contains('_') && !scalar.starts_with('.') => number(&scalar.replace('_', "")),
        _ => number(scalar),
    }
}

fn number(scalar: &str) -> Option<Data> {
    let unsigned = scalar.strip_prefix(['+', '-']).unwrap_or(scalar);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if !digits.starts_with(['+', '-'])
        && let Ok(magnitude) = i128::from_str_radix(digits, radix)
        && let Ok(whole) = i64::try_from(if scalar.starts_with('-') { -magnitude } else { magnitude })
    {
        return Some(Data::Int(whole));
    }
    // Rust would also take `inf` and `nan`, which are strings here, as is a number too large for a float.
    scalar.parse().ok().filter(|float: &f64| float.is_finite()).map(Data::Float)
}
