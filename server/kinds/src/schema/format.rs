//! The formats of strings: those of CRDs, and the names and numbers of built-in kinds. Each errs towards accepting.

use std::net::{IpAddr, Ipv6Addr};

use jiff::SignedDuration;
use jiff::civil::Date;

use super::pattern::GoRegex;
use super::quantity::split_digits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Int32,
    GoBytes,
    GoTime,
    Base64,
    Date,
    DateTime,
    Duration,
    Email,
    Hostname,
    Ip,
    Ipv4,
    Ipv6,
    Cidr,
    Uri,
    /// A description, and a regular expression.
    Matching(&'static (&'static str, &'static str)),
    DnsLabel,
    DnsLabelFromLetter,
    DnsSubdomain,
    WildcardHost,
    QualifiedName,
    AnyCaseQualifiedName,
    LabelValue,
    DataKey,
    PathSegment,
    RelativePath,
    PortName,
    Percentage,
    Schedule,
}

impl Format {
    /// The server ignores the formats that it does not know, and dashes in their names.
    pub fn of_crd(name: &str) -> Option<Format> {
        Some(match name.replace('-', "").as_str() {
            "byte" => Format::Base64,
            "date" => Format::Date,
            "datetime" => Format::DateTime,
            "duration" => Format::Duration,
            "email" => Format::Email,
            "hostname" => Format::Hostname,
            "ipv4" => Format::Ipv4,
            "ipv6" => Format::Ipv6,
            "cidr" => Format::Cidr,
            "uri" => Format::Uri,
            "uuid" | "uuid3" | "uuid4" | "uuid5" => {
                Format::Matching(&("a UUID", "^[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}$"))
            }
            "mac" => Format::Matching(&("a MAC address", "^([[:xdigit:]]{2}[:.-]?){6,20}$")),
            "bsonobjectid" => Format::Matching(&("24 hexadecimal digits", "^[[:xdigit:]]{24}$")),
            "hexcolor" => Format::Matching(&("a colour such as `#ff8800`", "^#?([[:xdigit:]]{3}){1,2}$")),
            "rgbcolor" => Format::Matching(&("a colour such as `rgb(1,2,3)`", r"^rgb\((\s*\d{1,3}\s*[,)]){3}$")),
            "ssn" => Format::Matching(&("a social security number", r"^\d{3}[- ]?\d{2}[- ]?\d{4}$")),
            "isbn" | "isbn10" | "isbn13" => Format::Matching(&("an ISBN", r"^[\s-]*([\dX][\s-]*){10,13}$")),
            "creditcard" => Format::Matching(&("a card number", r"^\D*(\d\D*){13,19}$")),
            _ => return None,
        })
    }

    pub fn of_go_type(name: &str) -> Option<Format> {
        match name {
            "int32" => Some(Format::Int32),
            "byte" => Some(Format::GoBytes),
            "date-time" => Some(Format::GoTime),
            _ => None,
        }
    }

    /// By its name in `corrections.yaml`, which is also its name in CEL where it has one.
    pub fn of_builtin(name: &str) -> Option<Format> {
        Some(match name {
            "dns1123Label" => Format::DnsLabel,
            "dns1035Label" => Format::DnsLabelFromLetter,
            "dns1123Subdomain" => Format::DnsSubdomain,
            "qualifiedName" => Format::QualifiedName,
            "anyCaseQualifiedName" => Format::AnyCaseQualifiedName,
            "labelValue" => Format::LabelValue,
            "wildcardHost" => Format::WildcardHost,
            "dataKey" => Format::DataKey,
            "pathSegment" => Format::PathSegment,
            "relativePath" => Format::RelativePath,
            "portName" => Format::PortName,
            "percentage" => Format::Percentage,
            "schedule" => Format::Schedule,
            "ip" => Format::Ip,
            "cidr" => Format::Cidr,
            _ => return None,
        })
    }

    /// A value that breaks it cannot even be decoded.
    pub fn is_go_type(self) -> bool {
        matches!(self, Format::Int32 | Format::GoBytes | Format::GoTime)
    }

