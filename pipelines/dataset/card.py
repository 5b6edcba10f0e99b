"""README.md: a dataset's card, which also tells Hugging Face's `datasets` how to load it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import Any, NamedTuple

import yaml

from gecforge.pipelines.dataset.licenses import LicensedRows, by_license, is_from_wikipedia, license_fields
from gecforge.pipelines.dataset.templates import rendered
from gecforge.pipelines.languages.notices import notices_of
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.manifest import Manifest, Split

CARD = "README.md"
DEFAULT = "default"  # the name of a lone dataset's config
_MARKUP = re.compile(r"[\\`*_{}\[\]<>|#!&~]|(?<=\w):(?=//)")
_ADDRESS = re.compile(r"https?://[\w./%?=&-]+", re.ASCII)
_BIBTEX_MARKUP = re.compile(r"[&%$#_]")
_SHARD_NUMBER = re.compile(r"\d+(?=-of-\d+\.parquet$)")
_RULES_NAMED = 5


class Credit(NamedTuple):
    """Who made a release, and where it is found, as far as they said."""

    creators: list[str]
    url: str | None


def prefix_of(name: str, configs: Collection[str]) -> str:
    """The folder of a config. A lone dataset stands at the top of its release, so that the release is a dataset."""
    return f"{name}/" if len(configs) > 1 else ""


def _loading_nothing(reason: str) -> dict[str, Any]:
    """Metadata under which loading fails, and names the reason.

    Given no config, `datasets` would load whatever files it finds. So this one names a file that does not exist.
    """
    return {"viewer": False, "configs": [{"config_name": DEFAULT, "data_files": f"{reason}.parquet"}]}


def _shard_patterns(split: Split) -> list[str]:
    """One pattern stands for all of a split's shards, however many they are."""
    return sorted({_SHARD_NUMBER.sub("*", shard.path) for shard in split.shards})


def _config(name: str, manifest: Manifest, prefix: str) -> dict[str, Any]:
    return {
        "config_name": name,
        # The cache of `datasets` is keyed by this block, and would otherwise serve an earlier build's rows.
        "description": f"gecforge {manifest.signature}",
        "data_files": [
            {"split": split_name, "path": [prefix + pattern for pattern in _shard_patterns(split)]}
            for split_name, split in manifest.splits.items()
        ],
    }


def _front_matter(configs: Mapping[str, Manifest], licenses: Iterable[LicensedRows]) -> dict[str, Any]:
    metadata = {
        "language": sorted({manifest.lang for manifest in configs.values()}),
        **license_fields(licenses),
        "task_categories": ["token-classification", "text-generation"],
        "tags": ["grammatical-error-correction", "gecforge"],
    }
    if any(manifest.model_labelled for manifest in configs.values()):
        metadata["annotations_creators"] = ["machine-generated"]
    loadable = [
        _config(name, manifest, prefix_of(name, configs)) for name, manifest in configs.items() if manifest.splits
    ]
    if not loadable:
        return metadata | _loading_nothing("every-row-is-withheld--run-gecforge-restore")
    loadable[0]["default"] = True
    return metadata | {"configs": loadable}


def _as_yaml(metadata: dict[str, Any]) -> str:
    return yaml.safe_dump(metadata, allow_unicode=True, sort_keys=False, default_flow_style=None, width=120)


def _plain(text: object) -> str:
    """Users' text stays text in Markdown."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def _commonest(counts: Iterable[Mapping[str, int]], most: int | None = None) -> list[tuple[str, float]]:
    """The names with the largest shares of the sum of these counts, and their shares."""
    total = sum(map(Counter, counts), Counter())
    return [(name, count / total.total()) for name, count in total.most_common(most)]


def _title(configs: Mapping[str, Manifest]) -> str:
    languages = dict.fromkeys(language(manifest.lang).NAME for manifest in configs.values())
    return f"{' and '.join(languages)} sentences with labelled errors"


def citation(configs: Mapping[str, Manifest], credit: Credit) -> str:
    """A release's BibTeX entry. Braces keep each creator's name whole, since the family name may come first."""
    creators = [_BIBTEX_MARKUP.sub(r"\\\g<0>", creator) for creator in credit.creators]
    signatures = [manifest.signature for manifest in configs.values()]
    fields = {
        "author": " and ".join(f"{{{creator}}}" for creator in creators),
        "title": _title(configs),
        "year": date.today().year,
        "url": credit.url,
        "note": f"Made with gecforge. Version {'+'.join(signatures)}",
    }
    lines = [f"  {key} = {{{value}}}," for key, value in fields.items() if value]
    return "\n".join([f"@misc{{gecforge-{signatures[0][:8]},", *lines, "}"])


def card(configs: Mapping[str, Manifest], credit: Credit | None = None) -> str:
    """The card of one dataset, or of the named datasets of a release. Only a release has a `credit`."""
    manifests = list(configs.values())
    licenses = by_license(source for manifest in manifests for source in manifest.sources)
    built = [manifest for manifest in manifests if manifest.recipe]
    return rendered(
        "card.md.jinja",
        front_matter=_as_yaml(_front_matter(configs, licenses)),
        title=_title(configs),
        configs=configs,
        loadable=[name for name, manifest in configs.items() if manifest.splits],
        built=built,
        imported=[manifest for manifest in manifests if manifest.is_labelled_by_people],
        found=[manifest for manifest in manifests if manifest.model_labelled],
        type_shares=lambda manifest: _commonest(split.types for split in manifest.splits.values()),
        rule_shares=lambda manifest: _commonest((split.rules for split in manifest.splits.values()), _RULES_NAMED),
        licenses=licenses,
        has_wikipedia=any(is_from_wikipedia(source, each.lang) for each in manifests for source in each.sources),
        notices=[notice for lang in sorted({each.lang for each in manifests}) for notice in notices_of(lang).values()],
        citation=citation(configs, credit) if credit else None,
        plain=_plain,
        is_address=_ADDRESS.fullmatch,
    )


def unfinished_card() -> str:
    """Stands in for a release's card while its files are uploaded."""
    front_matter = _as_yaml(_loading_nothing("the-upload-is-not-finished"))
    return f"---\n{front_matter}---\n\nThe upload of this release is not finished.\n"
