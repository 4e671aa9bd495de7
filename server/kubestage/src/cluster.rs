//! Which cluster the options ask for, and one read of it for a command.

use std::time::Duration;

use anyhow::{Result, bail};
use kubestage_analysis::{Options, Workspace};
use kubestage_cluster::{State, Target};

use crate::cache;

/// How long a command waits for the current context, and for one that the user asked for.
const DEADLINE: Duration = Duration::from_secs(3);
const CHOSEN_DEADLINE: Duration = Duration::from_secs(10);

pub fn target(options: &Options) -> Option<Target> {
    let Options { no_cluster, context, kubeconfig, .. } = options;
    (!no_cluster).then(|| Target { kubeconfig: kubeconfig.clone(), context: context.clone(), cache: cache::folder() })
}

/// Checks an up-to-date workspace against the cluster too, and says on standard error how that went.
pub fn consult(workspace: &mut Workspace, options: &Options) -> Result<()> {
    let Some(target) = target(options) else { return Ok(()) };
    let deadline = if target.context.is_some() { CHOSEN_DEADLINE } else { DEADLINE };
    let update = kubestage_cluster::read(&target, &workspace.custom_kinds(), deadline)?;
    match update.status.state {
        State::Absent | State::Misconfigured if target.context.is_some() || target.kubeconfig.is_some() => {
            bail!(update.status.message())
        }
        State::Absent => {}
        _ => eprintln!("kubestage: {}", update.status.message()),
    }
    if update.snapshot.is_some() {
        workspace.set_cluster(update.snapshot);
        workspace.update();
    }
    Ok(())
}
