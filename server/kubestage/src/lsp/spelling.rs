//! Some clients send URIs with raw brackets, blanks or accents, which the protocol crate refuses.
//! They are encoded on the way in, and get the client's spelling back on the way out.

use std::sync::{Arc, Mutex};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::Value;
use tower::{Service, ServiceExt};
use tower_lsp_server::ExitedError;
use tower_lsp_server::jsonrpc::{Request, Response};

const NOT_IN_URIS: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'^')
    .add(b'`')
    .add(b'{')
    .add(b'|')
    .add(b'}');

/// The client's spelling of each URI that had to be encoded.
#[derive(Clone, Default)]
pub struct Spellings(Arc<Mutex<FxHashMap<String, String>>>);

impl Spellings {
    pub fn around(
        self,
        service: impl Service<Request, Response = Option<Response>, Error = ExitedError, Future: Send> + Send + 'static,
    ) -> impl Service<Request, Response = Option<Response>, Error = ExitedError, Future: Send> + Send + 'static {
        let incoming = self.clone();
        let service = service.map_request(move |request: Request| {
            let (method, id, params) = request.into_parts();
            let mut builder = Request::build(method);
            if let Some(id) = id {
                builder = builder.id(id);
            }
            if let Some(mut params) = params {
                rewrite_uris(&mut params, &|uri| incoming.encode(uri));
                builder = builder.params(params);
            }
            builder.finish()
        });
        service.map_response(move |response: Option<Response>| {
            let (id, mut body) = response?.into_parts();
            body.iter_mut().for_each(|result| self.restore(result));
            Some(Response::from_parts(id, body))
        })
    }

    pub fn restore(&self, json: &mut Value) {
        let spellings = self.0.lock().unwrap();
        if !spellings.is_empty() {
            rewrite_uris(json, &|uri| spellings.get(uri).cloned());
        }
    }

    fn encode(&self, uri: &str) -> Option<String> {
        let encoded = Some(utf8_percent_encode(uri, NOT_IN_URIS).to_string()).filter(|encoded| encoded != uri)?;
        self.0.lock().unwrap().insert(encoded.clone(), uri.to_owned());
        Some(encoded)
    }
}

fn rewrite_uris(json: &mut Value, rewrite: &impl Fn(&str) -> Option<String>) {
    for item in json.as_array_mut().into_iter().flatten() {
        rewrite_uris(item, rewrite);
    }
    for (key, value) in json.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(uri) if key == "uri" || key.ends_with("Uri") => {
                *uri = rewrite(uri).unwrap_or_else(|| std::mem::take(uri))
            }
            Value::Object(by_uri) if key == "changes" => {
                *by_uri = std::mem::take(by_uri)
                    .into_iter()
                    .map(|(uri, edits)| (rewrite(&uri).unwrap_or(uri), edits))
                    .collect();
            }
            _ => rewrite_uris(value, rewrite),
        }
    }
}
