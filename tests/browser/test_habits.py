"""The pages behave as a browser's should, and show one reading of the files."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.actions import download, drawn, pick
from tests.serving import serve_forked
from tests.studies import make_states, write_npz

MAIN = "#study-main figure:has-text('Each run against')"


def test_back_undoes_one_choice_at_a_time_and_forward_makes_it_again(visit, samples_url):
    page = visit(samples_url)
    page.get_by_role("link", name="Open study").first.click()
    drawn(page, MAIN)
    eyebrow, first = page.locator(".eyebrow"), page.url
    pick(page, "measure", "CKA")
    expect(eyebrow).to_contain_text("CKA")
    drawn(page, MAIN)
    page.locator("#study-main figure").nth(1).locator(".barlayer .point").nth(4).click(force=True)
    expect(page.locator("#study-tab h2").first).to_contain_text("The items")
    pick(page, "group", "Long training")
    expect(eyebrow).to_contain_text("Long training")

    page.go_back()
    expect(eyebrow).to_contain_text("Short training")
    expect(page.locator("#study-tab h2").first).to_contain_text("The items")
    page.go_back()
    expect(page.locator("#study-tab h2").first).to_contain_text("Summary")
    expect(eyebrow).to_contain_text("CKA")
    page.go_back()
    expect(eyebrow).to_contain_text("RSA")
    assert page.url == first
    page.go_forward()
    expect(eyebrow).to_contain_text("CKA")
    pick(page, "measure", "Procrustes")
    expect(eyebrow).to_contain_text("Procrustes")
    page.go_back()
    expect(page.locator(".field-measure button")).to_contain_text("CKA")
    expect(eyebrow).to_contain_text("CKA")
    page.go_back()
    page.go_back()
    expect(page.get_by_role("link", name="Open study").first).to_be_visible()


def test_choices_wait_in_their_group_and_the_bar_does_not_move_the_page(visit, tmp_path):
    for group in ("one", "two"):
        write_npz(tmp_path / "mine" / group, make_states(seed=len(group) + (group == "one")))
    with serve_forked(tmp_path, tmp_path / "mine") as url:
        page = visit(f"{url}study?group=one&exclude=control-s1&site=late")
        drawn(page, MAIN)
        page.evaluate("scrollTo(0, 600)")
        for param, option in (("measure", "CKA"), ("group", "two")):
            box = page.locator(f".field-{param} button").bounding_box()
            page.mouse.click(box["x"] + 20, box["y"] + 10)
            page.locator(".dash-dropdown-content").get_by_text(option, exact=True).click()
            expect(page.locator(".eyebrow")).to_contain_text(option)
            drawn(page, MAIN)
            assert abs(page.evaluate("scrollY") - 600) < 60
        # The other group has a run of that label too, which nobody excluded.
        expect(page.locator(".eyebrow")).to_contain_text("8 runs")
        page = visit(f"{page.url}&exclude=away-s1")
        drawn(page, MAIN)
        assert "exclude=away-s1" in page.url
        assert len(
            pd.read_csv(download(page, page.locator(MAIN).get_by_role("link", name="CSV")).path())
        )
        pick(page, "group", "one")
        expect(page.locator("figcaption").first).to_contain_text("Excluded: control-s1")
        expect(page.locator("h1")).to_contain_text("only late")
        assert "in%3Aone" not in page.url


def test_changed_runs_are_named_and_the_page_is_redrawn_as_a_whole(visit, tmp_path):
    folder = write_npz(tmp_path / "mine", make_states())
    with serve_forked(tmp_path, folder) as url:
        page = visit(f"{url}study")
        drawn(page, MAIN)
        expect(page.locator("h1")).to_contain_text("lam0.1 differs")
        write_npz(folder, make_states(effect=0))
        page.get_by_label("Seeds", exact=True).check()
        expect(page.locator("#news")).to_contain_text("Changed: control-s0")
        expect(page.locator("h1")).to_contain_text("No difference")
        drawn(page, "#study-tab figure")

        (folder / "control-s3.npz").rename(folder / "control-s9.npz")
        page.locator(MAIN).get_by_role("link", name="CSV").click()
        expect(page.locator("#news")).to_contain_text("New: control-s9. Removed: control-s3.")
        expect(page.locator("#study-tab table")).to_contain_text("control-s9")
        file = download(page, drawn(page, MAIN).get_by_role("link", name="CSV"))
        assert "control-s9" in set(pd.read_csv(file.path())["run"])

        # With no click at all, it still notices.
        write_npz(folder, {f"{label}-step50": x for label, x in make_states().items()})
        expect(page.locator("#news")).to_contain_text("Newly saved: step 50.")
        expect(page.locator(".field-checkpoint")).to_be_visible()
        drawn(page, "#study-tab figure")


def test_on_a_phone_the_verdict_is_in_view_and_a_control_opens_nothing(visit, samples_url):
    page = visit(f"{samples_url}study?site=answer", 390)
    figure = drawn(page, MAIN)
    verdict = page.locator("#study-tab td", has_text="no difference found").first.bounding_box()
    assert verdict["x"] + verdict["width"] <= 378
    controls = figure.locator(".js-plotly-plot").evaluate(
        "plot => plot.data.filter(trace => trace.name === 'Control: mean').map(trace => trace.meta)"
    )
    assert controls == [None, None]


def test_the_headline_and_verdicts_need_neither_dash_nor_plotly(browser, visit, tmp_path):
    name = "<img src=x>"
    folder = write_npz(tmp_path / "mine", make_states({"control": range(4), name: range(4, 8)}))
    with serve_forked(tmp_path, folder) as url, browser.new_context() as context:
        bare = context.new_page()
        bare.route("**/dash_renderer*", lambda route: route.abort())
        bare.goto(f"{url}study?measure=cka")
        expect(bare.locator("h1")).to_contain_text(f"{name} differs")
        assert bare.locator("#early img").count() == 0
        page = visit(f"{url}study?measure=cka", plotly=False)
        expect(page.locator("#study-main td").first).to_be_visible()
        expect(page.locator("#early")).to_have_count(0)
        for part in ("h1", "table"):
            assert page.locator(part).first.inner_text() == bare.locator(part).inner_text()
        assert page.locator("h1").bounding_box()["y"] == pytest.approx(
            bare.locator("h1").bounding_box()["y"], abs=2
        )
