"""Links, resolved as a browser resolves them: by the WHATWG's URL standard, which Python's own parser departs from."""

from ada_url import URL
from parsel import Selector


def resolve(link: str, base: str | None = None) -> URL | None:
    """The web address that a link leads to, without its fragment. None if it is broken, or is not http or https."""
    try:
        url = URL(link, base)
    except ValueError:
        return None
    url.hash = ""
    return url if url.protocol in ("http:", "https:") else None


def base_of(page: Selector, url: str) -> str:
    """What the links of the page at `url` are relative to."""
    base = resolve(page.css("base[href]::attr(href)").get(""), url)
    return base.href if base else url


def is_under(url: URL | None, domain: str) -> bool:
    """Whether the address is at this domain, or at one below it."""
    return url is not None and f".{url.hostname.rstrip('.')}".endswith(f".{domain}")