    pub fn description(self) -> &'static str {
        match self {
            Format::Int32 => "an integer",
            Format::GoBytes | Format::Base64 => "base64, with its padding",
            Format::GoTime | Format::DateTime => "a time such as `2024-02-29T10:00:00Z`",
            Format::Date => "a date such as `2024-02-29`",
            Format::Duration => "a duration such as `1h30m`",
            Format::Email => "an email address",
            Format::Hostname => "a host name",
            Format::Ip => "an IP address",
            Format::Ipv4 => "an IPv4 address",
            Format::Ipv6 => "an IPv6 address",
            Format::Cidr => "an address with a prefix length, such as `10.0.0.0/8`",
            Format::Uri => "an absolute URI or path",
            Format::Matching((description, _)) => description,
            Format::DnsLabel => "at most 63 lower-case letters, digits and `-`, with no `-` at either end",
            Format::DnsLabelFromLetter => {
                "at most 63 lower-case letters, digits and `-`, with a letter first and no `-` last"
            }
            Format::DnsSubdomain => {
                "at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at both ends of each part"
            }
            Format::WildcardHost => "a lower-case DNS name, which may start with `*.`, and not an IP address",
            Format::QualifiedName | Format::AnyCaseQualifiedName => {
                "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at both ends, \
                 after an optional prefix such as `example.com/`"
            }
            Format::LabelValue => "at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at both ends",
            Format::DataKey => "at most 253 letters, digits, `-`, `_` and `.`",
            Format::PathSegment => "a name without `/` or `%`",
            Format::RelativePath => "a relative path without `..`",
            Format::PortName => {
                "a port number without quotes, or a name of at most 15 lower-case letters, digits and single `-` \
                 that has a letter"
            }
            Format::Percentage => "a number without quotes, or a percentage such as `25%`",
            Format::Schedule => "a cron schedule of five fields, or a shorthand such as `@hourly`",
        }
    }

    pub fn accepts(self, text: &str) -> bool {
        match self {
            Format::Int32 => true,
            Format::GoBytes => is_base64(text.bytes().filter(|it| !matches!(it, b'\r' | b'\n'))),
            Format::Base64 => !text.is_empty() && is_base64(text.bytes()),
            Format::GoTime | Format::DateTime => is_date_time(text),
            Format::Date => is_date(text),
            Format::Duration => go_duration(text).is_some() || has_amount_and_unit(text),
            Format::Email => text.rsplit_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty()),
            Format::Hostname => is_hostname(text),
            Format::Ip => sloppy_ip(text).is_some(),
            Format::Ipv4 => sloppy_ip(text).is_some() && text.contains('.'),
            Format::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
            Format::Cidr => text.split_once('/').is_some_and(|(address, bits)| {
                let most = sloppy_ip(address).map(|it| if it.is_ipv4() { 32 } else { 128 });
                !bits.starts_with('+') && bits.parse().is_ok_and(|bits: u8| Some(bits) <= most)
            }),
            Format::Uri => is_request_uri(text),
            Format::Matching((_, source)) => GoRegex::new(source).is_none_or(|it| it.is_match(text)),
            Format::DnsLabel => text.len() <= 63 && is_dns_part(text),
            Format::DnsLabelFromLetter => Format::DnsLabel.accepts(text) && text.starts_with(char::is_alphabetic),
            Format::DnsSubdomain => text.len() <= 253 && text.split('.').all(is_dns_part),
            Format::WildcardHost => {
                Format::DnsSubdomain.accepts(text.strip_prefix("*.").unwrap_or(text)) && sloppy_ip(text).is_none()
            }
            Format::QualifiedName => match text.split_once('/') {
                Some((prefix, name)) => Format::DnsSubdomain.accepts(prefix) && is_label_name(name),
                None => is_label_name(text),
            },
            Format::AnyCaseQualifiedName => {
                Format::QualifiedName.accepts(text) || Format::QualifiedName.accepts(&text.to_lowercase())
            }
            Format::LabelValue => text.is_empty() || is_label_name(text),
            Format::DataKey => {
                (1..=253).contains(&text.len())
                    && text.bytes().all(is_label_byte)
                    && text != "."
                    && !text.starts_with("..")
            }
            Format::PathSegment => !text.contains(['/', '%']) && text != "." && text != "..",
            Format::RelativePath => !text.starts_with('/') && text.split('/').all(|part| part != ".."),
            Format::PortName => {
                text.len() <= 15 && is_dns_part(text) && !text.contains("--") && text.contains(char::is_alphabetic)
            }
            Format::Percentage => matches!(split_digits(text), (digits, "%") if !digits.is_empty()),
            Format::Schedule => is_schedule(text),
        }
    }
}

