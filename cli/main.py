"""The `gecforge` command. Each command imports what it needs when it runs, so that --help is quick."""

import atexit
import gc
import os
import signal
import sys

import typer

from gecforge.cli import corrupt, crawl, data, evaluate, export, learn, models, pairs, releases, score, training
from gecforge.schemas.exceptions import GecforgeError

app = typer.Typer(
    help="Make labelled grammatical errors from clean text.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(crawl.crawl)
app.command()(data.build)
app.command()(data.cluster)
app.command()(corrupt.corrupt)
app.command()(data.show)
app.command("import")(pairs.import_pairs)
app.command()(learn.learn)
app.command()(score.score)
app.add_typer(training.train, name="train")
app.command()(evaluate.evaluate)
app.command()(models.detect)
app.command()(models.correct)
app.command()(training.experiment)
app.command()(export.export)
app.command()(releases.publish)
app.command()(releases.restore)


def main() -> None:
    # NumPy multiplies no large matrix here, and idle BLAS threads cost time at every start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Searching what imports create for garbage, again and again and at exit, would slow every short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:]
    cut = arguments.index("--") if arguments[:1] == ["build"] and "--" in arguments else len(arguments)
    try:
        app(arguments[:cut], prog_name="gecforge", obj=arguments[cut + 1 :])
    except GecforgeError as error:
        sys.exit(f"gecforge: {error}")
    except OSError as error:  # such as a full disk behind standard output
        sys.exit(f"gecforge: {error.filename or 'cannot write'}: {error.strerror or error}")
