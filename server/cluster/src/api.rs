//! Requests to one API server.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use http::header::{ACCEPT, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::{BodyExt, Limited};
use kube::client::Body;
use serde::de::DeserializeOwned;

use crate::{Fault, Kubeconfig, plugin};

pub const REQUEST_DEADLINE: Duration = Duration::from_secs(10);
const RESPONSE_BYTES: usize = 64 << 20;
pub const REQUESTS_AT_ONCE: usize = 8;
pub const JSON: &str = "application/json";

pub struct Api {
    client: kube::Client,
    /// The answers that are asked for again and again, by their path.
    tagged: RefCell<HashMap<String, Tagged>>,
}

type Tagged = (HeaderValue, Rc<[u8]>);

impl Api {
    pub async fn connect(kubeconfig: &Kubeconfig) -> Result<Api, Fault> {
        let mut config = kubeconfig.config.clone();
        config.auth_info = plugin::log_in(config.auth_info).await?;
        // Retrying a broken aggregated API would hold up every other group.
        config.default_retry = false;
        // This reads files, and for an `auth-provider` runs a program.
        let client = tokio::task::spawn_blocking(|| kube::Client::try_from(config).map_err(Fault::from));
        let client = within(REQUEST_DEADLINE, async { client.await.map_err(|_| Fault::Credentials)? }).await?;
        Ok(Api { client, tagged: RefCell::default() })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, Fault> {
        let known = self.tagged.borrow().get(path).cloned();
        let bytes = within(REQUEST_DEADLINE, async {
            let response = self.send(path, accept, known.as_ref().map(|(tag, _)| tag)).await?;
            if let Some((_, bytes)) = known.filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
                return Ok(bytes);
            }
            // A path with a query names one version of a large document.
            let tag = response.headers().get(ETAG).filter(|_| !path.contains('?')).cloned();
            let body = Limited::new(response.into_body(), RESPONSE_BYTES).collect().await;
            let bytes = Rc::from(&*body.map_err(|_| Fault::Unreadable)?.to_bytes());
            self.tagged.borrow_mut().extend(tag.map(|tag| (path.to_owned(), (tag, Rc::clone(&bytes)))));
            Ok(bytes)
        });
        serde_json::from_slice(&bytes.await?).map_err(|_| Fault::Unreadable)
    }

    /// The body of an answer, before it has arrived. There is no deadline.
    pub async fn open(&self, path: &str, accept: &str) -> Result<Body, Fault> {
        Ok(self.send(path, accept, None).await?.into_body())
    }

    async fn send(&self, path: &str, accept: &str, tag: Option<&HeaderValue>) -> Result<Response<Body>, Fault> {
        let mut request =
            Request::get(path).header(ACCEPT, accept).body(Body::empty()).map_err(|_| Fault::Unreadable)?;
        request.headers_mut().extend(tag.map(|tag| (IF_NONE_MATCH, tag.clone())));
        let response = self.client.send(request).await?;
        match response.status() {
            StatusCode::OK | StatusCode::NOT_MODIFIED => Ok(response),
            status => Err(Fault::Refused(status.as_u16())),
        }
    }
}

pub async fn within<T>(time: Duration, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    tokio::time::timeout(time, work).await.unwrap_or(Err(Fault::Silent(time)))
}
