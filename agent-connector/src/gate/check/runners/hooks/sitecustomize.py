"""Python imports this as it starts. It waits for a test runner to be imported, and hooks into it."""

from __future__ import annotations

import os
import sys

# Importing `typing` would slow down every Python that the check starts.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType

HERE = os.path.dirname(__file__)


def load(name: str) -> ModuleType:
    """Loads a hook by its path, so that no file of the project can stand in for it."""
    if name not in sys.modules:
        module = sys.modules[name] = type(sys)(name)
        module.__file__ = os.path.join(HERE, name + ".py")
        with open(module.__file__, "rb") as source:
            exec(compile(source.read(), module.__file__, "exec"), module.__dict__)  # noqa: S102
    return sys.modules[name]


class Watcher:
    """A finder that finds nothing, and only notices what is being imported."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name == "_pytest":
            load("kumiki_events")
            load("kumiki_pytest").register()
        elif name == "unittest.main" and "unittest.loader" in sys.modules:
            load("kumiki_events")
            load("kumiki_unittest").register()
        return None

    def invalidate_caches(self) -> None:
        pass


sys.meta_path.insert(0, Watcher())
sys.path[:] = [entry for entry in sys.path if entry != HERE]

# The gate installs here what a changed manifest asks for.
added = os.path.join(os.path.dirname(os.path.dirname(HERE)), "python-packages")
if os.path.isdir(added):
    installed = (index for index, entry in enumerate(sys.path) if entry.endswith("-packages"))
    sys.path.insert(next(installed, len(sys.path)), added)

# This file has taken the place of any other `sitecustomize`, which must still run.
this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError as error:
    sys.modules[__name__] = this
    if error.name != __name__:
        raise
