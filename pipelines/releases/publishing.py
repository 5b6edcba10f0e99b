"""`gecforge.publish`: one or more datasets as a release, which holds only what is known to be safe."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import orjson

from gecforge.pipelines.dataset.card import CARD, DEFAULT, Credit, card, prefix_of
from gecforge.pipelines.dataset.shards import sources_of
from gecforge.pipelines.releases.contents import CONFIG_NAME, RELEASE, Contents
from gecforge.pipelines.releases.crediting import LICENSE_FOLDER, write_license_texts
from gecforge.pipelines.releases.croissant import croissant
from gecforge.pipelines.releases.origins import public_url
from gecforge.pipelines.releases.public_copy import write_public_copy
from gecforge.pipelines.releases.rights import Rights, SourceAndLicense, with_credible_licenses
from gecforge.schemas.exceptions import GecforgeError, needing
from gecforge.schemas.manifest import Manifest
from gecforge.storage.dataset import Dataset, shard_checksums
from gecforge.storage.paths import PathLike, listed
from gecforge.storage.places import Place, cause_of
from gecforge.storage.release_mark import CONTENTS, CROISSANT
from gecforge.storage.staging import staged

_HUB_ADDRESS = re.compile(r"hf://(?:datasets/)?(?P<repo>(?!datasets/)\w[\w.-]*/\w[\w.-]*)/?", re.ASCII | re.IGNORECASE)
_CREATOR = re.compile(r"[^{}\\`\x00-\x1f]{1,200}")  # Those marks would end its place in the card or the citation.


class Release(NamedTuple):
    """What `publish` did, or would do."""

    to: str  # the folder, or OWNER/NAME
    is_hub: bool
    configs: dict[str, Manifest]
    files: dict[str, int]  # sizes, by path
    older_revisions: list[str]  # on the Hub, the Git references that still lead to an earlier release


def _hub_repo(to: PathLike) -> str | None:
    """OWNER/NAME if `to` is an address on the Hub. Anything else is a folder."""
    address = os.fspath(to)
    if match := _HUB_ADDRESS.fullmatch(address):
        return match["repo"]
    if address.lower().startswith(("hf:", "https://huggingface.co/")):
        raise GecforgeError(f"{address}: write a repository on the Hub as hf://OWNER/NAME")
    return None


def _credit(creators: list[str], url: str | None, repo: str | None) -> Credit:
    """On the Hub, the repository and its owner are the defaults."""
    for creator in creators:
        if not _CREATOR.fullmatch(creator.strip()):
            raise GecforgeError(f"--creator {creator!r}: give a name on one line, without braces or backslashes")
    if url and public_url(url) != url:
        raise GecforgeError(f"--url {url}: give a plain address on the public web, without a key or a password")
    creators = [creator.strip() for creator in creators]
    if repo:
        return Credit(creators or [repo.partition("/")[0]], url or f"https://huggingface.co/datasets/{repo}")
    return Credit(creators, url)


def _names_by_language(datasets: list[Dataset]) -> list[str]:
    """vi and zh, or vi-1 and vi-2. The names of the user's folders are private."""
    if len(datasets) == 1:
        return [DEFAULT]
    totals = Counter(dataset.manifest.lang for dataset in datasets)
    seen: Counter[str] = Counter()
    names = []
    for lang in (dataset.manifest.lang for dataset in datasets):
        seen[lang] += 1
        names.append(lang if totals[lang] == 1 else f"{lang}-{seen[lang]}")
    return names


def _configs(data: PathLike | Iterable[PathLike] | Mapping[str, PathLike]) -> dict[str, Dataset]:
    folders = listed(data.values() if isinstance(data, Mapping) else data)
    if not folders:
        raise GecforgeError("name at least one dataset to publish")
    datasets = [Dataset(folder) for folder in folders]
    names = [str(name) for name in data] if isinstance(data, Mapping) else _names_by_language(datasets)
    # Each name becomes a folder, on file systems that may ignore case.
    folder_names = [name.lower() for name in (*names, CARD, CROISSANT, CONTENTS, LICENSE_FOLDER)]
    if len(set(folder_names)) < len(folder_names) or not all(map(CONFIG_NAME.fullmatch, names)):
        raise GecforgeError(f"{', '.join(folders)}: each dataset needs a name of its own, in ASCII; write NAME=DIR")
    return dict(zip(names, datasets, strict=True))


