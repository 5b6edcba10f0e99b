"""What a published row may say of where it came from.

The origin columns hold whatever the input held: a path, a signed address, a whole article. Only the forms that are
described here go out, so a form that nobody has thought of stays in.
"""

import hashlib
import re
import unicodedata
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

# Words, with the punctuation of names and titles. No colon, "=" or "@", so no address or password,
# and a slash only in a date or a number, so no path.
_NAME = re.compile(r"\w(?:[\w .,'’&+()·–-]|(?<=\d)/(?=\d)){0,63}")
_FILE_NAME = re.compile(r".+\.[A-Za-z][A-Za-z0-9]{0,4}")
# A title may hold any mark but those of a path, an address or a password.
_TITLE = re.compile(r"(?![/~]|[a-z.]+/\S*/|.*:/)[^\\@=\x00-\x1f]{1,255}")
_HEX_ID = re.compile(r"[0-9a-f]{1,64}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# Keys and tokens are long runs of letters and digits. Words are shorter, and a number such as post1234567 ends its run.
_RUN = re.compile(r"[A-Za-z0-9]+")
_WORD_OR_NUMBER = re.compile(r"[A-Za-z0-9]{1,11}|[A-Z]?[a-z]{0,19}[0-9]*|([A-Z][a-z]{2,})+[0-9]*")

_PUBLIC_HOST = re.compile(r"([^\W_][\w-]*\.)+[^\W\d_]{2,}")
_PRIVATE_DOMAINS = {"arpa", "corp", "home", "internal", "intranet", "lan", "local", "localdomain", "localhost"}
_PATH_SEGMENT = re.compile(r"[\w.,'+()-]{0,200}")
_WIKIPEDIA_ARTICLE = re.compile(r"https://[a-z-]+\.wikipedia\.org/wiki/[\w%/.,:'()!*~-]+")
# The parameters by which sites name a page.
_PAGE_PARAMETERS = {"id", "p", "page", "page_id", "article", "articleid", "author", "lang", "title", "curid", "oldid"}
_PAGE_NUMBERS = {"aid", "docid", "f", "itemid", "newsid", "nid", "pageid", "post", "postid", "t", "tid", "topic"}
_LONGEST_PAGE_NUMBER = 10  # digits

_REMEMBERED = 1 << 16  # The sentences of one document are spread over all shards.


def _holds_no_token(text: str) -> bool:
    return all(_WORD_OR_NUMBER.fullmatch(run) for run in _RUN.findall(text))


def is_plain_name(text: str) -> bool:
    """Whether it is a short name, title or id, such as "VnExpress", "Hà Nội" or "news-0017"."""
    return bool(_NAME.fullmatch(unicodedata.normalize("NFC", text))) and _holds_no_token(text)


@lru_cache(_REMEMBERED)
def public_name(name: str) -> str:
    """A source or a document's id. A path is cut to its file's name; what is no plain name becomes a hash."""
    if _HEX_ID.fullmatch(name) or is_plain_name(name):
        return name
    last_part = re.split(r"[\\/]", name)[-1]
    if "://" in name and (url := public_url(name)):
        return url
    if _FILE_NAME.fullmatch(last_part) and is_plain_name(last_part):
        return last_part
    return hashlib.sha256(name.encode()).hexdigest()[:16]


@lru_cache(_REMEMBERED)
def public_title(title: str) -> str | None:
    """The title of an article, or None if it may be something else."""
    is_path = "/" in title and _FILE_NAME.fullmatch(title)
    return title if _TITLE.fullmatch(title) and _holds_no_token(title) and not is_path else None


def _public_path(path: str) -> str | None:
    segments = [segment.partition(";")[0] for segment in path.split("/")]  # ";" starts a parameter, often a session
    for segment in segments:
        words = unicodedata.normalize("NFC", unquote(segment))
        if not _PATH_SEGMENT.fullmatch(words) or not _holds_no_token(words) or _is_uuid(words):
            return None
    return "/".join(segments)


def _is_uuid(text: str) -> bool:
    """Tell a UUID. In an address, one is often all that guards a shared file."""
    return "-" in text and bool(_HEX_ID.fullmatch(text.lower()))


def _names_page(key: str, value: str) -> bool:
    if key in _PAGE_NUMBERS:
        return value.isdecimal() and len(value) <= _LONGEST_PAGE_NUMBER
    return key in _PAGE_PARAMETERS and is_plain_name(value) and not _is_uuid(value)


@lru_cache(_REMEMBERED)
def public_url(url: str) -> str | None:
    """The address of a page on the public web; only its site if the path may hold a secret; or None."""
    if _WIKIPEDIA_ARTICLE.fullmatch(url):
        return url
    try:
        parts = urlsplit(url)
        has_port = parts.port not in (None, 80, 443)
    except ValueError:
        return None
    host = parts.hostname or ""
    is_public = _PUBLIC_HOST.fullmatch(host) and host.rpartition(".")[2] not in _PRIVATE_DOMAINS
    if parts.scheme not in ("http", "https") or has_port or not is_public:
        return None
    site = f"{parts.scheme}://{host}"
    path = _public_path(parts.path)
    if path is None:
        return f"{site}/"
    parameters = [(key, value) for key, value in parse_qsl(parts.query) if _names_page(key.lower(), value)]
    return f"{site}{path}?{urlencode(parameters)}" if parameters else site + path
