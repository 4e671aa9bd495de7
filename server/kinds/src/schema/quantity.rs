//! Kubernetes quantities, such as `500m` and `1Gi`.

use kubestage_syntax::Value;

pub(super) const ONE: i128 = 1_000_000_000;

/// In billionths, rounded away from zero as the server does. What is too large for that saturates.
pub(super) fn parse(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, rest) = split_digits(unsigned);
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    let (binary, decimal): (u32, i32) = match suffix {
        _ if text.is_empty() => return None,
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" | "M" | "G" | "T" | "P" | "E" => (0, 3 * (1 + "kMGTPE".find(suffix)? as i32)),
        "Ki" | "Mi" | "Gi" | "Ti" | "Pi" | "Ei" => (10 * (1 + "KMGTPE".find(&suffix[..1])? as u32), 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?),
    };
    const SIGNIFICANT: usize = 18;
    let fraction = &fraction[..fraction.len().min(SIGNIFICANT)];
    let push = |sum: u128, digit: u8| sum.saturating_mul(10).saturating_add(u128::from(digit - b'0'));
    let digits = whole.bytes().chain(fraction.bytes()).fold(0, push).saturating_mul(1 << binary);
    let exponent = decimal.saturating_add(9 - fraction.len() as i32);
    let scale = 10u128.saturating_pow(exponent.unsigned_abs());
    let magnitude = if exponent < 0 { digits.div_ceil(scale) } else { digits.saturating_mul(scale) };
    let magnitude = i128::try_from(magnitude).unwrap_or(i128::MAX);
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

pub(super) fn of(value: &Value) -> Option<i128> {
    match value.as_str() {
        Some(text) => parse(text.trim()),
        None => value.as_float().map(|number| (number * ONE as f64).round() as i128),
    }
}

pub(super) fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_notation() {
        let read = ["500m", ".5", "+5e-1", "0.5", "500000u"].map(parse);
        assert_eq!(read, [Some(ONE / 2); 5]);
        assert_eq!(parse("1.5Gi"), Some(1_610_612_736 * ONE));
        assert_eq!(parse("1E"), parse("1E18"));
        assert_eq!(parse("-0.1n"), Some(-1));
        assert_eq!(parse("9e999"), Some(i128::MAX));
        assert_eq!(["", "1GB", "1 Gi", "1K", "1e", "é"].map(parse), [None; 6]);
    }
}
