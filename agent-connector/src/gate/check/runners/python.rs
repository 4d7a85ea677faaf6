//! Gets the hooks for pytest and unittest into every Python that the command starts.

use super::launch::Launch;
use crate::Result;

/// Packages in this folder of a check's private directory come before the installed ones.
pub(crate) const PYTHON_PACKAGES: &str = "python-packages";

pub(super) fn install(launch: &mut Launch) -> Result<()> {
    launch.write("python/sitecustomize.py", include_str!("hooks/sitecustomize.py"))?;
    launch.write("python/kumiki_events.py", include_str!("hooks/kumiki_events.py"))?;
    launch.prepend_path("PYTHONPATH", &launch.dir.join("python"));
    for program in ["python", "python3", "pytest", "uv", "poetry", "pipenv", "coverage"] {
        launch.shim(program, include_str!("hooks/python.sh"))?;
    }
    Ok(())
}
