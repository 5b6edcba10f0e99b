"""The command that adds an extra to the gecforge that is running."""

import shlex
import sys
from importlib import metadata
from importlib.util import find_spec

from packaging.requirements import Requirement


def command_to_add(extra: str) -> str:
    """A command that installs the extra's libraries for this interpreter, from any folder.

    It leaves gecforge itself alone. PyPI does not have it, and the folder, wheel or repository that it came from may be
    gone, may have changed, or may need a password.
    """
    libraries = []
    for requirement in map(Requirement, metadata.requires("gecforge") or ()):
        if requirement.marker and requirement.marker.evaluate({"extra": extra}):
            requirement.marker = None
            libraries.append(str(requirement))
    return shlex.join([*_installer(), *libraries])


def _installer() -> list[str]:
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    if (metadata.distribution("gecforge").read_text("INSTALLER") or "").strip() == "uv":
        return ["uv", "pip", "install", "--python", sys.executable]
    return ["pip", "--python", sys.executable, "install"]
