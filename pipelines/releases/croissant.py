"""croissant.json: a release's metadata in MLCommons' Croissant 1.0."""

from collections.abc import Iterator, Mapping
from datetime import date
from typing import Any

from gecforge.pipelines.dataset.card import Credit, citation, prefix_of
from gecforge.pipelines.dataset.licenses import by_license
from gecforge.schemas.manifest import Manifest, Split
from gecforge.schemas.rows import CONTEXT, PLACE
from gecforge.storage.release_mark import DESCRIPTION

_TERMS = (
    "citeAs column extract field fileProperty fileObject fileSet format includes isLiveDataset jsonPath key md5 "
    "parentField path recordSet references regex repeated replace samplingRate separator source subField transform "
    "equivalentProperty"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_PARQUET = "application/x-parquet"


def _record_set(name: str) -> dict[str, Any]:
    """The edits are a list of structures, which Croissant 1.0 cannot take from a column; the card describes them."""
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{column}",
            "name": column,
            "dataType": "sc:Integer" if column in ("labels", *PLACE) else "sc:Text",
            "repeated": column in ("tokens", "labels"),
            "source": {"fileSet": {"@id": f"{name}-files"}, "extract": {"column": column}},
        }
        for column in ("id", "text", "target", "tokens", "labels", *CONTEXT.names)
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def _files(name: str, split_name: str, split: Split, prefix: str) -> Iterator[dict[str, Any]]:
    yield {
        "@type": "cr:FileSet",
        "@id": f"{name}-files",
        "encodingFormat": _PARQUET,
        "includes": f"{prefix}data/{split_name}-*.parquet",
    }
    for shard in split.shards:
        yield {
            "@type": "cr:FileObject",
            "@id": prefix + shard.path,
            "contentUrl": prefix + shard.path,
            "encodingFormat": _PARQUET,
            "sha256": shard.sha256,
        }


def _licenses(configs: Mapping[str, Manifest]) -> list[str]:
    """Croissant asks for their addresses."""
    groups = by_license(source for manifest in configs.values() for source in manifest.sources)
    return sorted((group.license and group.license.url) or group.name for group in groups if group.name)


def croissant(configs: Mapping[str, Manifest], credit: Credit, repo: str | None) -> dict[str, Any]:
    """The metadata of a release of these datasets. `repo` is its OWNER/NAME, if it goes to the Hub."""
    files: list[dict[str, Any]] = []
    record_sets = []
    for config, manifest in configs.items():
        for split_name, split in manifest.splits.items():
            name = f"{config}-{split_name}"
            files.extend(_files(name, split_name, split, prefix_of(config, configs)))
            record_sets.append(_record_set(name))
    manifests = configs.values()
    languages = sorted({manifest.lang for manifest in manifests})
    description = DESCRIPTION
    if any(manifest.recipe for manifest in manifests):
        description += " The errors were made on purpose."
    if found := [name for name, manifest in configs.items() if manifest.model_labelled]:
        description += f" The rows of {', '.join(found)} are model-labelled: a model found and corrected their errors."
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": repo.partition("/")[2] if repo else "-".join(["gecforge", *languages]),
        "description": description,
        # Croissant requires both. A relative address stands for the folder that this file is in.
        "url": credit.url or "./",
        "creator": [{"@type": "sc:Person", "name": name} for name in credit.creators or ["Anonymous"]],
        "citeAs": citation(configs, credit),
        "license": _licenses(configs),
        "inLanguage": languages,
        "datePublished": date.today().isoformat(),
        "distribution": files,
        "recordSet": record_sets,
    }
