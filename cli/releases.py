"""Commands that hand a dataset to other people."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import gecforge
from gecforge.cli.options import READING_TEXT, Out, Overwrite, with_options

if TYPE_CHECKING:
    from gecforge.schemas.manifest import Manifest

_SOURCES_SHOWN = 5


def _datasets(arguments: list[str]) -> list[str] | dict[str, str]:
    """The folders, by name if they were given as NAME=DIR."""
    named = [argument.split("=", 1) for argument in arguments if "=" in argument and not Path(argument).exists()]
    if not named:
        return arguments
    by_name = {pair[0]: pair[1] for pair in named}
    if len(by_name) < len(arguments):
        raise gecforge.GecforgeError(f"{', '.join(arguments)}: each dataset needs a name of its own; write NAME=DIR")
    return by_name


def _print_counts(name: str, manifest: "Manifest") -> None:
    from gecforge.pipelines.dataset.licenses import by_license

    shown = sum(split.rows for split in manifest.splits.values())
    withheld = manifest.withheld_rows
    left_out = manifest.dropped["no-licence"].count if "no-licence" in manifest.dropped else 0
    if shown:
        counts = {"rows with their text": shown, "withheld": withheld, "left out": left_out}
        print(f"{name}: " + ", ".join(f"{count:,} {what}" for what, count in counts.items() if count))
    else:
        print(f"{name}: all {withheld:,} rows are withheld, so nothing can be loaded until it is restored.")
    for group in by_license(manifest.sources):
        sources = ", ".join(source or "not named" for source in group.sources[:_SOURCES_SHOWN])
        more = ", ..." if len(group.sources) > _SOURCES_SHOWN else ""
        print(f"  Under {group.name}: {group.rows:,} rows ({sources}{more})")
        if not group.license:
            print("    Add the text of these terms to the release, as LICENSE.")
    if manifest.uncredited:
        print(f"  {manifest.uncredited:,} rows that need credit have no title or url that is safe to publish.")
    if withheld or left_out:
        print("  Text of unknown or closed licence does not go out. If it is yours, declare one with --license.")


def _print_older_revisions(references: list[str], was_erased: bool) -> None:
    print(f"The Hub still serves the earlier release's text, from old revisions under: {', '.join(references)}.")
    if was_erased:
        print("  To withdraw it, delete those on the Hub, or delete the repository and publish again.")
    else:
        print("  To withdraw it, publish again with --overwrite --erase-history. That cannot be undone.")


def publish(
    data: Annotated[list[str], Argument(metavar="[NAME=]DIR...", help="Several become configs of one release.")],
    to: Annotated[str, Option(metavar="DIR|hf://OWNER/NAME", help="A folder, or a repository on the Hub.")],
    license: Annotated[
        list[str] | None,
        Option("--license", "--licence", metavar="[SOURCE=]LICENCE", help="Declare an open one for your own text."),
    ] = None,
    own_terms: Annotated[
        list[str] | None,
        Option(metavar="[SOURCE=]TERMS", help="Send out your own text under terms that are not an open licence."),
    ] = None,
    creator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Whom to cite; repeatable.  [default: the owner on the Hub]")
    ] = None,
    url: Annotated[
        str | None, Option(metavar="ADDRESS", help="Where the release will be found.  [default: its page on the Hub]")
    ] = None,
    public: Annotated[bool, Option("--public", help="On the Hub.  [default: private]")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and list the files, but send and keep nothing.")] = False,
    overwrite: Overwrite = False,
    erase_history: Annotated[
        bool, Option("--erase-history", help="On the Hub, also erase the main branch's old revisions, for good.")
    ] = False,
) -> None:
    """Make a release, with only the text that is known to be free to share."""
    release = gecforge.publish(
        _datasets(data),
        to=to,
        license=license or (),
        own_terms=own_terms or (),
        creator=creator or (),
        url=url,
        public=public,
        dry_run=dry_run,
        overwrite=overwrite,
        erase_history=erase_history,
    )
    if dry_run:
        for name, size in release.files.items():
            print(f"{size:>14,}  {name}")
    visibility = "public" if public else "private"
    where = f"the Hub as {release.to}, {visibility}" if release.is_hub else f"the folder {release.to}"
    print(f"{'Would publish' if dry_run else 'Published'} {len(release.files)} files to {where}.")
    for name, manifest in release.configs.items():
        _print_counts(name, manifest)
    if release.older_revisions:
        _print_older_revisions(release.older_revisions, erase_history)


@with_options(*READING_TEXT, "source", "license", "overwrite")
def restore(
    release: Annotated[str, Argument(metavar="RELEASE", help="A release's folder, or one config's.")],
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Your own copy of the text, as for build.")],
    out: Out,
    **options: Any,
) -> None:
    """Rebuild a release's withheld rows."""
    restored = gecforge.restore(release, inputs, out=out, **options)
    print(f"Wrote {out}: found {restored.found:,} of the {restored.withheld:,} withheld rows.")
