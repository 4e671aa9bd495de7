//! What a unit takes from the network.

use std::borrow::Cow;
use std::fmt;

use kubestage_syntax::Cached;

/// Its URLs may hold credentials, which it leaves out when it is displayed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Download {
    Chart {
        repository: String,
        name: String,
        /// As written, so perhaps a range. `None` for the latest.
        version: Option<String>,
    },
    Manifests {
        url: String,
    },
    /// A chart whose repository or version could not be worked out.
    Unlocated {
        name: String,
    },
}

impl Download {
    /// Where it is kept. Logins differ between users, and the content does not.
    pub fn cached(&self) -> Option<Cached> {
        let key = match self {
            Download::Chart { repository, name, version } => {
                format!("{}\n{name}\n{}", without_login(repository), version.as_deref().unwrap_or_default())
            }
            Download::Manifests { url } => without_login(url).into(),
            Download::Unlocated { .. } => return None,
        };
        Some(Cached::download(&key))
    }

    /// `url` without its login and its query, either of which may be a credential.
    pub fn public_url(url: &str) -> String {
        without_login(url).split(['?', '#']).next().unwrap_or_default().into()
    }
}

/// A password may hold a `/` that nobody escaped, so after a `:` the login reaches to the last `@` before the query.
fn without_login(url: &str) -> Cow<'_, str> {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let authority = rest.split('/').next().unwrap_or_default();
    let is_cut_short = authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    let reach =
        if is_cut_short && !authority.contains('@') { rest.split('?').next().unwrap_or(rest) } else { authority };
    reach.rfind('@').map_or(url.into(), |at| format!("{scheme}://{}", &rest[at + 1..]).into())
}

impl fmt::Display for Download {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Download::Chart { repository, name, version } => {
                write!(f, "{name} {} from {}", version.as_deref().unwrap_or("(latest)"), Self::public_url(repository))
            }
            Download::Manifests { url } => f.write_str(&Self::public_url(url)),
            Download::Unlocated { name } => f.write_str(&Self::public_url(name)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_public_url_has_no_credentials() {
        for (url, public) in [
            ("https://me:secret@host/a.yaml?token=secret#x", "https://host/a.yaml"),
            ("https://secret@host:8443/a", "https://host:8443/a"),
            ("https://me:se/cr@et@host/a", "https://host/a"),
            ("https://host/gh/repo@v1/a.yaml", "https://host/gh/repo@v1/a.yaml"),
            ("https://me:secret@host/repo@v1", "https://host/repo@v1"),
        ] {
            assert_eq!(Download::public_url(url), public);
        }
    }
}
