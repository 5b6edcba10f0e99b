"""Meet the terms of open licences: credit each row's article, and include the licences that must be included."""

from collections.abc import Iterable
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gecforge.pipelines.dataset.licenses import is_from_wikipedia
from gecforge.pipelines.dataset.shards import mapped, sources_of, with_column
from gecforge.pipelines.languages.files import package_file
from gecforge.schemas.licenses import open_license
from gecforge.schemas.manifest import Manifest, Source
from gecforge.storage.places import Place

LICENSE_FOLDER = "LICENSES"
_PAGE = r"^https?://[^/]+/."  # an address that names more than a site


def with_wikipedia_addresses(rows: pa.Table, lang: str) -> pa.Table:
    """The rows, with an address for each one from Wikipedia that has only a title.

    Corpora often change a title's capitals. Wikipedia's search still leads to the article, where a link would not.
    """
    lacks_address = pc.and_(pc.is_null(rows["url"]), pc.is_valid(rows["title"]))
    if not pc.any(lacks_address).as_py():
        return rows
    sources, source_ids = sources_of(rows)
    is_wikipedia = [is_from_wikipedia(Source(name=name, license=license, rows=0), lang) for name, license in sources]
    is_filled = pc.and_(lacks_address, pa.array(np.array(is_wikipedia)[source_ids]))
    search = f"https://{lang}.wikipedia.org/wiki/Special:Search/"
    addresses = mapped(pc.if_else(is_filled, rows["title"], None), lambda title: search + quote(title))
    return with_column(rows, "url", pc.coalesce(rows["url"], addresses))


def write_license_texts(manifests: Iterable[Manifest], folder: Place) -> None:
    """Put SPDX's copy of each licence that asks for it into a release's folder."""
    licenses = (open_license(source.license) for manifest in manifests for source in manifest.sources)
    for name in {license.included_text for license in licenses if license and license.included_text}:
        (folder / LICENSE_FOLDER / f"{name}.txt").write(package_file("spdx", f"data/{name}.txt").read_bytes())


def uncredited_rows(rows: pa.Table) -> int:
    """How many rows name no article, though their licence asks for credit."""
    has_address = pc.match_substring_regex(rows["url"], _PAGE).fill_null(False)
    is_named = pc.or_(has_address, pc.is_valid(rows["title"]))
    counts = rows["license"].filter(pc.invert(is_named)).value_counts().to_pylist()
    return sum(
        found["counts"] for found in counts if (license := open_license(found["values"])) and license.needs_credit
    )
