"""README.md: a dataset's card, which also tells Hugging Face's `datasets` how to load it."""

import re
from collections.abc import Mapping
from typing import Any

import tomli_w
import yaml

from gecforge.pipelines.dataset.templates import rendered
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.releases.rights import hub_license, is_wikipedia
from gecforge.schemas.manifest import Manifest

CARD, DEFAULT = "README.md", "default"
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|#!&~]|(?<=\w):(?=//)")


def prefix_of(name: str, configs: Mapping[str, Manifest]) -> str:
    """A lone dataset stands at the top of its release, so that the release is itself a dataset."""
    return f"{name}/" if len(configs) > 1 else ""


def _front_matter(configs: Mapping[str, Manifest]) -> dict[str, Any]:
    licenses = {hub_license(source.license) for own in configs.values() for source in own.sources}
    listed = [
        {
            "config_name": name,
            # The cache of `datasets` is keyed by this block, and would otherwise serve an earlier build's rows.
            "description": f"gecforge {own.signature}",
            "data_files": [
                {"split": split, "path": [prefix_of(name, configs) + shard.path for shard in held.shards]}
                for split, held in own.splits.items()
            ],
        }
        for name, own in configs.items()
        if own.splits
    ]
    return {
        "language": sorted({own.lang for own in configs.values()}),
        "license": sorted(licenses or {"unknown"}),
        "task_categories": ["token-classification", "text-generation"],
        "tags": ["grammatical-error-correction", "gecforge"],
        "configs": [own | {"default": True} if at == 0 else own for at, own in enumerate(listed)],
    }


def _plain(text: object) -> str:
    """Users' text stays text in Markdown."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def card(configs: Mapping[str, Manifest]) -> str:
    recipes = {name: own.recipe.model_dump(exclude_none=True) for name, own in configs.items() if own.recipe}
    return rendered(
        "card.md.jinja",
        front_matter=yaml.safe_dump(_front_matter(configs), allow_unicode=True, sort_keys=False),
        languages=" and ".join(dict.fromkeys(language(own.lang).NAME for own in configs.values())),
        configs=configs,
        recipes={name: tomli_w.dumps(own) for name, own in recipes.items()},
        plain=_plain,
        is_wikipedia=is_wikipedia,
    )
