//! A web server on loopback, and an API server made of it.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::{TOKEN, write_kubeconfig};
use crate::support::Project;

pub type Reply = (u16, Vec<u8>);

/// Returns the server's URL. `answer` is given a request's path, and its headers in lower case.
pub fn serve(answer: impl Fn(&str, &str) -> Reply + Send + Sync + 'static) -> String {
    let (listener, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(answer));
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || {
                let head: Vec<_> =
                    BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
                let path = head.first()?.strip_prefix("GET ")?.split(' ').next()?;
                let (status, body) = answer(path, &head.join("\n").to_lowercase());
                write!(stream, "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len())
                    .ok()?;
                stream.write_all(&body).ok()
            });
        }
    });
    url
}

#[derive(Default)]
pub struct State {
    pub has_widgets: bool,
    /// The status of each path that starts like this.
    pub refusals: Vec<(&'static str, u16)>,
    /// It has no aggregated discovery.
    pub is_old: bool,
    /// Each watch ends at once, for its version is too old.
    pub expires_watches: bool,
    pub requests: Vec<String>,
}

pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    /// A cluster of 1.30, to which the project's kubeconfig leads. Its aggregated API `broken.example.com` is down.
    pub fn start(project: &Project, state: State) -> Mock {
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        let url = serve(move |path, headers| {
            let had_widgets = shared.lock().unwrap().has_widgets;
            let reply = shared.lock().unwrap().answer(path, headers);
            let is_quiet = |state: &State| state.has_widgets == had_widgets && !state.expires_watches;
            while path.contains("watch=") && Arc::strong_count(&shared) > 1 && is_quiet(&shared.lock().unwrap()) {
                thread::sleep(Duration::from_millis(20));
            }
            reply
        });
        write_kubeconfig(project, &url, json!({"token": TOKEN}));
        Mock { url, state }
    }

    pub fn with_widgets(project: &Project) -> Mock {
        Mock::start(project, State { has_widgets: true, ..State::default() })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn answer(&mut self, path: &str, headers: &str) -> Reply {
        self.requests.push(path.into());
        let refusal = self.refusals.iter().find(|(start, _)| path.starts_with(start)).map(|(_, status)| *status);
        if let Some(status) = refusal.or((!headers.contains(&format!("bearer {TOKEN}"))).then_some(401)) {
            return (status, format!("no, {TOKEN}").into());
        }
        self.document(path).map_or((503, Vec::new()), |json| (200, json.to_string().into()))
    }

    fn document(&self, path: &str) -> Option<Value> {
        let groups = ["unused.example.com", "broken.example.com", "example.com"];
        let groups = groups[..2 + usize::from(self.has_widgets)].iter();
        let gvk = json!({"group": "example.com", "version": "v1", "kind": "Widget"});
        Some(match path.split('?').next()? {
            "/readyz" => json!("ok"),
            "/version" => json!({"gitVersion": "v1.30.2-eks-1"}),
            "/apis" if self.is_old => {
                let group =
                    |name| json!({"name": name, "versions": [{"version": "v1", "groupVersion": format!("{name}/v1")}]});
                json!({"groups": groups.map(group).collect::<Vec<_>>()})
            }
            "/apis" => {
                let version = |name: &str| match name {
                    "broken.example.com" => json!({"version": "v1", "freshness": "Stale"}),
                    _ => {
                        json!({"version": "v1", "resources": [{"resource": "widgets", "responseKind": gvk, "scope": "Namespaced"}]})
                    }
                };
                json!({"items": groups.map(|name| json!({"metadata": {"name": name}, "versions": [version(name)]})).collect::<Vec<_>>()})
            }
            "/apis/example.com/v1" | "/apis/unused.example.com/v1" => {
                json!({"resources": [{"name": "widgets", "kind": "Widget", "namespaced": true}, {"name": "widgets/scale", "kind": "Scale"}]})
            }
            "/openapi/v3" => {
                let entry = |name| {
                    (
                        format!("apis/{name}/v1"),
                        json!({"serverRelativeURL": format!("/openapi/v3/apis/{name}/v1?hash=1")}),
                    )
                };
                json!({"paths": Value::from_iter(groups.map(entry))})
            }
            "/openapi/v3/apis/example.com/v1" => json!({"components": {"schemas": {"com.example.v1.Widget": {
                "type": "object",
                "x-kubernetes-group-version-kind": [gvk],
                "properties": {
                    "metadata": {"allOf": [{"$ref": "#/components/schemas/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"}]},
                    "spec": {"type": "object", "properties": {"size": {"type": "integer"}}},
                },
            }}}}),
            _ if path.contains("watch=") && self.expires_watches => json!({"type": "ERROR", "object": {"code": 410}}),
            _ if path.contains("watch=") => json!({"type": "ADDED"}),
            _ if path.contains("customresourcedefinitions") => json!({"metadata": {"resourceVersion": "1"}}),
            _ => return None,
        })
    }
}
