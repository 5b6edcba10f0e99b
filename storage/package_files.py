"""Which files are gecforge's own, for its wheel, its source archive and the wheel that a cluster's workers get.

The list is `.dockerignore`, since Docker can read no other. setup.py runs this file before gecforge is installed, so it
imports only the standard library.
"""

from importlib import metadata
from pathlib import Path, PurePath

_API = "api"  # The folder that becomes `gecforge` itself. Every other one becomes a package within it.


def listed_files(checkout: Path) -> list[Path]:
    """The files that `.dockerignore` lets in, relative to the checkout. A link is never one of them."""
    checkout = checkout.resolve()
    files: set[Path] = set()
    for line in (checkout / ".dockerignore").read_text(encoding="utf-8").splitlines():
        if line.startswith("!"):
            files.update(checkout.glob(line.removeprefix("!")))
        elif line.startswith("**/"):
            files = {file for file in files if not file.match(line.removeprefix("**/"))}
    return sorted(file.relative_to(checkout) for file in files if file.is_file() and file.resolve() == file)


def installed_path(path: PurePath) -> PurePath:
    """Where a file or folder of the checkout goes in site-packages."""
    return PurePath("gecforge", path.relative_to(_API) if path.is_relative_to(_API) else path)


def running_files() -> dict[str, Path]:
    """The files of the gecforge that is running, by their names in a wheel."""
    # An editable install leads to its checkout, by links or by an import hook.
    root = Path(__file__).resolve().parents[1]
    if (root / ".dockerignore").exists():
        files = [file for file in listed_files(root) if file.parent.parts]
        return {installed_path(file).as_posix(): root / file for file in files}
    recorded = next(iter(metadata.distributions(name="gecforge", path=[str(root.parent)]))).files or []
    files = [Path(file) for file in recorded if file.parts[0] == "gecforge" and file.suffix != ".pyc"]
    return {file.as_posix(): root.parent / file for file in sorted(files)}
