"""Write the part of one dataset that may go out. Each file is made anew from allowed parts; none is copied."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from gecforge.pipelines.dataset.card import Credit
from gecforge.pipelines.dataset.manifest import describe, manifest_like
from gecforge.pipelines.dataset.shards import mapped, sources_of, with_column, write_rows, write_tables
from gecforge.pipelines.generators.catalogue import built_in_rules, built_in_substitutions
from gecforge.pipelines.generators.models import BACK_TRANSLATION
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.releases.crediting import uncredited_rows, with_wikipedia_addresses
from gecforge.pipelines.releases.origins import public_name, public_title, public_url
from gecforge.pipelines.releases.recounting import recount_dictionary
from gecforge.pipelines.releases.rights import Rights, with_credible_licenses
from gecforge.pipelines.releases.withholding import stubs_for
from gecforge.pipelines.text.batch import arrow
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Drop, Manifest, Omitted, Shard
from gecforge.schemas.recipe import Noise, Recipe
from gecforge.schemas.rows import row_schema
from gecforge.storage.dataset import Dataset
from gecforge.storage.places import Place

LEFT_OUT = "no-licence"  # the reason under which imported or found pairs that may not go out are counted

_PUBLIC_FORMS = {"source": public_name, "document": public_name, "url": public_url, "title": public_title}
# The keys that hold only numbers and gecforge's own names. A key that is added later stays out until it is listed.
_PUBLIC_RECIPE_KEYS = {
    "format_version",
    "lang",
    "size",
    "clean",
    "errors_per_sentence",
    "longest_sentence",
    "usual_length",
    "variants",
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
    "proofreader",
    "model_labelled",
    "given_dictionary",
}


def _built_in_rules(lang: str) -> set[str]:
    names = (rule.name for rules in (built_in_rules(lang), built_in_substitutions(lang)) for rule in rules)
    return {"confusion", "other", BACK_TRANSLATION, *names}


def _public_noise(recipe: Recipe) -> Iterator[Noise]:
    """The kinds of noise, with only the rates of the built-in rules. A kind that has none of those stays out."""
    built_in = {rule.name for rule in built_in_substitutions(recipe.lang)}
    for kind in recipe.noise:
        if rates := {name: rate for name, rate in kind.rates.items() if name in built_in}:
            yield kind.model_copy(update={"rates": rates})


def _public_recipe(recipe: Recipe) -> Recipe:
    """Remove the user's own words, which no licence covers: their rules, explanations and protected phrases."""
    built_in = _built_in_rules(recipe.lang)
    rules = {name: weight for name, weight in recipe.rules.items() if name in built_in}
    # A type of the user's own would be unknown without its rules. Its name is no secret, since the labels hold it.
    types = {name: weight for name, weight in recipe.types.items() if name in language(recipe.lang).TYPES}
    mix = {
        "rules": rules,
        "types": types if any(types.values()) else recipe.types,
        "noise": list(_public_noise(recipe)),
    }
    return Recipe.model_validate(recipe.model_dump(include=_PUBLIC_RECIPE_KEYS) | mix)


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


def _open_rows(rows: pa.Table, rights: Rights) -> tuple[pa.Table, np.ndarray]:
    """The rows that may go out, as they go out; and the indices of the others."""
    sources, source_ids = sources_of(rows)
    licenses = [rights.license(*source) for source in sources]
    is_open = np.array([license is not None for license in licenses])[source_ids]
    shown = rows if is_open.all() else rows.take(arrow(np.flatnonzero(is_open)))
    shown = with_column(shown, "license", pa.array(licenses, pa.string()).take(arrow(source_ids[is_open])))
    for name, public_form in _PUBLIC_FORMS.items():
        shown = with_column(shown, name, mapped(shown[name], public_form))
    return shown, np.flatnonzero(~is_open)


def _parted(dataset: Dataset, shard: Shard, rights: Rights, stubs: list[pa.Table], tally: Tally) -> Iterator[pa.Table]:
    """A shard's open rows. The stubs of the others are added to `stubs`."""
    manifest = dataset.manifest
    schema = row_schema(manifest.lang, manifest.types)
    first_row = 0
    for table in dataset.tables(shard, columns=schema.names):
        rows = with_credible_licenses(table, manifest).cast(schema)
        shown, closed = _open_rows(rows, rights)
        if not manifest.recipe:
            # People's corrections are their own work, and may rewrite a whole sentence, so they get no stub. Nor do
            # a model's: a stub's key is the target, which no copy of the text holds.
            tally.add("dropped", LEFT_OUT, count=len(closed))
        elif len(closed):
            hidden = rows.drop_columns(["tokens", "labels"]).take(arrow(closed))
            stubs.append(stubs_for(hidden, first_row + closed, shard.sha256, manifest.format_version))
        first_row += len(rows)
        shown = with_wikipedia_addresses(shown, manifest.lang)
        tally.add("uncredited", count=uncredited_rows(shown))
        yield shown


def write_public_copy(dataset: Dataset, rights: Rights, folder: Place, credit: Credit | None) -> Manifest:
    """Write a dataset to `folder` that holds the open rows of this one, and stubs for the rest."""
    built = dataset.manifest
    schema = row_schema(built.lang, built.types)
    tally = Tally()
    withheld: dict[str, list[Shard]] = {}
    for name, split in built.splits.items():
        for shard in split.shards:
            stubs: list[pa.Table] = []
            write_rows(folder, name, shard.path, schema, _parted(dataset, shard, rights, stubs, tally), tally)
            if stubs:
                path = shard.path.replace("data/", "withheld/")
                count, checksum = write_tables(folder / path, stubs[0].schema, stubs)
                withheld.setdefault(name, []).append(Shard(path=path, rows=count, sha256=checksum))

    public = _public_manifest(built, published_rules={rule for _, rule, _ in tally.keyed("rule")})
    manifest = manifest_like(public, tally, withheld=withheld, uncredited=tally.counts["uncredited",])
    if not manifest.splits and not manifest.withheld:
        raise GecforgeError(
            f"{dataset.folder}: none of its text may go out. If it is yours, declare a licence with --license"
        )
    recount_dictionary(Dataset(folder, manifest))
    return describe(folder, manifest, credit)
