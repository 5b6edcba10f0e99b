"""Tell a release's folder from any other, by its croissant.json."""

import json

from gecforge.schemas.manifest import MANIFEST
from gecforge.storage.places import Place

CONTENTS = "release.json"
CROISSANT = "croissant.json"
DESCRIPTION = "Sentences with labelled errors, and their corrections."  # A release is known by these words.


def is_release(folder: Place) -> bool:
    """Whether gecforge wrote the folder's croissant.json. Many other tools write a file of that name."""
    if (folder / CROISSANT).size() is None:
        return False
    try:
        metadata = json.loads((folder / CROISSANT).read())
    except ValueError:
        return False
    return isinstance(metadata, dict) and str(metadata.get("description")).startswith(DESCRIPTION)


def is_in_release(folder: Place) -> bool:
    """Whether it is a release's folder, or that of one of its configs."""
    if is_release(folder):
        return True
    contents = folder.parent / CONTENTS
    return contents.size() is not None and f'"{folder.name}/{MANIFEST}"'.encode() in contents.read()
