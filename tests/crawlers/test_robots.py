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


def test_the_longer_delay_holds():
    assert Robots("User-agent: gecforge\nCrawl-delay: 2\n\nUser-agent: Scrapy\nCrawl-delay: 7").delay == 7
