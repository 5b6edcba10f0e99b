"""README.md: a dataset's card, which also tells Hugging Face's `datasets` how to load it."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import tomli_w
import yaml

from gecforge.pipelines.dataset.licenses import is_from_wikipedia, license_fields
from gecforge.pipelines.dataset.templates import rendered
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.manifest import Manifest

CARD = "README.md"
DEFAULT = "default"  # the name of a lone dataset's config
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|#!&~]|(?<=\w):(?=//)")


def prefix_of(name: str, configs: Collection[str]) -> str:
    """The folder of a config. A lone dataset stands at the top of its release, so that the release is a dataset."""
    return f"{name}/" if len(configs) > 1 else ""


def _loading_nothing(reason: str) -> dict[str, Any]:
    """Metadata under which loading fails, and names the reason.

    Given no config, `datasets` would load whatever files it finds. So this one names a file that does not exist.
    """
    return {"viewer": False, "configs": [{"config_name": DEFAULT, "data_files": f"{reason}.parquet"}]}


def _config(name: str, manifest: Manifest, prefix: str) -> dict[str, Any]:
    return {
        "config_name": name,
        # The cache of `datasets` is keyed by this block, and would otherwise serve an earlier build's rows.
        "description": f"gecforge {manifest.signature}",
        "data_files": [
            {"split": split_name, "path": [prefix + shard.path for shard in split.shards]}
            for split_name, split in manifest.splits.items()
        ],
    }


def _front_matter(configs: Mapping[str, Manifest]) -> dict[str, Any]:
    metadata = {
        "language": sorted({manifest.lang for manifest in configs.values()}),
        **license_fields(source.license for manifest in configs.values() for source in manifest.sources),
        "task_categories": ["token-classification", "text-generation"],
        "tags": ["grammatical-error-correction", "gecforge"],
    }
    loadable = [
        _config(name, manifest, prefix_of(name, configs)) for name, manifest in configs.items() if manifest.splits
    ]
    if not loadable:
        return metadata | _loading_nothing("every-row-is-withheld--run-gecforge-restore")
    loadable[0]["default"] = True
    return metadata | {"configs": loadable}


def _as_yaml(metadata: dict[str, Any]) -> str:
    return yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False)


def _plain(text: object) -> str:
    """Users' text stays text in Markdown."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def card(configs: Mapping[str, Manifest]) -> str:
    """The card of one dataset, or of the named datasets of a release."""
    recipes = {
        name: tomli_w.dumps(manifest.recipe.model_dump(exclude_none=True))
        for name, manifest in configs.items()
        if manifest.recipe
    }
    return rendered(
        "card.md.jinja",
        front_matter=_as_yaml(_front_matter(configs)),
        languages=" and ".join(dict.fromkeys(language(manifest.lang).NAME for manifest in configs.values())),
        configs=configs,
        loadable=[name for name, manifest in configs.items() if manifest.splits],
        recipes=recipes,
        plain=_plain,
        is_from_wikipedia=is_from_wikipedia,
    )


def unfinished_card() -> str:
    """Stands in for a release's card while its files are uploaded."""
    front_matter = _as_yaml(_loading_nothing("the-upload-is-not-finished"))
    return f"---\n{front_matter}---\n\nThe upload of this release is not finished.\n"
