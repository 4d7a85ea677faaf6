import pytest
from support import make_project

import kumiki


@pytest.fixture
def workspace(tmp_path):
    """A project whose file `answer` holds 41."""
    workspace = tmp_path / "work space"
    workspace.mkdir()
    (workspace / "answer").write_text("41")
    (workspace / "pinned").write_text("as it was")
    return workspace


@pytest.fixture
def gate(workspace, tmp_path):
    return kumiki.Gate(workspace, tmp_path / "state")


@pytest.fixture
def contract():
    def is_42(tree):
        return (tree / "answer").read_text().strip() == "42"

    return kumiki.Contract("Write 42.", writable=["answer"], checks=[is_42])


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The current directory has `my-project`, whose test fails, and `claude` is a script that mends it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", make_project(tmp_path))
    return tmp_path / "my-project"
