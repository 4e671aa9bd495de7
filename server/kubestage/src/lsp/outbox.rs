//! Sends notifications and requests from the worker, in order and without waiting.

use std::marker::PhantomData;
use std::pin::Pin;

use tokio::sync::{mpsc, oneshot};
use tower_lsp_server::Client;
use tower_lsp_server::ls_types::notification::{Notification, ShowMessage};
use tower_lsp_server::ls_types::request::Request;
use tower_lsp_server::ls_types::{
    Location, MessageActionItem, MessageType, ProgressToken, ShowDocumentParams, ShowMessageParams,
};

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

    /// Asks the client to fetch something again.
    pub fn refresh<R: Request<Params = (), Result = ()> + 'static>(&self) {
        let client = self.client.clone();
        self.converse(async move { client.send_request::<R>(()).await.ok() });
    }

    /// Shows that work is going on, until the result is dropped.
    pub fn progress(&self, title: &'static str) -> oneshot::Sender<()> {
        let (client, (guard, dropped)) = (self.client.clone(), oneshot::channel());
        self.converse(async move {
            let token = ProgressToken::String(format!("kubestage/{}", client.next_request_id()));
            client.create_work_done_progress(token.clone()).await.ok()?;
            let progress = client.progress(token, title).begin().await;
            let _ = dropped.await;
            progress.finish().await;
            Some(())
        });
        guard
    }

    /// Opens the only place, or the one that the user chooses by its title.
    pub fn open_one_of(&self, question: &str, places: Vec<(String, Location)>) {
        let (client, question) = (self.client.clone(), format!("kubestage: {question}:"));
        self.converse(async move {
            let (_, Location { uri, range }) = if let [only] = &places[..] {
                only.clone()
            } else {
                let choices = places
                    .iter()
                    .map(|(title, _)| MessageActionItem { title: title.clone(), properties: Default::default() });
                let choices = Some(choices.collect());
                let chosen = client.show_message_request(MessageType::INFO, question, choices).await.ok()??;
                places.into_iter().find(|(title, _)| *title == chosen.title)?
            };
            let params = ShowDocumentParams { uri, selection: Some(range), take_focus: Some(true), external: None };
            client.show_document(params).await.ok().map(drop)
        });
    }

    /// A client may never answer, so what waits for it holds up no other message.
    fn converse(&self, conversation: impl Future<Output = Option<()>> + Send + 'static) {
        let _ = self.deliveries.send(Box::pin(async move { drop(tokio::spawn(conversation)) }));
    }
}
