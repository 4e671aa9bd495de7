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

/// The field that `name` probably stands for. Looser than [`likely_typo_of`], since `name` is surely wrong.
pub fn likely_field<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONG_NAME: usize = 8;
    let allowed = if name.len() >= LONG_NAME { 2 } else { usize::from(name.len() > 2) };
    let plain = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    let name = plain(name);
    let candidates = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) <= 2 * allowed);
    let ranked = candidates.map(|candidate| (strsim::osa_distance(&name, &plain(candidate)), candidate));
    ranked.filter(|(distance, _)| *distance <= allowed).min().map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_field_that_was_meant() {
        let fields = ["labels", "imagePullPolicy", "ip"];
        let meant = ["lables", "image_pull_policy", "ImagePulPolcy", "id", "tags"].map(|it| likely_field(it, fields));
        assert_eq!(meant, [Some("labels"), Some("imagePullPolicy"), Some("imagePullPolicy"), None, None]);
    }

    #[test]
    fn tells_slips_from_sibling_kinds() {
        assert_eq!(likely_typo_of("Deplyoment", ["DaemonSet", "Deployment"]), Some("Deployment"));
        assert_eq!(likely_typo_of("clusterissuer", ["ClusterIssuer", "Issuer"]), Some("ClusterIssuer"));
        assert_eq!(likely_typo_of("TLSRoute", ["TCPRoute"]), None);
        assert_eq!(likely_typo_of("IPv6Pool", ["IPv4Pool"]), None);
        assert_eq!(likely_typo_of("IngressRouteUDP", ["IngressRouteTCP"]), None);
    }
}
