//! Gets the hooks for Jest, Vitest and Mocha into every Node that the command starts.

use super::launch::Launch;
use crate::Result;

pub(super) fn install(launch: &mut Launch) -> Result<()> {
    launch.write("node/preload.cjs", include_str!("hooks/preload.cjs"))?;
    launch.write("node/events.cjs", include_str!("hooks/events.cjs"))?;
    // Node reads a quoted option as JSON reads a string.
    let preload = serde_json::json!(launch.dir.join("node/preload.cjs").to_string_lossy());
    launch.env.entry("NODE_OPTIONS".into()).or_default().push(format!(" --require {preload}"));
    launch.shim("pnpm", include_str!("hooks/pnpm.sh"))?;
    launch.shim("node", include_str!("hooks/node.sh"))
}
