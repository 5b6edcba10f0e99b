"""The build's last step: describe the dataset, and put it in place."""

import orjson

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.spill import recall
from gecforge.pipelines.dataset.manifest import describe, manifest_of
from gecforge.pipelines.readers.documents import BAD_RECORD
from gecforge.pipelines.stages.build_dictionary import TOTALS
from gecforge.pipelines.stages.deduplicate import Group
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.tally import Tally
from gecforge.schemas.exceptions import Interrupted
from gecforge.schemas.manifest import Manifest

SET_ASIDE = "set-aside.jsonl"


def finish(job: Job, shards: Group) -> Manifest:
    if not (totals := recall(job.file(TOTALS))):
        raise Interrupted(f"{job.file(TOTALS)}: a temporary file was lost; run the command again")
    tally, folder = Tally.total([totals[0].tally, shards.tally()]), job.draft.folder
    tally.drop("not-a-data-file", Text.of(job.skipped_files))
    signature = job.error_model.signature if job.error_model else None
    manifest = manifest_of(job.recipe.lang, tally, job.recipe, seed=job.seed, error_model=signature)
    if bad := tally.keyed(BAD_RECORD):
        lines = (
            {"file": name, "line": int(line), "cause": cause, "record": typed} for name, line, cause, typed, _ in bad
        )
        (folder / SET_ASIDE).write(b"".join(orjson.dumps(line) + b"\n" for line in lines))
    for stray in (name for name in folder.listing() if name.endswith(".draft")):
        (folder / stray).delete()  # left by a writer that was killed
    describe(folder, manifest)
    if folder.is_remote:
        job.draft.commit()  # here, since a cluster's job outlives its driver
    return manifest
