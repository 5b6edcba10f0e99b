"""What can become of a page. A crawl counts its pages under these names."""

KEPT = "kept"
HELD = "already-held"
BYTES = "bytes"  # of dumps; not a count of pages

# What a page says of itself. It will say the same tomorrow, so it is not fetched again.
VIDEO = "video"
DISAMBIGUATION = "disambiguation"
NO_TEXT = "no-text"  # an article's frame with nothing to read in it, such as a quiz
FINAL = (VIDEO, DISAMBIGUATION, NO_TEXT)

# Every other reason may pass, so the next run tries the page again.
FAILED = "failed"  # a timeout, a lost connection or a server's error
NOT_FOUND = "not-found"
REFUSED = "refused"
TOO_LARGE = "too-large"
BY_ROBOTS = "robots.txt"
OFF_SITE = "off-site"
TO_HOME = "redirect-to-home"
NOT_AN_ARTICLE = "not-an-article"
UNRECOGNISED = "unrecognised-page"  # not in the site's markup, as a "checking your browser" page is not
BAD_PAGE = "bad-page"
BAD_LINK = "bad-link"
BAD_DATE = "bad-date"
BAD_LISTING = "bad-listing"  # a sitemap or a feed that is damaged, or is not one
ABSENT = (NOT_FOUND, TO_HOME, OFF_SITE)  # how a site says that it has no such page

# Nothing is wrong with these.
OUTSIDE_DATES = "outside-dates"
SAME_ARTICLE = "same-article"
EMPTY_SITEMAP = "empty-sitemap"


class Skip(Exception):
    """A page that gives no document."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
