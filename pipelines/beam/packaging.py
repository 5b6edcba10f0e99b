"""A wheel of the running gecforge, for workers. It is the same whether that came from a checkout or a wheel."""

from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from wheel.wheelfile import WheelFile

_NOT_FOR_WORKERS = ("crawlers", "modeling")


def _pinned_requirements() -> list[str]:
    """Those of the base install, at the driver's versions, since rows depend on some of them."""
    wanted = [own for own in map(Requirement, metadata.requires("gecforge") or ()) if own.marker is None]
    return [f"{own.name}=={metadata.version(own.name)}" for own in wanted]


def own_wheel(folder: Path) -> Path:
    package, version = Path(__file__).parents[2], metadata.version("gecforge")
    path, info = folder / f"gecforge-{version}-py3-none-any.whl", f"gecforge-{version}.dist-info"
    about = ["Metadata-Version: 2.1", "Name: gecforge", f"Version: {version}"]
    about += [f"Requires-Dist: {own}" for own in _pinned_requirements()]
    with WheelFile(path, "w") as wheel:
        for file in sorted(package.rglob("*")):
            parts = file.relative_to(package).parts
            if file.is_file() and "__pycache__" not in parts and parts[0] not in _NOT_FOR_WORKERS:
                wheel.writestr("/".join(["gecforge", *parts]), file.read_bytes())
        wheel.writestr(f"{info}/METADATA", "\n".join(about) + "\n")
        wheel.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nGenerator: gecforge\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
    return path
