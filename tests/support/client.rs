//! A language client that talks to `kubestage lsp` over its pipes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};

use super::{KUBESTAGE, Project};

/// Only a hang waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Client {
    pub server: Child,
    input: ChildStdin,
    messages: mpsc::Receiver<Value>,
    root: String,
    next_id: u64,
    /// The result of `initialize`.
    pub initialized: Value,
    /// The latest diagnostics by path, for the files that have any.
    pub diagnostics: BTreeMap<String, Vec<Value>>,
    /// Every other message that the server sent by itself.
    pub received: Vec<Value>,
}

impl Client {
    /// A client with no optional capability, and with the cluster off.
    pub fn start(project: &Project) -> Client {
        Client::with(project, project.command(KUBESTAGE), json!({}))
    }

    /// `params` replace those of `initialize`.
    pub fn with(project: &Project, mut command: Command, params: Value) -> Client {
        let mut server = command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, mut output) = (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).try_for_each(|it| sender.send(it)));
        let root = format!("file://{}", project.root.display());
        let mut all =
            json!({"rootUri": root, "capabilities": {}, "initializationOptions": {"cluster": {"enabled": false}}});
        all.as_object_mut().unwrap().extend(params.as_object().unwrap().clone());
        let (diagnostics, received) = Default::default();
        let mut client =
            Client { server, input, messages, root, next_id: 0, initialized: Value::Null, diagnostics, received };
        client.initialized = client.request("initialize", all);
        client.notify("initialized", json!({}));
        client
    }

    /// Not encoded, as some editors send it.
    pub fn uri(&self, path: &str) -> String {
        format!("{}/{path}", self.root)
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        self.send(json!({"id": self.next_id, "method": method, "params": params}));
        let mut response = std::iter::repeat_with(|| self.receive()).flatten().next().unwrap();
        assert_eq!((&response["id"], &response["error"]), (&json!(self.next_id), &Value::Null));
        response["result"].take()
    }

    pub fn open(&mut self, path: &str, text: &str) {
        let document = json!({"uri": self.uri(path), "languageId": "", "version": 0, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    /// Replaces the text between two places, each a line and a column from 0.
    pub fn edit(&mut self, path: &str, start: (u32, u32), end: (u32, u32), text: &str) {
        self.next_id += 1;
        let changes = [json!({"range": range(start, end), "text": text})];
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": {"uri": self.uri(path), "version": self.next_id}, "contentChanges": changes}),
        );
    }

    pub fn code_actions(&mut self, path: &str, line: u32) -> Value {
        let params = json!({"textDocument": {"uri": self.uri(path)}, "range": range((line, 0), (line, 0)), "context": {"diagnostics": []}});
        self.request("textDocument/codeAction", params)
    }

    pub fn wait_until(&mut self, is_done: impl Fn(&Client) -> bool) {
        while !is_done(self) {
            assert_eq!(self.receive(), None);
        }
    }

    /// Waits until the errors and warnings are exactly these, each as `PATH:LINE CODE` with lines from 1.
    pub fn expect(&mut self, expected: &[&str]) {
        self.wait_until(|client| client.faults() == expected);
    }

    fn faults(&self) -> Vec<String> {
        let all = self.diagnostics.iter().flat_map(|(path, diagnostics)| diagnostics.iter().map(move |it| (path, it)));
        let line = |it: &Value| it["range"]["start"]["line"].as_u64().unwrap() + 1;
        let loud = all.filter(|(_, it)| it["severity"].as_u64() < Some(3));
        loud.map(|(path, it)| format!("{path}:{} {}", line(it), it["code"].as_str().unwrap())).collect()
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        message.as_object_mut().unwrap().retain(|key, value| key != "params" || !value.is_null());
        let body = message.to_string();
        self.input.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
    }

    /// Handles one message, and returns it if it is a response.
    fn receive(&mut self) -> Option<Value> {
        let message =
            self.messages.recv_timeout(PATIENCE).unwrap_or_else(|error| panic!("{error}; faults: {:?}", self.faults()));
        match message["method"].as_str() {
            None => return Some(message),
            Some("textDocument/publishDiagnostics") => {
                let uri = message["params"]["uri"].as_str().unwrap();
                let path = uri.strip_prefix(&self.uri("")).unwrap_or(uri).to_owned();
                self.diagnostics.insert(path, message["params"]["diagnostics"].as_array().unwrap().clone());
                self.diagnostics.retain(|_, diagnostics| !diagnostics.is_empty());
            }
            Some(method) => {
                if let Some(id) = message.get("id") {
                    self.send(
                        json!({"id": id, "result": (method == "workspace/configuration").then_some([Value::Null])}),
                    );
                }
                self.received.push(message);
            }
        }
        None
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

pub fn range(start: (u32, u32), end: (u32, u32)) -> Value {
    json!({"start": {"line": start.0, "character": start.1}, "end": {"line": end.0, "character": end.1}})
}

fn read_message(output: &mut BufReader<impl Read>) -> Option<Value> {
    let headers: Vec<String> = output.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; headers.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())?];
    output.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
