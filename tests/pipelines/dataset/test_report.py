import shutil

import pytest
from conftest import SENTENCES, write
from playwright.sync_api import sync_playwright

import gecforge
from gecforge.pipelines.dataset.report import report
from gecforge.schemas.manifest import RuleCounts
from gecforge.storage.dataset import Dataset, read_manifest


def test_the_report_counts_each_rule_and_names_those_that_made_nothing(demo):
    rules = {"tone-dropped": RuleCounts(made=1200, refused=7), "<a> → b": RuleCounts(made=0, refused=3)}
    page = report(Dataset(demo, read_manifest(demo).model_copy(update={"rules": rules})))
    assert "<span>tone-dropped</span><small>1,200 / 7</small>" in page
    assert "Made nothing:</b> &lt;a&gt; → b (3 refused)." in page


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_the_report_in_a_browser(tmp_path):
    markup = "<script>document.title = 1</script><img src=x>"
    lines = [f"{sentence[:-1]} của của.\t{sentence}" for sentence in SENTENCES[:5]]
    lines.append(f"Nhà máy {markup} xuất sản giấy.\tNhà máy {markup} sản xuất giấy.")
    gecforge.import_pairs(write(tmp_path / "pairs.tsv", lines), out=tmp_path / "out", source=markup)
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "out/report.html").as_uri())
        shown = page.locator("#examples li:visible")
        assert shown.count() == 6 and page.evaluate("document.documentElement.scrollWidth") == 360
        page.select_option("#type", "order")
        assert shown.count() == 1 and markup in shown.inner_text() and page.title() == "Vietnamese errors: 6 rows"
        page.select_option("#type", "")
        page.fill("#search", "CỦA CỦA")
        assert (shown.count(), page.inner_text("#shown"), len(requests)) == (5, "5 shown", 1)
    assert "<script>" not in (tmp_path / "out/README.md").read_text("utf-8").replace("\\<", "")
