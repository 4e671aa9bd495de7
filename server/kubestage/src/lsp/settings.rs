//! The client's settings, given as `initializationOptions` or as configuration.

use anyhow::{Result, anyhow};
use kubestage_analysis::Options;
use serde::Deserialize;
use serde_json::Value;

pub const SECTION: &str = "kubestage";

/// Keys that we do not know are the editor's own, such as the path of the server.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    kubernetes_version: Option<String>,
    cluster: Option<ClusterSettings>,
}

/// Settings can come from a workspace, so none of them names a kubeconfig.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ClusterSettings {
    enabled: Option<bool>,
    context: Option<String>,
}

impl Settings {
    /// Lays `update`, with or without its section around it, over the settings so far.
    pub fn merge(so_far: &mut Value, update: &Value) -> Result<Settings> {
        let mut merged = so_far.clone();
        lay_over(&mut merged, update.get(SECTION).unwrap_or(update));
        let settings = if merged.is_null() { Settings::default() } else { Settings::deserialize(&merged)? };
        settings.options(&Options::default())?;
        *so_far = merged;
        Ok(settings)
    }

    pub fn options(&self, defaults: &Options) -> Result<Options> {
        let version = self.kubernetes_version.as_deref().filter(|version| !version.is_empty());
        let release = version.map(str::parse).transpose().map_err(|error: String| anyhow!(error))?;
        let mut options = defaults.clone();
        options.release = release.or(defaults.release);
        if let Some(ClusterSettings { enabled, context }) = &self.cluster {
            options.no_cluster |= *enabled == Some(false);
            options.context = context.clone().filter(|it| !it.is_empty()).or(options.context);
        }
        Ok(options)
    }
}

fn lay_over(base: &mut Value, update: &Value) {
    match (base, update) {
        (Value::Object(members), Value::Object(updates)) => {
            for (key, update) in updates {
                let member = members.entry(key).or_insert(Value::Null);
                if update.is_null() { *member = Value::Null } else { lay_over(member, update) }
            }
        }
        // A client with no settings answers null, and one written in Lua answers an empty list.
        (_, Value::Null) => {}
        (Value::Object(_) | Value::Null, Value::Array(items)) if items.is_empty() => {}
        (base, _) => *base = update.clone(),
    }
}
