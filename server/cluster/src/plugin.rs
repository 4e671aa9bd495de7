//! Runs a credential plugin. kube would run it three times for each client, and could not stop one that hangs.

use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use kube::config::{AuthInfo, ExecConfig};
use serde_json::{Value, json};

use crate::Fault;

const DEADLINE: Duration = Duration::from_secs(30);
/// Between looks at a plugin that has closed its output.
const EXIT_PAUSE: Duration = Duration::from_millis(5);
const OUTPUT_BYTES: u64 = 1 << 20;

/// Ends the plugin when nobody waits for it any longer.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The plugin that the user's credentials come from. As in kubectl, any other credential comes first.
pub fn of(user: &AuthInfo) -> Option<&ExecConfig> {
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let has_other = has_certificate || user.token.is_some() || user.token_file.is_some() || user.password.is_some();
    user.exec.as_ref().filter(|_| !has_other)
}

pub fn name(plugin: &ExecConfig) -> String {
    Path::new(plugin.command.as_deref().unwrap_or_default()).file_name().unwrap_or_default().display().to_string()
}

/// `user` with what the plugin gives in the place of the plugin.
pub async fn log_in(mut user: AuthInfo) -> Result<AuthInfo, Fault> {
    if let Some(plugin) = of(&user) {
        let outcome =
            tokio::time::timeout(DEADLINE, run(plugin)).await.map_err(|_| Fault::PluginHangs(name(plugin)))?;
        let credential = outcome.map_err(|deed| Fault::Plugin(name(plugin), deed))?;
        let field = |key: &str| credential["status"][key].as_str().filter(|it| !it.is_empty());
        if field("token").or(field("clientKeyData")).is_none() {
            return Err(Fault::Plugin(name(plugin), "printed no credential".into()));
        }
        user.token = field("token").map(Into::into);
        user.client_certificate_data = field("clientCertificateData").map(|pem| BASE64_STANDARD.encode(pem));
        user.client_key_data = field("clientKeyData").map(|pem| BASE64_STANDARD.encode(pem).into());
    }
    user.exec = None;
    Ok(user)
}

/// It gets no input, since ours may be an editor's messages.
async fn run(plugin: &ExecConfig) -> Result<Value, String> {
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": false}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let mut command = Command::new(plugin.command.as_deref().unwrap_or_default());
    command.args(plugin.args.iter().flatten()).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    command.envs(plugin.env.iter().flatten().filter_map(|it| Some((it.get("name")?, it.get("value")?))));
    let child = command.env("KUBERNETES_EXEC_INFO", request.to_string()).spawn();
    let mut running = Running(child.map_err(|error| format!("cannot be started: {error}"))?);
    let stdout = running.0.stdout.take();
    let output = tokio::task::spawn_blocking(move || {
        let mut output = Vec::new();
        stdout?.take(OUTPUT_BYTES).read_to_end(&mut output).ok()?;
        serde_json::from_slice(&output).ok()
    });
    let credential = output.await.ok().flatten();
    loop {
        match running.0.try_wait().map_err(|error| error.to_string())? {
            Some(status) if status.success() => return Ok(credential.unwrap_or_default()),
            Some(status) => return Err(format!("failed with {status}")),
            None => tokio::time::sleep(EXIT_PAUSE).await,
        }
    }
}
