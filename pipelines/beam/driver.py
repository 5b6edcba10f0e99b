"""Turn a build's options into a job, run it, and move the dataset into place."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace

from gecforge.pipelines.beam import runners
from gecforge.pipelines.beam.corpus_cache import CORPUS_INDEX, corpus_place, key_of, proofreader_key, using
from gecforge.pipelines.beam.job import GIVEN_DICTIONARY, TEST_SETS, Job, partitions_for
from gecforge.pipelines.beam.local_pool import local_run, stop_workers
from gecforge.pipelines.beam.models import recipe_for
from gecforge.pipelines.beam.results import is_whole
from gecforge.pipelines.beam.runner_kinds import RunnerKind
from gecforge.pipelines.beam.tasks.finishing import finishes_alone
from gecforge.pipelines.beam.tasks.reading import FileTask
from gecforge.pipelines.generators.dictionary_files import given_dictionary
from gecforge.pipelines.generators.functions import Generator, with_shares
from gecforge.pipelines.generators.models import BACK_TRANSLATION, ModelGenerator
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.readers.files import Input, find_inputs
from gecforge.pipelines.readers.options import ReadOptions
from gecforge.pipelines.stages.clean import longest_of
from gecforge.pipelines.stages.decontaminate import read_test_sets
from gecforge.schemas.build_options import BuildOptions, ProofreadingModel, StoredModel
from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.schemas.manifest import MANIFEST, Manifest
from gecforge.schemas.recipe import Recipe
from gecforge.storage.dataset import DATASET, read_manifest
from gecforge.storage.places import Place
from gecforge.storage.staging import Draft, saved_work, staged

_NAMED_INPUTS = 3  # in a message about all of them


def drive(
    options: BuildOptions,
    proofreader: ProofreadingModel | None,
    flags: Sequence[str],
    stamps: Mapping[Input, str],
    skipped: list[str],
    token: str,
) -> Manifest:
    """`stamps` has each input file, and a value that changes with its contents. Without any, the sample is built."""
    runner = RunnerKind.of(flags)
    generators = _generators(options)
    models = [model for model in (options.backtranslator, proofreader) if model]
    recipe = with_shares(recipe_for(models, options.recipe, options.lang, size=options.size), generators)
    if not stamps:
        [sample], _ = find_inputs(language(recipe.lang).FOLDER / "data" / "sample.txt")
        stamps = {sample: sample.stamp()}
        options = replace(options, source=options.source or "gecforge-sample", license=options.license or "CC0 1.0")
    files = [FileTask(str(at), _reachable(file, runner), stamp) for at, (file, stamp) in enumerate(stamps.items())]
    reading = _reading(options)
    text_language = language(recipe.lang, keep_script=options.keep_script)
    tests = read_test_sets(options.exclude or (), text_language, options.encoding)
    files_for_workers = {TEST_SETS: tests.packed()} | _given_dictionary(options, recipe)
    partitions = partitions_for(list(stamps))

    # Three keys name what can be reused: the cleaned corpus, its splits and counts, and a stopped build's work.
    contents = sorted((file.name, stamp) for file, stamp in stamps.items())
    cleaning = longest_of(recipe), files_for_workers[TEST_SETS], proofreader_key(proofreader)
    corpus_key = key_of(recipe.lang, contents, reading, partitions, cleaning)
    shares = (recipe.splits.validation.share, recipe.splits.test.share)
    splits_key = key_of(recipe.lang, shares, recipe.confusions, recipe.patterns, recipe.protect)
    # Nothing shows that a plain function is still the same one, so its rows are never taken over from a stopped run.
    signatures = {name: getattr(generator, "signature", token) for name, generator in generators.items()}
    cached_corpus = corpus_place(corpus_key, options.cache, list(stamps), runner, proofreader is not None)
    build_key = key_of(
        recipe.lang,
        (corpus_key, cached_corpus, files, skipped, runner),
        (recipe, signatures, options.seed, options.shards, options.skip_bad, files_for_workers),
    )
    # Work that no later run can find is not kept, unless the job may still be using it when the driver ends.
    keeps_work = token not in signatures.values() or not runner.shuffles_in_memory

    reached = [Place(task.file.path) for task in files] + ([cached_corpus] if cached_corpus else [])
    never_replaced = [file.path for file in (*stamps, *tests.files)] + _other_inputs(options, cached_corpus, models)
    # These are loaded from their files, and not pickled whole.
    stored = [f"generator {name}" for name, generator in generators.items() if hasattr(generator, "signature")]
    stored += ["--proofread"] if proofreader else []
    with (
        runners.checked_pipeline(flags, options.out, reached, stored) as pipeline,
        staged(options.out, DATASET, options.overwrite, never_replaced, build_key if keeps_work else "") as draft,
        using(cached_corpus, draft.work) if cached_corpus else nullcontext(),
    ):
        job = Job(
            token=token,
            runner=runner,
            inputs=_named(list(stamps)),
            input_bytes=sum(file.size for file in stamps),
            skipped_files=skipped,
            reading=reading,
            most_bad_records=options.skip_bad,
            recipe=recipe,
            generators=generators,
            error_model=options.backtranslator.signature if options.backtranslator else None,
            proofreader=proofreader,
            seed=options.seed,
            shards=options.shards,
            partitions=partitions,
            corpus=cached_corpus or _uncached_corpus(draft, corpus_key),
            splits=(cached_corpus or draft.work) / f"splits-{splits_key}",
            draft=draft,
        )
        for name, content in files_for_workers.items():
            job.file(name).write(content)
        try:
            runners.run(pipeline, job, files)
            _delete_spill_in_parallel(job)
        finally:
            stop_workers(token)  # before their folder is moved or removed
        return _manifest_of_finished(job)


def _uncached_corpus(draft: Draft, key: str) -> Place:
    """Its folder in this run's work, unless a stopped build with another seed, size or recipe has the same one."""
    folders = [work / f"corpus-{key}" for work in (draft.work, *saved_work(draft.out, DATASET))]
    return next((folder for folder in folders if is_whole(folder / CORPUS_INDEX)), folders[0])


