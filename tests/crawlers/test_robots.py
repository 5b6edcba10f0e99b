import pytest

from gecforge.crawlers.robots import Robots


@pytest.mark.parametrize(
    "groups, refusal",
    [
        ({"gecforge": "Allow: /", "Scrapy": "Disallow: /"}, '"User-agent: Scrapy" / "Disallow: /"'),
        ({"scrapy": "Disallow: /tin", "gecforge": "Disallow: /x"}, '"User-agent: scrapy" / "Disallow: /tin"'),
        ({"GECFORGE": "Disallow: /", "Scrapy": "Allow: /"}, '"User-agent: GECFORGE" / "Disallow: /"'),
        ({"*": "Disallow: /", "Other": "Allow: /"}, '"User-agent: *" / "Disallow: /"'),
        ({"*": "Disallow: /", "gecforge # with consent": "Allow: /"}, None),
        ({"*": "Disallow: /", "Scrapy": "Disallow:"}, None),
        ({"Scrapybot": "Disallow: /"}, None),
    ],
)
def test_a_group_for_either_name_binds_us(groups, refusal):
    robots = Robots("".join(f"User-agent: {name}\n{rule}\n\n" for name, rule in groups.items()))
    assert robots.allows("/tin/1") == (refusal is None)
    assert robots.rule_against("/tin/1") == (refusal or "")


@pytest.mark.parametrize(
    "text, is_allowed",
    [
        # Other records never end a group.
        ("User-agent: Scrapy\nContent-Signal: ai-train=no\nUser-agent: Other\nDisallow: /", False),
        ("User-agent: gecforge\nCrawl-delay: 1\nSitemap: /s.xml\n\nUser-agent: Other\nDisallow: /tin", False),
        ("User-agent: Scrapy\nDisallow:\nUser-agent: Other\nDisallow: /", True),
        # A name is matched whole, and without its version.
        ("User-agent: Scrapy/2.11\nDisallow: /", False),
        ("User-agent: *\nDisallow: /\nUser-agent: gec\nAllow: /", False),
        ("User-agent: *\nDisallow: /\nUser-agent: gecforge", True),
        # The groups of one name are combined. The longest rule wins, and of two that are as long, Allow does.
        ("User-agent: *\nAllow: /t\nUser-agent: Other\nAllow: /\nUser-agent: *\nDisallow: /tin", False),
        ("User-agent: *\nDisallow: /tin\nAllow: /tin", True),
        ("User-agent: *\rDisallow: /*/1$ # the first\r", False),
        ("User-agent: *\nDisallow: /TIN\nDisallow: /tin$", True),
        ("User-agent: *\nDisallow: /%74in", False),
        ("Disallow: /\nUser-agent: Other\nDisallow: /", True),
        ("<html>\x00\nUser agent *\n???\nDissallow: /tin", False),
        ("User-agent: *\nDisallow: / # once\u2028Allow: /tin", False),
    ],
)
def test_the_rules_of_rfc_9309(text, is_allowed):
    assert Robots(text).allows("/tin/1") == is_allowed


def test_another_robots_delay_is_not_ours():
    assert Robots("User-agent: Other\nCrawl-delay: 9\nUser-agent: *\nDisallow: /x").delay == 0


def test_the_longer_delay_holds():
    assert Robots("User-agent: gecforge\nCrawl-delay: 2\n\nUser-agent: Scrapy\nCrawl-delay: 7").delay == 7
