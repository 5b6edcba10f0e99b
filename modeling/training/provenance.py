"""What a model's card records of the datasets that it is trained on."""

import re
from collections.abc import Iterable

from gecforge.pipelines.generators.models import BACK_TRANSLATION
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.protocol import language
from gecforge.schemas.documents import WIKIPEDIA_LICENSE, WIKIPEDIA_SOURCE
from gecforge.schemas.licenses import OTHER_TERMS, open_license
from gecforge.schemas.manifest import Manifest, Source
from gecforge.schemas.model import Card, TrainingData, merged_sources
from gecforge.schemas.recipe import Recipe
from gecforge.storage.paths import built_in

OWN_RECIPE = "own"
# A record's source and licence are free text. Only words are kept: no path, address or markup.
_PLAIN_WORDS = re.compile(r"\w[\w .,'’&+()-]{0,63}")


def plain_words(text: str | None) -> str | None:
    """The text, if a card may show it."""
    return text if text and _PLAIN_WORDS.fullmatch(text) else None


def _shown_source(source: Source) -> Source:
    """As in a release, a source is named only if its text is open."""
    is_wikipedia = (source.name or "").lower() == WIKIPEDIA_SOURCE
    stated = source.license or (WIKIPEDIA_LICENSE if is_wikipedia else None)
    if known := open_license(stated):
        return Source(name=plain_words(source.name), license=known.name, rows=source.rows)
    return Source(name=None, license=OTHER_TERMS if stated else None, rows=source.rows)


def _sources(manifest: Manifest) -> list[Source]:
    """Rows that the manifest does not account for count as having no source and no licence."""
    sources = [_shown_source(source) for source in manifest.sources]
    unlisted = sum(split.rows for split in manifest.splits.values()) - sum(source.rows for source in sources)
    if unlisted > 0:
        sources.append(Source(name=None, license=None, rows=unlisted))
    return merged_sources(sources)


def _recipe_name(recipe: Recipe) -> str:
    """A recipe of the user's may hold their own words, so the card does not quote it."""
    for name in built_in(language(recipe.lang).FOLDER / "recipes"):
        if load_recipe(name, recipe.lang).model_copy(update={"size": recipe.size}) == recipe:
            return name
    return OWN_RECIPE


def training_data(manifests: Iterable[Manifest], earlier: Card | None = None) -> list[TrainingData]:
    """Describe each dataset that has training rows. A model that is trained further keeps its `earlier` ones."""
    found = {data.signature: data for data in earlier.known_training_data} if earlier else {}
    trained_on = {manifest.signature: manifest for manifest in manifests if "train" in manifest.splits}
    for signature, manifest in trained_on.items():
        error_models = [BACK_TRANSLATION] if manifest.error_model else []
        found[signature] = TrainingData(
            signature=signature,
            rows=manifest.splits["train"].rows,
            recipe=_recipe_name(manifest.recipe) if manifest.recipe else None,
            model_labelled=manifest.model_labelled,
            generators=list(dict.fromkeys([*manifest.generators, *error_models])),
            sources=_sources(manifest),
        )
    return list(found.values())
