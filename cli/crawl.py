"""The command that fetches text."""

import datetime as dt
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gecforge.cli.options import Out
from gecforge.schemas.exceptions import GecforgeError, needing
from gecforge.storage.paths import is_remote

Day = Annotated[dt.datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD", help="News: this day included.")]


def _summary(counts: Counter[str]) -> str:
    from gecforge.cli.display import listing
    from gecforge.crawlers.outcomes import BYTES, HELD, KEPT

    skipped = {reason: count for reason, count in counts.most_common() if reason not in (KEPT, HELD, BYTES)}
    sentences = [f"Kept {counts[KEPT]:,} new, {counts[HELD]:,} already held."]
    if counts[BYTES]:
        sentences.append(f"Downloaded {counts[BYTES] / 1e6:,.1f} MB.")
    if skipped:
        sentences.append(f"Skipped: {listing(skipped)}.")
    return " ".join(sentences)


def crawl(
    site: Annotated[str, Argument(metavar="SITE", help="wikipedia, vnexpress or thanhnien.")],
    out: Out,
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE]...", help="Pages or folders, for --from-files.")
    ] = None,
    contact: Annotated[str | None, Option(metavar="EMAIL", help="Yours, for the user agent of a live crawl.")] = None,
    from_files: Annotated[bool, Option("--from-files", help="Read the saved pages FILE..., with no network.")] = False,
    limit: Annotated[int | None, Option(min=1, help="Stop at this many articles or dump files, held ones too.")] = None,
    category: Annotated[list[str] | None, Option(help="News: as in the site's address. May be repeated.")] = None,
    since: Day = None,
    until: Day = None,
    route: Annotated[
        str | None, Option(help="News: category, rss, archive (vnexpress) or sitemap (thanhnien).")
    ] = None,
    lang: Annotated[str, Option(metavar="CODE", help="Wikipedia: which one.")] = "vi",
    dump: Annotated[str | None, Option(help="Wikipedia: xml or cirrus.  [default: xml]")] = None,
    page: Annotated[
        list[str] | None, Option(metavar="TITLE", help="Wikipedia: no dump, but this page and those it links to.")
    ] = None,
    delay: Annotated[float | None, Option(min=0, help="Seconds between requests.  [default: 1 to 2, by site]")] = None,
    timeout: Annotated[float, Option(min=0.1, help="Seconds to wait for a page.")] = 60,
    home: Annotated[str | None, Option(metavar="URL", help="A mirror to fetch from, in place of the site.")] = None,
) -> None:
    """Fetch articles, or Wikipedia's dumps, into a folder that `build` reads."""
    with needing("crawl"):
        from gecforge.crawlers.crawling import Crawl, crawl_site
    from gecforge.cli.display import status_line

    if from_files and not files:
        raise GecforgeError("--from-files needs files")
    if files and not from_files:
        raise GecforgeError(f"{files[0]}: pass --from-files")
    if is_remote(out):
        raise GecforgeError(f"{out}: a crawl's folder must be local; copy it from there")
    request = Crawl(
        site=site.lower(),
        out=Path(out).expanduser(),
        contact=contact,
        saved=files or (),
        limit=limit,
        categories=[name.strip().lower() for names in category or () for name in names.split(",")],
        since=since.date() if since else None,
        until=until.date() if until else None,
        route=route,
        lang=lang,
        titles=page or [],
        dump=dump,
        delay=delay,
        timeout=timeout,
        home=home,
    )
    summary = ""
    try:
        with status_line() as show:

            def on_change(counts: Counter[str]) -> None:
                nonlocal summary
                summary = _summary(counts)
                show(summary)

            crawl_site(request, on_change)
    finally:
        if summary:
            print(summary)
