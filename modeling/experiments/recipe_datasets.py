"""Build the datasets of `experiment recipes`: alike in all but their errors, and free of the test's sentences."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gecforge.pipelines.beam.building import build
from gecforge.pipelines.beam.corpus_cache import key_of
from gecforge.pipelines.generators.catalogue import default_settings
from gecforge.pipelines.generators.functions import Generator, with_shares
from gecforge.pipelines.generators.models import BACK_TRANSLATION
from gecforge.pipelines.generators.recipes import RecipeLike, load_recipe
from gecforge.pipelines.metrics.gold import Gold
from gecforge.pipelines.readers.files import find_inputs
from gecforge.schemas.build_options import ErrorModel
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import MANIFEST
from gecforge.schemas.recipe import Recipe
from gecforge.storage.dataset import read_manifest
from gecforge.storage.saved_work import making_folder

_TOO_FEW_SENTENCES = "the corpus is too small"  # as a sized build says it


class RecipeDatasets:
    """Keeps each dataset under a hash of all its causes. The builds share one cleaned corpus, by its cache."""

    def __init__(
        self,
        folder: Path,
        corpus: Sequence[str],
        reading: Mapping[str, Any],  # the keywords of `build` that say how to read the corpus
        gold: Gold,
        generators: Mapping[str, Generator] | None,
        backtranslator: ErrorModel | None,
    ) -> None:
        for path in corpus:
            if folder.resolve().is_relative_to(Path(path).expanduser().resolve()):
                raise GecforgeError(f"{folder}: lies in the corpus {path}, and would become part of it; name another")
        self._folder = folder / "datasets"
        self._corpus = corpus
        self._reading = reading
        self._stamps = sorted((file.name, file.stamp()) for file in find_inputs(corpus)[0])
        self._lang = gold.lang
        self._test_sentences = sorted({*gold.sources, *gold.reference_texts})
        self._generators = dict(generators or {})
        self._backtranslator = backtranslator
        self._makers = self._generators | ({BACK_TRANSLATION: backtranslator} if backtranslator else {})

    def loaded(self, recipes: Mapping[str, RecipeLike], rows: int) -> dict[str, Recipe]:
        """Load the recipes with one size, the same splits and one row a sentence. Raises if one cannot be built."""
        alike = {"size": rows, "variants": 1, "splits": default_settings(self._lang)["splits"]}
        loaded = {name: load_recipe(recipe, self._lang, **alike) for name, recipe in recipes.items()}
        for recipe in loaded.values():
            with_shares(recipe, self._makers.keys() & recipe.generators)
        for name in self._makers:
            if not any(name in recipe.generators for recipe in loaded.values()):
                raise GecforgeError(f"generator {name}: no recipe's [generators] gives it a share")
        return loaded

    def built(self, recipe: Recipe) -> Path:
        """The folder of the recipe's dataset. It is built unless it is there. A small corpus gives all it has."""
        makers = [self._makers[name] for name in recipe.generators if name in self._makers]
        # Nothing shows that a plain function is still the same one, so its dataset is built anew.
        signatures = [getattr(maker, "signature", uuid.uuid4()) for maker in makers]
        out = self._folder / key_of(self._lang, recipe, signatures, self._stamps, self._reading, self._test_sentences)
        if (out / MANIFEST).exists():
            return out
        with making_folder(self._folder):
            self._build_at_most(recipe, out)
            manifest = read_manifest(out)
            if "validation" not in manifest.splits:
                shutil.rmtree(out)  # Nothing can be trained on it.
                raise GecforgeError(
                    f"{', '.join(self._corpus)}: of so few documents ({manifest.documents:,}), none fell to the "
                    "validation split; give more text, or cut it into more documents"
                )
        return out

    def _build_at_most(self, recipe: Recipe, out: Path) -> None:
        generators = {name: self._generators[name] for name in recipe.generators if name in self._generators}
        backtranslator = self._backtranslator if BACK_TRANSLATION in recipe.generators else None
        options = {"generators": generators, "backtranslator": backtranslator, **self._reading}
        with tempfile.TemporaryDirectory() as scratch:
            test_set = Path(scratch, "test.jsonl")
            test_set.write_text("".join(json.dumps({"text": text}) + "\n" for text in self._test_sentences))
            build_with = partial(build, self._corpus, out=out, exclude=test_set, **options)
            try:
                build_with(recipe=recipe)
            except GecforgeError as error:
                if _TOO_FEW_SENTENCES not in str(error):
                    raise
                build_with(recipe=recipe.model_copy(update={"size": None}))