fn is_dns_part(text: &str) -> bool {
    has_plain_ends(text) && text.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn is_label_name(text: &str) -> bool {
    text.len() <= 63 && has_plain_ends(text) && text.bytes().all(is_label_byte)
}

fn is_label_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn has_plain_ends(text: &str) -> bool {
    [text.as_bytes().first(), text.as_bytes().last()].iter().all(|end| end.is_some_and(u8::is_ascii_alphanumeric))
}

fn is_hostname(text: &str) -> bool {
    let is_allowed = |it: char| !it.is_ascii() || it.is_ascii_alphanumeric() || "-$+<=>^`|~".contains(it);
    let is_part = |it: &str| (1..=63).contains(&it.len()) && !it.starts_with('-') && it.chars().all(is_allowed);
    text.len() <= 255 && text.split('.').all(is_part)
}

fn is_base64(bytes: impl Iterator<Item = u8>) -> bool {
    let (mut length, mut padding) = (0, 0);
    for byte in bytes {
        match byte {
            b'=' => padding += 1,
            _ if padding == 0 && (byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/') => {}
            _ => return false,
        }
        length += 1;
    }
    length % 4 == 0 && padding <= 2
}

fn is_date(text: &str) -> bool {
    text.len() == "2024-02-29".len() && text.parse::<Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    const TIME: &str = r"^([01]?\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?([zZ]|[+-]\d\d:\d\d)$";
    let is_time = |time| GoRegex::new(TIME).is_none_or(|it| it.is_match(time));
    text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
}

/// As Go's `time.ParseDuration` reads it.
pub(super) fn go_duration(text: &str) -> Option<SignedDuration> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(SignedDuration::ZERO);
    }
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let mut nanos = 0i64;
    loop {
        let (number, tail) = rest.split_at(rest.find(|it| !is_numeric(it))?);
        let unit;
        (unit, rest) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let unit: i64 = match unit {
            "ns" => 1,
            "us" | "µs" | "μs" => 1_000,
            "ms" => 1_000_000,
            "s" => 1_000_000_000,
            "m" => 60_000_000_000,
            "h" => 3_600_000_000_000,
            _ => return None,
        };
        nanos = nanos.checked_add(match number.parse::<i64>() {
            Ok(whole) => whole.checked_mul(unit)?,
            Err(_) => (number.parse::<f64>().ok()? * unit as f64).round() as i64,
        })?;
        if rest.is_empty() {
            return Some(SignedDuration::from_nanos(if text.starts_with('-') { -nanos } else { nanos }));
        }
    }
}

/// The server also takes any text that holds something like `3 days`.
fn has_amount_and_unit(text: &str) -> bool {
    const AMOUNT: &str = r"(?i)\d\s*((ns|us|µs|ms|s|m|h|hr|d|w|wk)(\b|\d)|nano|micro|milli|sec|min|hour|day|week)";
    GoRegex::new(AMOUNT).is_none_or(|it| it.is_match(text))
}

/// Kubernetes allows leading zeros in IPv4 addresses.
fn sloppy_ip(text: &str) -> Option<IpAddr> {
    text.parse().ok().or_else(|| {
        let octets = text.split('.').map(|it| it.parse().ok().filter(|_| !it.starts_with('+')));
        <[u8; 4]>::try_from(octets.collect::<Option<Vec<u8>>>()?).ok().map(IpAddr::from)
    })
}

/// The scheme of a URL, and what follows its colon.
pub(super) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_allowed = |it: u8| it.is_ascii_alphanumeric() || matches!(it, b'+' | b'-' | b'.');
    text.split_once(':')
        .filter(|(it, _)| it.starts_with(|it: char| it.is_ascii_alphabetic()) && it.bytes().all(is_allowed))
}

fn is_request_uri(text: &str) -> bool {
    let authority = split_scheme(text).and_then(|(_, rest)| rest.strip_prefix("//")?.split(['/', '?']).next());
    (text == "*" || text.starts_with('/') || split_scheme(text).is_some())
        && !text.contains(|it: char| it.is_ascii_control())
        && !authority.is_some_and(|it| it.contains(' '))
}

fn is_schedule(text: &str) -> bool {
    const MONTHS: &[&str] = &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    const DAYS: &[&str] = &["sun", "mon", "tue", "wed", "thu", "fri", "sat"];
    const FIELDS: [(usize, usize, &[&str]); 5] =
        [(0, 59, &[]), (0, 23, &[]), (1, 31, &[]), (1, 12, MONTHS), (0, 6, DAYS)];
    if let Some(shorthand) = text.strip_prefix('@') {
        let is_named =
            matches!(shorthand, "yearly" | "annually" | "monthly" | "weekly" | "daily" | "midnight" | "hourly");
        return is_named || shorthand.strip_prefix("every ").and_then(go_duration).is_some();
    }
    // Releases differ on whether a time zone may come first.
    let fields = || text.split_whitespace().skip_while(|it| it.starts_with("TZ=") || it.starts_with("CRON_TZ="));
    let is_field = |(field, (least, most, names)): (&str, (usize, usize, &[&str]))| {
        let number = |it: &str| {
            let named = names.iter().position(|name| name.eq_ignore_ascii_case(it)).map(|position| position + least);
            named.or_else(|| it.parse().ok()).filter(|number| (least..=most).contains(number))
        };
        field.split(',').filter(|it| !it.is_empty()).all(|part| {
            let (range, step) = part.split_once('/').unwrap_or((part, "1"));
            let (low, high) = range.split_once('-').unwrap_or((range, range));
            step.parse().is_ok_and(|step: usize| step > 0)
                && (matches!(low, "*" | "?") || number(low).is_some_and(|low| Some(low) <= number(high)))
        })
    };
    fields().count() == FIELDS.len() && fields().zip(FIELDS).all(is_field) || text.contains("TZ=") && text.contains('@')
}
