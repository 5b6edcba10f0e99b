"""Commands that hand a dataset to other tools and people."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import gecforge
from gecforge.cli.options import Encoding, Out, Overwrite, TextColumn


def publish(
    data: Annotated[list[str], Argument(metavar="[NAME=]DIR...", help="Several become configs of one release.")],
    to: Annotated[
        str, Option(metavar="FOLDER|HUB_REPO", help="OWNER/NAME is on the Hub, unless OWNER is a folder here.")
    ],
    license: Annotated[
        list[str] | None,
        Option("--license", "--licence", metavar="[SOURCE=]LICENCE", help="Declare one for your own text."),
    ] = None,
    public: Annotated[bool, Option("--public", help="On the Hub.  [default: private]")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Check and list the files, but send and keep nothing.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Make a release, without the text that may not be redistributed."""
    pairs = [
        own.split("=", 1) if "=" in own and not Path(own).exists() else [Path(own).resolve().name, own] for own in data
    ]
    is_named = any(folder not in data for _, folder in pairs)
    if is_named and len({name for name, _ in pairs}) < len(pairs):
        raise gecforge.GecforgeError(f"{', '.join(data)}: each dataset needs a name of its own")
    named = dict(map(tuple, pairs)) if is_named else data  # type: ignore[arg-type]
    release = gecforge.publish(named, to=to, license=license or (), public=public, dry_run=dry_run, overwrite=overwrite)
    for name, size in release.files.items() if dry_run else ():
        print(f"{size:>14,}  {name}")
    where = f"the Hub as {release.to}, {'public' if public else 'private'}" if release.is_hub else release.to
    print(f"{'Would publish' if dry_run else 'Published'} {len(release.files)} files to {where}.")
    for name, own in release.configs.items():
        counts = {"rows with their text": sum(split.rows for split in own.splits.values())}
        counts["withheld"] = sum(shard.rows for shards in own.withheld.values() for shard in shards)
        counts["left out"] = own.dropped["no-licence"].count if "no-licence" in own.dropped else 0
        print(f"{name}: " + ", ".join(f"{count:,} {what}" for what, count in counts.items() if count))
        if counts["withheld"] or counts["left out"]:
            print("  Text of unknown or closed licence does not go out. If it is yours, declare one with --license.")


def restore(
    release: Annotated[str, Argument(metavar="RELEASE", help="A release's folder, or one config's.")],
    inputs: Annotated[list[str], Argument(metavar="INPUT...", help="Your own copy of the text, as for build.")],
    out: Out,
    text_column: TextColumn = "text",
    encoding: Encoding = "utf-8",
    overwrite: Overwrite = False,
) -> None:
    """Rebuild a release's withheld rows."""
    done = gecforge.restore(release, inputs, out=out, text_column=text_column, encoding=encoding, overwrite=overwrite)
    print(f"Wrote {out}: found {done.found:,} of the {done.withheld:,} withheld rows.")
