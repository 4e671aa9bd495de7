//! Why a cluster cannot be read. The errors of libraries quote credentials and replies, so their text stays out.

use std::error::Error;
use std::time::Duration;
use std::{fmt, io, iter};

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// With what the operating system or TLS said.
    Unreachable(String),
    Silent(Duration),
    Refused(u16),
    NotReady,
    Unreadable,
    /// The plugin's name, and what it did.
    Plugin(String, String),
    PluginHangs(String),
    Credentials,
    Proxy,
}

impl From<kube::Error> for Fault {
    fn from(error: kube::Error) -> Fault {
        let causes = || iter::successors(Some(&error as &(dyn Error + 'static)), |it| (*it).source());
        match &error {
            _ if causes().any(|it| it.is::<kube::client::AuthError>()) => Fault::Credentials,
            kube::Error::RustlsTls(_) => Fault::Credentials,
            kube::Error::ProxyProtocolUnsupported { .. } => Fault::Proxy,
            _ => {
                let system = causes().filter_map(|it| it.downcast_ref::<io::Error>()).last();
                Fault::Unreachable(system.map_or("the connection was closed".into(), io::Error::to_string))
            }
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Fault::Unreachable(cause) => write!(f, "its server cannot be reached: {cause}"),
            Fault::Silent(time) => write!(f, "it did not answer within {} seconds", time.as_secs()),
            Fault::Refused(401) => write!(f, "its server refused the credentials (401). Log in again"),
            Fault::Refused(403) => write!(f, "this user may not read the list of APIs (403)"),
            Fault::Refused(code) => write!(f, "its server answered with status {code}"),
            Fault::NotReady => write!(f, "its server is not ready"),
            Fault::Unreadable => write!(f, "the answer is not that of a Kubernetes API server"),
            Fault::Plugin(name, deed) => {
                write!(f, "the credential plugin `{name}` {deed}. `kubectl version` shows more")
            }
            Fault::PluginHangs(name) => write!(f, "the credential plugin `{name}` did not finish. Log in with kubectl"),
            Fault::Credentials => write!(f, "its certificates or credentials cannot be loaded"),
            Fault::Proxy => write!(f, "its proxy is not http, https or socks5"),
        }
    }
}
