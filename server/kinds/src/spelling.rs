/// The candidate that `name` is a slip of the keys for. Strict, since real kinds are often alike (TCPRoute, TLSRoute).
pub fn likely_typo_of<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONG_NAME: usize = 12;
    let allowed = if name.len() >= LONG_NAME { 2 } else { 1 };
    let lower_case = name.to_lowercase();
    let digits = |text: &str| text.chars().filter(char::is_ascii_digit).collect::<String>();
    let capitals = |text: &str| text.chars().filter(char::is_ascii_uppercase).collect::<String>();
    candidates
        .into_iter()
        .filter(|candidate| *candidate != name && candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&lower_case, &candidate.to_lowercase()), candidate))
        .filter(|(distance, candidate)| match distance {
            0 => true,
            1 => digits(candidate) == digits(name),
            _ => *distance <= allowed && digits(candidate) == digits(name) && capitals(candidate) == capitals(name),
        })
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::likely_typo_of;

    #[test]
    fn tells_slips_from_sibling_kinds() {
        assert_eq!(likely_typo_of("Deplyoment", ["DaemonSet", "Deployment"]), Some("Deployment"));
        assert_eq!(likely_typo_of("clusterissuer", ["ClusterIssuer", "Issuer"]), Some("ClusterIssuer"));
        assert_eq!(likely_typo_of("TLSRoute", ["TCPRoute"]), None);
        assert_eq!(likely_typo_of("IPv6Pool", ["IPv4Pool"]), None);
        assert_eq!(likely_typo_of("IngressRouteUDP", ["IngressRouteTCP"]), None);
    }
}
