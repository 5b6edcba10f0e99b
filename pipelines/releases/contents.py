"""release.json: which files belong to a release. Only those are replaced, in a folder or on the Hub."""

import re
from typing import Literal

from pydantic import Field, ValidationError

from gecforge.pipelines.dataset.card import CARD
from gecforge.schemas.exceptions import GecforgeError, invalid
from gecforge.schemas.manifest import MANIFEST
from gecforge.schemas.recipe import Strict
from gecforge.storage.dataset import dataset_files
from gecforge.storage.ownership import Kind
from gecforge.storage.places import Place
from gecforge.storage.release_mark import CONTENTS, CROISSANT, is_release

CONFIG_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)


class Contents(Strict):
    """What release.json holds."""

    format_version: Literal[2]
    is_whole: bool  # False while an upload in several commits is under way
    files: list[str]
    checksums: dict[str, str] = Field(default_factory=dict)  # SHA-256, by which --overwrite sees a user's edits

    def stored(self) -> bytes:
        """Return the contents as the file holds them."""
        return self.model_dump_json(indent=2).encode() + b"\n"


def read_contents(folder: Place) -> Contents | None:
    """Read a release's contents. Return None if there is no such file, as in a release of format 1."""
    if (folder / CONTENTS).size() is None:
        return None
    try:
        return Contents.model_validate_json((folder / CONTENTS).read())
    except ValidationError as error:
        raise invalid(f"{folder / CONTENTS} is damaged, or from a later gecforge", error) from None


def _format_1_files(folder: Place) -> set[str]:
    """Format 1 does not list its files. It is one dataset, or has a folder for each heading of its card."""
    if (folder / MANIFEST).size() is not None:
        return {CROISSANT, *dataset_files(folder)}
    card = (folder / CARD).read().decode(errors="replace") if (folder / CARD).size() else ""
    headings = re.findall(r"^## (\S+)$", card.replace("\\", ""), re.MULTILINE)
    configs = [name for name in headings if CONFIG_NAME.fullmatch(name) and (folder / name / MANIFEST).size()]
    if not configs:
        raise GecforgeError(f"{folder}: not a gecforge release")
    return {CROISSANT, CARD, *(f"{name}/{path}" for name in configs for path in dataset_files(folder / name))}


def release_files(folder: Place) -> set[str]:
    """The paths of the files that gecforge wrote for the release in `folder`. Raises if it holds none."""
    if not is_release(folder):
        raise GecforgeError(f"{folder}: not a gecforge release")
    contents = read_contents(folder)
    return set(contents.files) if contents else _format_1_files(folder)


def _checksums(folder: Place) -> dict[str, str]:
    contents = read_contents(folder)
    return contents.checksums if contents else {}


RELEASE = Kind("release", CROISSANT, release_files, checksums=_checksums)
