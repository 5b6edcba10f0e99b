"""Write the part of one dataset that may go out. Each file is made anew from allowed parts; none is copied."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.card import Credit
from gecforge.pipelines.dataset.manifest import describe, manifest_like
from gecforge.pipelines.dataset.shards import sources_of, write_rows, write_tables
from gecforge.pipelines.generators.catalogue import built_in_rules
from gecforge.pipelines.generators.models import BACK_TRANSLATION
from gecforge.pipelines.releases.crediting import uncredited_rows, with_wikipedia_addresses
from gecforge.pipelines.releases.origins import public_name, public_title, public_url
from gecforge.pipelines.releases.recounting import Recount
from gecforge.pipelines.releases.rights import Rights, credible_licenses
from gecforge.pipelines.releases.withholding import stub_schema, stubs_for
from gecforge.pipelines.text.batch import arrow
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Drop, Manifest, Omitted, Shard
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.rows import row_schema
from gecforge.storage.dataset import Dataset
from gecforge.storage.places import Place

LEFT_OUT = "no-licence"  # the reason under which imported pairs that may not go out are counted

# The keys that hold only numbers and gecforge's own names. A key that is added later stays out until it is listed.
_PUBLIC_RECIPE_KEYS = {
    "format_version",
    "lang",
    "size",
    "clean",
    "errors_per_sentence",
    "variants",
    "types",
    "splits",
    "dictionary",
}
_PUBLIC_MANIFEST_KEYS = {
    "lang",
    "keep_script",
    "labels",
    "seed",
    "versions",
    "documents",
    "excluded",
    "refused",
    "error_model",
    "given_dictionary",
}


def _built_in_rules(lang: str) -> set[str]:
    return {"confusion", "other", BACK_TRANSLATION, *(rule.name for rule in built_in_rules(lang))}


def _public_recipe(recipe: Recipe) -> Recipe:
    """Remove the user's own words, which no licence covers: confusions, patterns and protected phrases."""
    built_in = _built_in_rules(recipe.lang)
    rules = {name: weight for name, weight in recipe.rules.items() if name in built_in}
    return Recipe.model_validate(recipe.model_dump(include=_PUBLIC_RECIPE_KEYS) | {"rules": rules})


def _public_manifest(manifest: Manifest, published_rules: set[str]) -> Manifest:
    """What may be said of the build as a whole. Samples of dropped text do not say whose they are.

    The name of one of the user's own rules or generators goes out only if a published row already holds it.
    """
    public_names = _built_in_rules(manifest.lang) | published_rules
    generators = {
        name if name in public_names else f"generator {number}": share
        for number, (name, share) in enumerate(manifest.generators.items(), 1)
    }
    return Manifest(
        **manifest.model_dump(include=_PUBLIC_MANIFEST_KEYS),
        recipe=manifest.recipe and _public_recipe(manifest.recipe),
        dropped={reason: Drop(count=drop.count, samples=[]) for reason, drop in manifest.dropped.items()},
        rules={name: counts for name, counts in manifest.rules.items() if name in public_names},
        omitted=Omitted(generators=generators, own_rules=manifest.own_rules),
        inputs=[],
        splits={},
    )


def _with_column(rows: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    return rows.set_column(rows.schema.get_field_index(name), name, column)


def _mapped(rows: pa.Table, name: str, change: Callable[[str], str | None]) -> pa.Table:
    encoded = rows[name].combine_chunks().dictionary_encode()
    changed = pa.array(list(map(change, encoded.dictionary.to_pylist())), pa.string())
    return _with_column(rows, name, changed.take(encoded.indices))


def _open_rows(rows: pa.Table, rights: Rights) -> tuple[pa.Table, np.ndarray]:
    """The rows that may go out, as they go out; and the indices of the others."""
    sources, source_ids = sources_of(rows)
    licenses = [rights.license(*source) for source in sources]
    is_open = np.array([license is not None for license in licenses])[source_ids]
    shown = rows if is_open.all() else rows.take(arrow(np.flatnonzero(is_open)))
    shown = _with_column(shown, "license", pa.array(licenses, pa.string()).take(arrow(source_ids[is_open])))
    shown = _mapped(shown, "source", public_name)
    shown = _mapped(shown, "document", public_name)
    shown = _mapped(shown, "url", public_url)
    shown = _mapped(shown, "title", public_title)
    return shown, np.flatnonzero(~is_open)


class _PublicCopy:
    def __init__(self, dataset: Dataset, rights: Rights, folder: Place) -> None:
        self._dataset = dataset
        self._rights = rights
        self._folder = folder
        self._manifest = dataset.manifest
        self._schema = row_schema(self._manifest.lang, self._manifest.types)
        self._tally = Tally()
        self._withheld: dict[str, list[Shard]] = {}
        self._uncredited = 0
        self._recount = self._manifest.recipe and Recount(self._manifest.recipe)

    def _parted(self, shard: Shard, stubs: list[pa.Table], schema_of_stubs: pa.Schema) -> Iterator[pa.Table]:
        """A shard's open rows. The stubs of the others are added to `stubs`."""
        first_row = 0
        for table in self._dataset.tables(shard, columns=self._schema.names):
            rows = _with_column(table, "license", credible_licenses(table, self._manifest)).cast(self._schema)
            shown, closed = _open_rows(rows, self._rights)
            if not self._manifest.recipe:
                # People's corrections are their own work, and may rewrite a whole sentence, so they get no stub.
                self._tally.add("dropped", LEFT_OUT, count=len(closed))
            elif len(closed):
                hidden = rows.drop_columns(["tokens", "labels"]).take(arrow(closed))
                stubs.append(stubs_for(hidden, first_row + closed, schema_of_stubs))
            first_row += len(rows)
            shown = with_wikipedia_addresses(shown, self._manifest.lang)
            self._uncredited += uncredited_rows(shown)
            yield shown

    def add_shard(self, split: str, shard: Shard) -> None:
        stubs: list[pa.Table] = []
        schema_of_stubs = stub_schema(salt=shard.sha256, dataset_format=self._manifest.format_version)
        shown = self._parted(shard, stubs, schema_of_stubs)
        if self._recount and split == "train":
            shown = self._recount.passing(shown)
        write_rows(self._folder, split, shard.path, self._schema, shown, self._tally)
        if stubs:
            path = shard.path.replace("data/", "withheld/")
            count, checksum = write_tables(self._folder / path, schema_of_stubs, stubs)
            self._withheld.setdefault(split, []).append(Shard(path=path, rows=count, sha256=checksum))

    def finish(self, credit: Credit | None) -> Manifest:
        published_rules = {rule for _, rule, _ in self._tally.keyed("rule")}
        public = _public_manifest(self._manifest, published_rules)
        manifest = manifest_like(public, self._tally, withheld=self._withheld, uncredited=self._uncredited)
        if not manifest.splits and not manifest.withheld:
            raise GecforgeError(
                f"{self._dataset.folder}: none of its text may go out. If it is yours, declare a licence with --license"
            )
        # With no row to count, a dictionary would hold nothing but other people's word lists.
        if self._recount and manifest.splits:
            self._recount.save(self._folder)
        return describe(self._folder, manifest, credit)


def write_public_copy(dataset: Dataset, rights: Rights, folder: Place, credit: Credit | None) -> Manifest:
    """Write a dataset to `folder` that holds the open rows of this one, and stubs for the rest."""
    copy = _PublicCopy(dataset, rights, folder)
    for name, split in dataset.manifest.splits.items():
        for shard in split.shards:
            copy.add_shard(name, shard)
    return copy.finish(credit)
