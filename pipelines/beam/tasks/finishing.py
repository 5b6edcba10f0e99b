"""The build's last steps: describe the dataset and, where the job may outlive its driver, put it in place."""

import json
from collections import Counter

from gecforge.pipelines.beam.job import GIVEN_DICTIONARY, Job
from gecforge.pipelines.beam.results import Group, Result, required
from gecforge.pipelines.beam.tasks.corpus import tests_of
from gecforge.pipelines.dataset.manifest import describe, manifest_of
from gecforge.pipelines.generators.dictionary_files import CONFUSIONS
from gecforge.pipelines.generators.outcomes import check_generators, rule_counts
from gecforge.pipelines.readers.documents import BAD_RECORD
from gecforge.pipelines.stages.mine import found_types
from gecforge.pipelines.stages.roles import OF_CORRECTION
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.manifest import FOUND, Manifest
from gecforge.schemas.rows import label_names
from gecforge.storage.dataset import SET_ASIDE


def finishes_alone(job: Job) -> bool:
    """Whether the job itself puts the dataset in place and clears up. On a disk the driver does, as it has the lock."""
    return job.draft.out.is_remote and not job.runner.shuffles_in_memory


def finish(job: Job, shards: Group) -> Result:
    """Write the card, the report and the manifest."""
    results = [required(job.corpus_index), required(job.splits_index), shards.merged()]
    tally = Tally.total(result.tally for result in results)
    check_generators(tally.counts)
    tally.drop("not-a-data-file", Text.of(job.skipped_files))
    if bad_records := tally.keyed(BAD_RECORD):
        lines = (
            json.dumps({"file": name, "line": int(line), "cause": cause, "record": typed}, ensure_ascii=False) + "\n"
            for name, line, cause, typed, _ in bad_records
        )
        (job.draft.folder / SET_ASIDE).write("".join(lines).encode(errors="backslashreplace"))
    manifest = manifest_of(
        job.recipe.lang,
        tally,
        job.recipe,
        keep_script=job.reading.keep_script,
        seed=job.seed,
        excluded=tests_of(job).report(tally),
        rules=rule_counts(job.recipe, tally.counts),
        error_model=job.error_model,
        proofreader=job.proofreader.signature if job.proofreader else None,
        given_dictionary=(job.file(GIVEN_DICTIONARY) / CONFUSIONS).size() is not None,
    )
    if job.proofreader:
        manifest = _with_found(job, manifest, tally, found_types(job.language, job.proofreader.types))
    describe(job.draft.folder, manifest)
    if finishes_alone(job):
        job.draft.commit()
    return Result("manifest")


def _with_found(job: Job, built: Manifest, tally: Tally, types: list[str]) -> Manifest:
    """Describe the dataset of found errors, if it has rows. Give the build's manifest, less the corrections' drops."""
    written = Tally(Counter({key[1:]: count for key, count in tally.counts.items() if key[0] == FOUND}))
    found = manifest_of(built.lang, written, model_labelled=True)
    if not found.splits:
        return built
    own_drops = {reason: drop for reason, drop in built.dropped.items() if not reason.startswith(OF_CORRECTION)}
    drops = {name.removeprefix(OF_CORRECTION): drop for name, drop in built.dropped.items() if name not in own_drops}
    shared = {name: getattr(built, name) for name in ("keep_script", "inputs", "documents", "excluded", "proofreader")}
    describe(
        job.draft.folder / FOUND, found.model_copy(update=shared | {"labels": label_names(types), "dropped": drops})
    )
    rows = sum(split.rows for split in found.splits.values())
    return built.model_copy(update={"dropped": own_drops, "found_rows": rows})
