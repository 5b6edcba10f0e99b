"""croissant.json: a release's metadata in MLCommons' Croissant 1.0."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from gecforge.pipelines.dataset.card import prefix_of
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.rows import ORIGIN

CROISSANT = "croissant.json"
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
            "dataType": "sc:Integer" if column == "labels" else "sc:Text",
            "repeated": column in ("tokens", "labels"),
            "source": {"fileSet": {"@id": f"{name}-files"}, "extract": {"column": column}},
        }
        for column in ("id", "text", "target", "tokens", "labels", *ORIGIN)
    ]
    return {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}


def croissant(title: str, url: str | None, configs: Mapping[str, Manifest]) -> dict[str, Any]:
    files, records = list[dict[str, Any]](), []
    for config, manifest in configs.items():
        for split, held in manifest.splits.items():
            name, prefix = f"{config}-{split}", prefix_of(config, configs)
            files.append(
                {
                    "@type": "cr:FileSet",
                    "@id": f"{name}-files",
                    "encodingFormat": _PARQUET,
                    "includes": f"{prefix}data/{split}-*.parquet",
                }
            )
            for shard in held.shards:
                path = prefix + shard.path
                files.append(
                    {
                        "@type": "cr:FileObject",
                        "@id": path,
                        "contentUrl": path,
                        "encodingFormat": _PARQUET,
                        "sha256": shard.sha256,
                    }
                )
            records.append(_record_set(name))
    is_made = any(own.recipe for own in configs.values())
    return {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": title,
        "description": "Sentences with labelled errors, and their corrections."
        + " The errors were made on purpose." * is_made,
        **({"url": url} if url else {}),
        "license": sorted({source.license for own in configs.values() for source in own.sources if source.license}),
        "inLanguage": sorted({own.lang for own in configs.values()}),
        "datePublished": date.today().isoformat(),
        "distribution": files,
        "recordSet": records,
    }
