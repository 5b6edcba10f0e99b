"""The trained models that a pipeline runs. `proofreader_of` is the one place where it reaches up into modeling/."""

import os
from collections.abc import Sequence
from typing import Any

from gecforge.schemas.build_options import PathLike, ProofreadingModel, StoredModel
from gecforge.schemas.exceptions import GecforgeError, needing
from gecforge.schemas.recipe import Recipe


def proofreader_of(model: PathLike | ProofreadingModel) -> ProofreadingModel:
    """Check a model's folder, without loading its weights."""
    if not isinstance(model, str | os.PathLike):
        return model
    with needing("train"):
        from gecforge.modeling.proofreading import StoredProofreader

    return StoredProofreader(model)


def recipe_for(models: Sequence[StoredModel], recipe: PathLike | Recipe, lang: str | None, **keys: Any) -> Recipe:
    """Load a recipe, by default in the models' language. A model of another language is refused."""
    from gecforge.pipelines.generators.recipes import load_recipe  # only now, so that a build's workers start sooner

    loaded = load_recipe(recipe, lang or (models[0].lang if models else None), **keys)
    for model in models:
        if model.lang != loaded.lang:
            raise GecforgeError(f"{model.folder}: the model is for {model.lang}, not {loaded.lang}")
    return loaded
