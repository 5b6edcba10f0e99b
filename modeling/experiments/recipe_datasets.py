"""Build the datasets of `experiment recipes`: alike in all but their errors, and free of the test's sentences."""

import json
import shutil
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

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


class Corpus(NamedTuple):
    """Clean text, and how to read it."""

    paths: Sequence[str]
    format: str | None
    text_column: str | None
    encoding: str
    keep_script: bool


class RecipeDatasets:
    """Each is kept under a name that follows from all its causes. The builds share one cleaned corpus, by its cache."""

    def __init__(
        self,
        folder: Path,
        corpus: Corpus,
        gold: Gold,
        generators: Mapping[str, Generator] | None,
        backtranslator: ErrorModel | None,
    ) -> None:
        for path in corpus.paths:
            if folder.resolve().is_relative_to(Path(path).expanduser().resolve()):
                raise GecforgeError(f"{folder}: lies in the corpus {path}, and would become part of it; name another")
        self._folder = folder / "datasets"
        self._corpus = corpus
        self._stamps = sorted((file.name, file.stamp()) for file in find_inputs(corpus.paths)[0])
        self._lang = gold.lang
        self._test_sentences = sorted({*gold.sources, *gold.reference_texts})
        self._generators = dict(generators or {})
        self._backtranslator = backtranslator
        self._makers = self._generators | ({BACK_TRANSLATION: backtranslator} if backtranslator else {})

    def loaded(self, recipes: Mapping[str, RecipeLike], rows: int) -> dict[str, Recipe]:
        """With one size and the same splits, and one row for a sentence. Raises if one of them cannot be built."""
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
        # Nothing shows that a plain function is still the same one, so its dataset is built anew.
        signatures = [getattr(self._makers.get(name), "signature", uuid.uuid4()) for name in self._used_by(recipe)]
        out = self._folder / key_of(
            self._lang, recipe, signatures, self._stamps, self._corpus[1:], self._test_sentences
        )
        if (out / MANIFEST).exists():
            return out
        with making_folder(self._folder):
            self._build_at_most(recipe, out)
            manifest = read_manifest(out)
            if "validation" not in manifest.splits:
                shutil.rmtree(out)  # Nothing can be trained on it.
                raise GecforgeError(
                    f"{', '.join(self._corpus.paths)}: of so few documents ({manifest.documents:,}), none fell to the "
                    "validation split; give more text, or cut it into more documents"
                )
        return out

    def _build_at_most(self, recipe: Recipe, out: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            test_set = Path(scratch, "test.jsonl")
            test_set.write_text("".join(json.dumps({"text": text}) + "\n" for text in self._test_sentences))
            try:
                self._build(recipe, test_set, out)
            except GecforgeError as error:
                if _TOO_FEW_SENTENCES not in str(error):
                    raise
                self._build(recipe.model_copy(update={"size": None}), test_set, out)

    def _build(self, recipe: Recipe, test_set: Path, out: Path) -> None:
        build(
            self._corpus.paths,
            out=out,
            recipe=recipe,
            exclude=test_set,
            generators={name: self._generators[name] for name in self._used_by(recipe) if name in self._generators},
            backtranslator=self._backtranslator if BACK_TRANSLATION in recipe.generators else None,
            format=self._corpus.format,
            text_column=self._corpus.text_column,
            encoding=self._corpus.encoding,
            keep_script=self._corpus.keep_script,
        )

    def _used_by(self, recipe: Recipe) -> list[str]:
        return [name for name in recipe.generators if name in self._makers]