def _verified_sources(dataset: Dataset) -> set[SourceAndLicense]:
    """Every pair of a source and a licence among its rows. Raises if a shard is damaged."""
    if dataset.manifest.withheld:
        raise GecforgeError(f"{dataset.folder}: is itself a release with withheld rows; restore it first")
    sources: set[SourceAndLicense] = set()
    for shard in dataset.manifest.all_shards:
        rows = dataset.verified(shard, ["source", "url", "license"])
        sources.update(sources_of(with_credible_licenses(rows, dataset.manifest))[0])
    return sources


def _checksums(folder: Place, configs: dict[str, Manifest]) -> dict[str, str]:
    """Return the checksum of every file in the folder. The shards need not be read again."""
    known = {
        prefix_of(name, configs) + path: checksum
        for name, manifest in configs.items()
        for path, checksum in shard_checksums(manifest).items()
    }
    return {path: known.get(path) or (folder / path).sha256() for path in sorted(folder.listing())}


def _write(
    datasets: dict[str, Dataset], rights: Rights, credit: Credit, folder: Place, repo: str | None
) -> dict[str, Manifest]:
    """Put the whole release in an empty folder."""
    try:
        configs = {}
        for name, dataset in datasets.items():
            prefix = prefix_of(name, datasets)
            configs[name] = write_public_copy(
                dataset, rights, Place.of(f"{folder}/{prefix}"), None if prefix else credit
            )
        (folder / CARD).write(card(configs, credit).encode())
        write_license_texts(configs.values(), folder)
        (folder / CROISSANT).write(orjson.dumps(croissant(configs, credit, repo), option=orjson.OPT_INDENT_2))
        checksums = _checksums(folder, configs)
        contents = Contents(format_version=2, is_whole=True, files=sorted([*checksums, CONTENTS]), checksums=checksums)
        (folder / CONTENTS).write(contents.stored())
    except OSError as error:
        raise GecforgeError(f"{folder}: cannot write: {cause_of(error)}") from None
    return configs


def _read_back(folder: Place, written: bytes) -> None:
    """Raise unless an object store serves the release whose release.json is `written`."""
    checksums = Contents.model_validate_json(written).checksums | {CONTENTS: hashlib.sha256(written).hexdigest()}
    for name, checksum in checksums.items():
        if (folder / name).size() is None or (folder / name).sha256() != checksum:
            raise GecforgeError(f"{folder / name}: is not the file that was sent; delete it, and publish again")


def _sizes(folder: Place) -> dict[str, int]:
    return {name: size for name, (size, _) in sorted(folder.listing().items())}


def publish(
    data: PathLike | Iterable[PathLike] | Mapping[str, PathLike],
    *,
    to: PathLike,
    license: str | Iterable[str] = (),
    own_terms: str | Iterable[str] = (),
    creator: str | Iterable[str] = (),
    url: str | None = None,
    public: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
    erase_history: bool = False,
) -> Release:
    """Make a release in a folder, or on the Hub if `to` is hf://OWNER/NAME. The keywords are the command's options.

    Several datasets become configs, named by a mapping or else by their languages.
    """
    repo = _hub_repo(to)
    if not repo and (public or erase_history):
        option = "--public" if public else "--erase-history"
        raise GecforgeError(f"{to}: is a folder, and {option} is for the Hub; for that, write hf://OWNER/NAME")
    if erase_history and not overwrite:
        raise GecforgeError("--erase-history erases the release that --overwrite replaces; pass both")
    credit = _credit(listed(creator), url, repo)
    datasets = _configs(data)
    sources = {source for dataset in datasets.values() for source in _verified_sources(dataset)}
    rights = Rights.of(listed(license), listed(own_terms), sources)

    if not repo and not dry_run:
        with staged(to, RELEASE, overwrite, [dataset.folder.path for dataset in datasets.values()]) as draft:
            configs = _write(datasets, rights, credit, draft.folder, repo=None)
            files = _sizes(draft.folder)
            written = (draft.folder / CONTENTS).read()
        if draft.out.is_remote:
            _read_back(draft.out, written)
        return Release(str(to), is_hub=False, configs=configs, files=files, older_revisions=[])

    with TemporaryDirectory() as scratch:
        configs = _write(datasets, rights, credit, Place(scratch), repo)
        files = _sizes(Place(scratch))
        older_revisions = []
        if repo and not dry_run:
            with needing("hub"):
                from gecforge.pipelines.releases.hub import Upload

            upload = Upload(repo, public=public, overwrite=overwrite, erase_history=erase_history)
            older_revisions = upload.run(Path(scratch), files)
    return Release(repo or str(to), is_hub=bool(repo), configs=configs, files=files, older_revisions=older_revisions)
