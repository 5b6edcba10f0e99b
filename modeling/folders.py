"""Write and read a model's folder. No pickle is written or read, and no local path is written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError
from safetensors.torch import save_file

from gecforge.schemas.corrector import CorrectorCard
from gecforge.schemas.detector import WORD2VEC, DetectorCard
from gecforge.schemas.model import COUNTS, ENCODER, LOCAL, MODEL_FORMAT, WEIGHTS, Card
from gecforge.storage.model_card import read_card
from gecforge.storage.model_checks import damaged
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place
from gecforge.storage.switching import apply_umask


@contextmanager
def reading(folder: PathLike) -> Iterator[None]:
    """Around reading a model's files: any failure becomes a message that names the folder."""
    try:
        yield
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        raise damaged(folder, f"{' '.join(str(error).split()):.200}") from None


def signature(folder: PathLike) -> str:
    """Hash the weights of a corrector whose files have been checked. They are read only if its card lacks the hash."""
    with reading(folder):
        checksum = read_card(CorrectorCard, folder).checksums.get(WEIGHTS) or Place.of(Path(folder, WEIGHTS)).sha256()
    return checksum[:16]


def is_on_the_hub(name: str) -> bool:
    """A name like `team/bert` may also be a folder, here or where an earlier model was trained. The cache knows."""
    from huggingface_hub import try_to_load_from_cache

    try:
        return not Path(name).exists() and isinstance(try_to_load_from_cache(name, "config.json"), str)
    except (OSError, ValueError):
        return False


def _without_paths(card: DetectorCard | CorrectorCard) -> dict[str, Any]:
    """Only where a model's encoder, its vectors and its second opinion came from can be a path."""
    fields = card.model_dump()
    network = fields["config"]["network"]
    for table, key in ((network, "encoder"), (fields["config"], "second_opinion")):
        if table.get(key) and not is_on_the_hub(table[key]):
            table[key] = LOCAL
    if network.get("vectors") not in (None, WORD2VEC):
        network["vectors"] = LOCAL
    return fields


def write_card(folder: Path, card: Card) -> None:
    (folder / card.FILE).write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")


def save_model(
    folder: Path,
    card: DetectorCard | CorrectorCard,
    network: Any,
    tokenizer: Any = None,
    counts: dict[str, np.ndarray] | None = None,
    others: Mapping[str, bytes] | None = None,
) -> None:
    """The weights, what rebuilds the network's `encoder` if it has one, and last the card, which lists them."""
    folder.mkdir(parents=True, exist_ok=True)
    # On CUDA an LSTM's weights are views of one buffer, which safetensors refuses.
    tensors = {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in network.state_dict().items()}
    save_file(tensors, folder / WEIGHTS)
    files = [WEIGHTS]
    if counts is not None:
        safetensors.numpy.save_file(counts, folder / COUNTS)
        files.append(COUNTS)
    for name, content in (others or {}).items():
        (folder / name).write_bytes(content)
        files.append(name)
    apply_umask(Place.of(folder), files)  # safetensors makes a file that only its owner can read.
    if network.encoder is not None:
        from gecforge.modeling.encoder_files import save_encoder_files  # transformers takes seconds to import

        names = save_encoder_files(folder / ENCODER, network.encoder.config, tokenizer)
        files += [f"{ENCODER}/{name}" for name in names]
    checksums = {name: Place.of(folder / name).sha256() for name in files}
    written = {"format_version": MODEL_FORMAT, "files": files, "checksums": checksums}
    write_card(folder, type(card).model_validate(_without_paths(card) | written))