def _reading(options: BuildOptions) -> ReadOptions:
    return ReadOptions(
        format=options.format,
        text_column=options.text_column,
        no_header=options.no_header,
        encoding=options.encoding,
        source=options.source,
        license=options.license,
        keep_script=options.keep_script,
        is_tolerant=options.skip_bad > 0,
    )


def _generators(options: BuildOptions) -> dict[str, Generator]:
    generators: dict[str, Generator] = dict(options.generators or {})
    if options.backtranslator:
        if BACK_TRANSLATION in generators:
            raise GecforgeError(f"generator {BACK_TRANSLATION}: --backtranslate has that name; choose another")
        generators[BACK_TRANSLATION] = ModelGenerator(options.backtranslator)
    return generators


def _reachable(file: Input, runner: RunnerKind) -> Input:
    """Make the path absolute for a cluster's workers, which have another current folder."""
    return file if runner.is_local else replace(file, path=Place(file.path).resolved().path)


def _given_dictionary(options: BuildOptions, recipe: Recipe) -> dict[str, bytes]:
    """The files of --dictionary, by their names in the work folder."""
    if not options.dictionary:
        return {}
    files = given_dictionary(Place.of(options.dictionary), recipe)
    return {f"{GIVEN_DICTIONARY}/{name}": content for name, content in files.items()}


def _other_inputs(options: BuildOptions, cached_corpus: Place | None, models: Sequence[StoredModel]) -> list[str]:
    """What else the build reads, and so must not replace."""
    recipe_file = None if isinstance(options.recipe, Recipe) else options.recipe
    model_folders = [model.folder for model in models]
    return [str(path) for path in (recipe_file, options.dictionary, cached_corpus, *model_folders) if path]


def _named(files: Sequence[Input]) -> str:
    paths = [file.shown for file in files[:_NAMED_INPUTS]]
    return ", ".join(paths) + (", ..." if len(files) > _NAMED_INPUTS else "")


def _delete_spill_in_parallel(job: Job) -> None:
    """The spill is twice the size of the corpus, and the driver would take a second over each few gigabytes."""
    if pool := local_run(job.token).pool:
        list(pool.map(Place.delete, [job.spill_folder / name for name in job.spill_folder.listing()]))


def _manifest_of_finished(job: Job) -> Manifest:
    if (job.draft.folder / MANIFEST).size() is not None:
        return read_manifest(job.draft.folder)
    # Only a job that has put its dataset in place deletes what the driver left for it.
    if finishes_alone(job) and job.file(TEST_SETS).size() is None:
        return read_manifest(job.draft.out)
    raise Interrupted(f"{job.draft.shown}: the job ended without a dataset. Can its workers write there?")
