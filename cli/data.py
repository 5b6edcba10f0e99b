"""Commands that build a dataset, show it and export it."""

import sys
import threading
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import gecforge
from gecforge.cli.options import Generators, Json, with_options
from gecforge.schemas.build_options import FLAGS
from gecforge.schemas.exceptions import GecforgeError, needing

Dataset = Annotated[str, Argument(metavar="DIR", help="A dataset.")]
Split = Annotated[str | None, Option(help="[default: the first, usually train]")]
FORMAT_HELP = "m2, conll, tsv or jsonl; source or target, for line-aligned files; chat or preference, for tuning."
INSTRUCTION_HELP = (
    "For chat and preference: the system message. With {text} in it, the user's message.  "
    "[default: one in the text's language]"
)


@with_options(*FLAGS)
def build(
    context: Context,
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="Files, folders or globs.  [default: a bundled sample]")
    ] = None,
    *,
    no_cache: Annotated[bool, Option("--no-cache", help="Keep no cleaned corpus, and use none.")] = False,
    backtranslate: Annotated[Path | None, Option(metavar="MODEL", help="Make the errors with this model.")] = None,
    generator: Generators = None,
    **options: Any,
) -> None:
    """Build a dataset from clean text. Options after -- go to Beam."""
    from gecforge.cli.display import print_summary, progress_bar
    from gecforge.schemas.manifest import FOUND
    from gecforge.storage.dataset import read_manifest

    started = time.perf_counter()
    if no_cache:
        if options["cache"]:
            raise GecforgeError("--cache and --no-cache contradict each other; give one")
        options["cache"] = False
    if backtranslate:
        options["backtranslator"] = gecforge.Backtranslator(backtranslate)
    if generator:
        from gecforge.pipelines.generators.functions import named_functions

        options["generators"] = named_functions(generator)
    with progress_bar() as progress:
        manifest = gecforge.build(inputs or None, beam_options=context.obj or (), progress=progress, **options)
    print_summary(manifest, options["out"])
    if manifest.found_rows:
        found = f"{options['out'].rstrip('/')}/{FOUND}"
        print()
        print_summary(read_manifest(found), found)
    elif manifest.proofreader:
        print("The model found no error to save.")
    print(f"Took {time.perf_counter() - started:.1f} s.", file=sys.stderr)


def cluster(
    workers: Annotated[int | None, Option(min=1, help="Processes.  [default: one for each core]")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8786,
) -> None:
    """Start a Dask scheduler and workers on this machine, for build --dask. Ctrl-C stops them."""
    with needing("dask"):
        from gecforge.pipelines.beam.dask_cluster import key_file_of, loopback_cluster

    with loopback_cluster(workers, port) as address, suppress(KeyboardInterrupt):
        print(address, flush=True)
        print(f"Its key is in {key_file_of(address.rpartition(':')[2])}", file=sys.stderr)
        threading.Event().wait()


def show(
    folder: Dataset,
    rows: Annotated[int, Option("--rows", "-n", min=0, help="How many examples.")] = 10,
    split: Split = None,
    kind: Annotated[str | None, Option("--type", "--rule", help="Only errors of this type or rule.")] = None,
    json: Json = False,
) -> None:
    """Print rows of a dataset, with their errors in colour and explained."""
    from gecforge.cli.display import print_examples, print_json
    from gecforge.pipelines.dataset.viewing import examples
    from gecforge.storage.dataset import read_manifest

    shown = islice(examples(folder, split, kind), rows)
    if json:
        print_json(shown)
    else:
        manifest = read_manifest(folder)
        print_examples(shown, gecforge.Explainer(manifest.lang, manifest.recipe, language="en"))


def export(
    folder: Dataset,
    format: Annotated[str, Option("--format", "-f", help=FORMAT_HELP)],
    split: Split = None,
    tokenized: Annotated[
        bool, Option("--tokenized", help="For source and target: put a space between all tokens, as GECToR needs.")
    ] = False,
    instruction: Annotated[str | None, Option(metavar="TEXT", help=INSTRUCTION_HELP)] = None,
    explanations: Annotated[
        str | None, Option(metavar="CODE", help="For chat: explain the corrections, in the text's language or in en.")
    ] = None,
) -> None:
    """Print one split in another format."""
    text = gecforge.export(
        folder, format, split, tokenized=tokenized, instruction=instruction, explanations=explanations
    )
    sys.stdout.buffer.writelines(text.utf8)
    if text.counts:
        from gecforge.cli.display import listing

        sys.stdout.buffer.flush()
        print(f"Rows by their rejected answer: {listing(text.counts)}", file=sys.stderr)
