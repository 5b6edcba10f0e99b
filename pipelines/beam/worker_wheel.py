"""A wheel of the running gecforge, for a cluster's workers.

Beam's --setup_file would do this for a checkout, but an installed gecforge has no setup.py.
"""

from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

from gecforge.storage.package_files import running_files

_WHEEL = "Wheel-Version: 1.0\nGenerator: gecforge\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    """Write the wheel into a folder, and give its path."""
    version = metadata.version("gecforge")
    about = ["Metadata-Version: 2.1", "Name: gecforge", f"Version: {version}"]
    about += [f"Requires-Dist: {requirement}" for requirement in _pinned_requirements()]
    path = folder / f"gecforge-{version}-py3-none-any.whl"
    with WheelFile(path, "w") as wheel:
        for name, file in running_files().items():
            wheel.writestr(name, file.read_bytes())
        wheel.writestr(f"gecforge-{version}.dist-info/METADATA", "\n".join(about) + "\n")
        wheel.writestr(f"gecforge-{version}.dist-info/WHEEL", _WHEEL)
    return path


def _pinned_requirements() -> list[str]:
    """Return the requirements of the base install, at the driver's versions, since rows depend on some of them."""
    requirements = map(Requirement, metadata.requires("gecforge") or ())
    names = [requirement.name for requirement in requirements if requirement.marker is None]
    return [f"{name}=={metadata.version(name)}" for name in names]
