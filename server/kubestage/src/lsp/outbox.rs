//! Sends notifications from the worker, in order and without waiting.

use std::marker::PhantomData;
use std::pin::Pin;

use tokio::sync::mpsc;
use tower_lsp_server::Client;
use tower_lsp_server::ls_types::notification::{Notification, ShowMessage};
use tower_lsp_server::ls_types::{MessageType, ShowMessageParams};

use super::spelling::Spellings;

type Delivery = Pin<Box<dyn Future<Output = ()> + Send>>;

#[derive(Clone)]
pub struct Outbox {
    client: Client,
    spellings: Spellings,
    deliveries: mpsc::UnboundedSender<Delivery>,
}

/// `N` with parameters that are JSON already, and so may hold URIs that are not valid.
struct Untyped<N>(PhantomData<N>);

impl<N: Notification> Notification for Untyped<N> {
    type Params = serde_json::Value;
    const METHOD: &'static str = N::METHOD;
}

impl Outbox {
    /// The future has to run for anything to be sent.
    pub fn new(client: Client, spellings: Spellings) -> (Outbox, impl Future<Output = ()>) {
        let (deliveries, mut queue) = mpsc::unbounded_channel::<Delivery>();
        let deliver = async move {
            while let Some(delivery) = queue.recv().await {
                delivery.await;
            }
        };
        (Outbox { client, spellings, deliveries }, deliver)
    }

    pub fn notify<N: Notification + 'static>(&self, params: N::Params) {
        let (client, mut params) = (self.client.clone(), serde_json::json!(params));
        self.spellings.restore(&mut params);
        // Sending fails only once the client is gone.
        let _ = self.deliveries.send(Box::pin(async move { client.send_notification::<Untyped<N>>(params).await }));
    }

    pub fn show(&self, typ: MessageType, message: &str) {
        self.notify::<ShowMessage>(ShowMessageParams { typ, message: format!("kubestage: {message}") });
    }
}
