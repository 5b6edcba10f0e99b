import shlex
import sys

import pytest

from gecforge import GecforgeError
from gecforge.schemas import extras
from gecforge.schemas.exceptions import needing

ABOUT = """Name: gecforge
Requires-Dist: numpy>=2
Requires-Dist: torch>=2.11; extra == "train"
Requires-Dist: apache-beam[dask]; extra == "dask"
Requires-Dist: gecforge[dask,train]; extra == "dev"
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The record of an install from a repository, with a password in its address."""
    record = tmp_path / "gecforge-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(ABOUT)
    (record / "direct_url.json").write_text('{"url": "https://lan:secret@example.org/gecforge.git?token=secret"}')
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "executable", "/my projects/bin/python")
    return record


@pytest.mark.parametrize("extra, library", [("train", "'torch>=2.11'"), ("dask", "'apache-beam[dask]'")])
def test_a_missing_extra_gives_the_command_for_its_libraries(installed, extra, library):
    with pytest.raises(GecforgeError) as raised, needing(extra):
        import absent_library  # noqa: F401
    command = f"'/my projects/bin/python' -m pip install {library}"
    assert str(raised.value) == f"this needs absent_library, of the {extra} extra. Run: {command}"


@pytest.mark.parametrize(
    "installer, words",
    [
        ("uv", ["uv", "pip", "install", "--python", "/my projects/bin/python"]),
        ("pip\n", ["pip", "--python", "/my projects/bin/python", "install"]),
    ],
)
def test_an_environment_without_pip_is_filled_from_outside(installed, monkeypatch, installer, words):
    (installed / "INSTALLER").write_text(installer)
    monkeypatch.setitem(sys.modules, "pip", None)
    assert shlex.split(extras.command_to_add("train")) == [*words, "torch>=2.11"]
