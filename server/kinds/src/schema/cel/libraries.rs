//! Kubernetes' libraries: quantities, addresses, URLs, versions, named formats and sets.

use std::net::IpAddr;

use super::value::{Cel, Outcome, Stop, all, any, known};
use crate::schema::format::{Format, split_scheme};
use crate::schema::quantity;

/// A function with a dotted name, such as `sets.contains`.
pub fn call_in<'a>(library: &str, name: &str, operands: &[Cel<'a>]) -> Outcome<'a> {
    let covers = |whole: &Cel, part: &Cel| all(part.items()?.iter().map(|it| whole.contains(&it.clone()?)));
    Ok(match (library, name, operands) {
        ("sets", "contains", [whole, part]) => Cel::Bool(covers(whole, part)?),
        ("sets", "equivalent", [ours, theirs]) => Cel::Bool(all([covers(ours, theirs), covers(theirs, ours)])?),
        ("sets", "intersects", [ours, theirs]) => {
            Cel::Bool(any(ours.items()?.iter().map(|it| theirs.contains(&it.clone()?)))?)
        }
        ("optional", "of", [value]) => Cel::optional(Some(value.clone())),
        ("optional", "none", []) => Cel::Optional(None),
        ("format", "named", [Cel::Str(name)]) => Cel::optional(Some(named_format(name)?)),
        ("format", _, []) => named_format(name)?,
        ("ip", "isCanonical", [Cel::Str(text)]) => Cel::Bool(known(address(text))?.to_string() == *text),
        _ => return Err(Stop::Unknown),
    })
}

fn named_format<'a>(name: &str) -> Outcome<'a> {
    known(Format::of_builtin(name).or_else(|| Format::of_crd(name)).map(Cel::Format))
}

pub fn call<'a>(name: &str, operands: &[Cel<'a>]) -> Outcome<'a> {
    use Cel::{Bool, Cidr, Int, Ip, Quantity, Semver, Str};
    Ok(match (name, operands) {
        ("isQuantity" | "isIP" | "isCIDR" | "isURL" | "isSemver", [Str(text)]) => {
            Bool(read(&name["is".len()..].to_ascii_lowercase(), text)?.is_some())
        }
        ("quantity" | "ip" | "cidr" | "url" | "semver", [Str(text)]) => {
            read(name, text)?.ok_or_else(|| Stop::Error(format!("`{name}()` cannot read its argument").into()))?
        }
        ("isLessThan", [ours, theirs]) => Bool(ours.compare(theirs)?.is_lt()),
        ("isGreaterThan", [ours, theirs]) => Bool(ours.compare(theirs)?.is_gt()),
        ("compareTo", [ours, theirs]) => Int(ours.compare(theirs)? as i64),
        ("sign", [Quantity(amount)]) => Int(amount.signum() as i64),
        ("asApproximateFloat", [Quantity(amount)]) => Cel::Double(*amount as f64 / quantity::ONE as f64),
        // Whether `1000m` is an integer depends on how it is written.
        ("isInteger", [Quantity(amount)]) if amount % quantity::ONE != 0 => Bool(false),
        ("asInteger", [Quantity(amount)]) if amount % quantity::ONE == 0 => {
            Int(known((amount / quantity::ONE).try_into().ok())?)
        }
        ("add" | "sub", [Quantity(amount), other]) => {
            let other = match other {
                Quantity(other) => *other,
                Int(other) => i128::from(*other) * quantity::ONE,
                _ => return Err(Stop::Unknown),
            };
            Quantity(known(if name == "add" { amount.checked_add(other) } else { amount.checked_sub(other) })?)
        }
        ("major", [Semver(version)]) => Int(version.major as i64),
        ("minor", [Semver(version)]) => Int(version.minor as i64),
        ("patch", [Semver(version)]) => Int(version.patch as i64),
        ("family", [Ip(address)]) => Int(if address.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", [Ip(address)]) => Bool(address.is_unspecified()),
        ("isLoopback", [Ip(address)]) => Bool(address.is_loopback()),
        ("ip", [Cidr(address, _)]) => Ip(*address),
        ("prefixLength", [Cidr(_, bits)]) => Int((*bits).into()),
        ("masked", [Cidr(address, bits)]) => Cidr(masked(*address, *bits), *bits),
        ("containsIP" | "containsCIDR", [network, Str(text)]) => {
            let inner = known(read(&name["contains".len()..].to_ascii_lowercase(), text)?)?;
            return call(name, &[network.clone(), inner]);
        }
        ("containsIP", [Cidr(network, bits), Ip(address)]) => Bool(masked(*network, *bits) == masked(*address, *bits)),
        ("containsCIDR", [Cidr(network, bits), Cidr(address, inner_bits)]) => {
            Bool(bits <= inner_bits && masked(*network, *bits) == masked(*address, *bits))
        }
        ("validate", [Cel::Format(format), Str(text)]) => {
            Cel::optional((!format.accepts(text)).then(|| Cel::list([Cel::text(format.description())])))
        }
        (_, [Cel::Url(url)]) => Cel::text(part_of_url(url, name)?),
        _ => return Err(Stop::Unknown),
    })
}

/// `None` where the server surely cannot read `text` as that type.
fn read<'a>(type_name: &str, text: &str) -> Result<Option<Cel<'a>>, Stop> {
    Ok(match type_name {
        "quantity" => quantity::parse(text).map(Cel::Quantity),
        "ip" => address(text).map(Cel::Ip),
        "cidr" => text.split_once('/').and_then(|(network, digits)| {
            let (network, bits) = (address(network)?, digits.parse::<u32>().ok()?);
            let fits = bits <= if network.is_ipv4() { 32 } else { 128 };
            (fits && bits.to_string() == digits).then_some(Cel::Cidr(network, bits))
        }),
        "semver" => text.parse().ok().map(|version: semver::Version| Cel::Semver(version.into())),
        _ if !Format::Uri.accepts(text) => None,
        // Go has many rules on odd URLs, so only plain ones are judged.
        _ => {
            let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"-._~:/?&=+".contains(&it);
            let port = part_of_url(text, "getPort")?;
            Some(known(
                (text.bytes().all(is_plain) && port.bytes().all(|it| it.is_ascii_digit()))
                    .then(|| Cel::Url(text.into())),
            )?)
        }
    })
}

fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|it: &IpAddr| it.to_canonical() == *it)
}

fn masked(address: IpAddr, bits: u32) -> IpAddr {
    match address {
        IpAddr::V4(it) => IpAddr::V4((it.to_bits() & !u32::MAX.checked_shr(bits).unwrap_or(0)).into()),
        IpAddr::V6(it) => IpAddr::V6((it.to_bits() & !u128::MAX.checked_shr(bits).unwrap_or(0)).into()),
    }
}

fn part_of_url(url: &str, getter: &str) -> Result<String, Stop> {
    let (scheme, rest) = known(split_scheme(url))?;
    let rest = known(rest.strip_prefix("//").and_then(|it| it.split('?').next()))?;
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (hostname, port) = host.split_once(':').unwrap_or((host, ""));
    Ok(match getter {
        "getScheme" => scheme.to_ascii_lowercase(),
        "getHost" => host.into(),
        "getHostname" => hostname.into(),
        "getPort" => port.into(),
        "getEscapedPath" => path.into(),
        _ => return Err(Stop::Unknown),
    })
}
