"""The stage that turns the training text's counts into the dictionary that guides injection."""

from collections.abc import Sequence

from gecforge.pipelines.cleaning import Partition, summed
from gecforge.pipelines.dictionaries import load_confusions, load_dictionary, save_dictionary
from gecforge.pipelines.inject import Injector
from gecforge.pipelines.job import Job
from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, Counts, language
from gecforge.pipelines.languages.text import numbers
from gecforge.pipelines.tally import Tally
from gecforge.schemas.errors import GecforgeError

_FOREIGN_FILE = 20  # foreign sentences, with none to keep, that show a file to be in another language
_injectors: dict[str, Injector] = {}


def _check_corpus(job: Job, tally: Tally) -> None:
    name, kept = language(job.recipe.lang).NAME, tally.under("kept")
    for path, foreign in tally.under(FOREIGN_TEXT).items():
        is_all = not kept and 2 * foreign >= sum(tally.under("dropped").values())
        if path not in kept and (foreign >= _FOREIGN_FILE or is_all):
            raise GecforgeError(
                f"{path}: the text is not {name} ({foreign:,} foreign sentences, none to keep); "
                "check --lang and --encoding, or leave the file out"
            )
    if not kept:
        files = ", ".join(file.path for file in job.inputs[:3]) + ", ..." * (len(job.inputs) > 3)
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in tally.under("dropped").items())
        cause = (
            f"no usable {name} sentence (dropped: {reasons})" if tally.counts["documents",] else "the input is empty"
        )
        raise GecforgeError(f"{files}: {cause}")


def make_dictionary(job: Job, so_far: tuple[Sequence[Partition], Sequence[Tally]]) -> Tally:
    """Save the dictionary, and return the sum of the tallies."""
    partitions, tallies = so_far
    tally = Tally.total([*tallies, *(partition.tally for partition in partitions)])
    _check_corpus(job, tally)
    if job.dictionary and job.dictionary.is_dir():
        dictionary = load_dictionary(job.dictionary)
    else:
        counts = summed(Counts(*map(numbers, partition.counts.read().columns)) for partition in partitions)
        dictionary = language(job.recipe.lang).dictionary(counts, job.recipe.dictionary.floor)
        if job.dictionary:
            dictionary = dictionary._replace(confusions=load_confusions(job.dictionary))
    save_dictionary(dictionary, job.folder)
    return tally


def injector_of(job: Job) -> Injector:
    """Made once in each process, from the saved dictionary, so that a Corruptor given that one draws the same."""
    injector = _injectors.get(job.token)
    if injector is None:
        _injectors.clear()
        injector = _injectors[job.token] = Injector(job.recipe, job.seed, load_dictionary(job.folder))
    return injector
