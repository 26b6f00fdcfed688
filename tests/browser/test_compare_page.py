import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.actions import download, drawn, label_faults, pick, png
from tests.exports import document, shares, write
from tests.serving import serve_forked

PAIR = "compare?a=geometry/control-s31.geometry.json&b=geometry/lam0.5-s35.geometry.json"
LAST = "figure >> nth=-1"
# How far each cursor is from where Plotly itself would draw that step, in pixels.
MISPLACED = """step => [...document.querySelectorAll('.markers .cursor')].map(cursor => {
    const plot = cursor.closest('.js-plotly-plot');
    const n = [...cursor.parentNode.children].indexOf(cursor);
    const axis = plot._fullLayout[`xaxis${n ? n + 1 : ''}`];
    const drawn = cursor.getBoundingClientRect().x - plot.getBoundingClientRect().x;
    return Math.abs(drawn - axis._offset - axis.l2p(step));
})"""


@pytest.mark.parametrize("width", [390, 1360])
def test_each_offered_pair_draws_cleanly(visit, samples_url, width):
    page = visit(f"{samples_url}compare", width)
    expect(page.locator(".suggestion")).to_have_count(6)
    for number, tiles in enumerate((5, 5, 5, 5, 0, 0)):
        page.locator(".suggestion").nth(number).click()
        drawn(page, LAST if tiles else "figure")
        expect(page.locator(".tile")).to_have_count(tiles)
        assert not label_faults(page)
        page.go_back()


def test_the_slider_moves_every_marker_without_the_server(visit, samples_url):
    page = visit(samples_url + PAIR)
    drawn(page, LAST)
    expect(page.locator(".markers .cursor")).to_have_count(4 + 4 + 3 + 1)
    tiles, calls = page.locator(".tiles").inner_text(), []
    spot = page.locator(".markers .spot").first.bounding_box()
    page.on("request", lambda request: calls.append(request.url))
    box = page.locator("#time").bounding_box()
    page.mouse.move(box["x"] + box["width"] - 8, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + 40, box["y"] + 8)
    step = int(page.locator("#time").input_value())
    assert 0 < step < 20
    assert max(page.evaluate(MISPLACED, step)) < 1  # While the button is still down.
    assert page.locator(".markers .spot").first.bounding_box() != spot
    page.mouse.up()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#clock output")).to_have_text(f"step {step + 1}")
    expect(page).to_have_url(re.compile(f"t={step + 1}$"))
    assert (calls, page.locator(".tiles").inner_text()) == ([], tiles)

    again = visit(page.url)
    drawn(again, LAST)
    expect(again.locator(".markers .cursor")).to_have_count(12)
    assert max(again.evaluate(MISPLACED, step + 1)) < 1


def test_a_fired_tile_leads_to_its_evidence_and_downloads_keep_it(visit, samples_url):
    page = visit(samples_url + PAIR)
    drawn(page, LAST)
    expect(page.locator("h1")).to_have_text("No divergence beyond what seeds do alone.")
    expect(page.locator(".tile.fired")).to_contain_text("A's 4 seeds give step 22 to 171")
    motion = page.locator("figure", has_text="Motion and shape")
    plain = np.asarray(png(page, motion)[1])
    expect(motion.locator(".shapelayer path")).to_have_count(0)
    page.locator(".tile.fired", has_text="Convergence timing").get_by_role("button").press("Enter")
    expect(motion).to_be_in_viewport()
    expect(motion.locator(".shapelayer path")).to_have_count(2)
    assert (np.asarray(png(page, motion)[1]) != plain).mean() > 0.002
    expect(visit(page.url).locator(".shapelayer path")).to_have_count(2)

    name, image = png(page, page.locator("#deltas"))
    assert (name, image.width) == ("control-s31_vs_lam0.5-s35_headline.png", 2430)
    drawing = download(page, page.locator("#deltas").get_by_role("button", name="SVG"))
    assert drawing.path().read_text().count("Fired") == page.locator(".tile.fired").count()


def test_swapping_and_taking_the_offer_of_seeds(visit, samples_url):
    page = visit(samples_url + PAIR)
    before = page.locator(".tile dd").all_inner_texts() if drawn(page, LAST) else None
    page.get_by_role("button", name="Swap").click()
    expect(page.locator(".side h2").first).to_contain_text("lam0.5-s35")
    expect(page.locator(".tile dd")).to_have_text([before[n ^ 1] for n in range(10)])
    page.get_by_role("link", name="Compare 4 against 4 seeds").click()
    expect(page.locator(".tile").first).to_contain_text("p = ")
    expect(page.locator("figure").first).to_contain_text("seed by seed")
    page.locator(".field-align button").first.click()
    expect(page.get_by_role("option")).to_have_text(["By step", "As ScalarScope"])


def test_the_alignment_menu_comes_with_the_second_export(visit, samples_url):
    page = visit(samples_url + PAIR.partition("&")[0])
    drawn(page)
    expect(page.locator(".field-align")).to_be_hidden()
    pick(page, "b", "geometry/lam0.5-s35.geometry.json")
    pick(page, "align", "At convergence")
    expect(page.locator(".verdict .lead")).to_contain_text("is aligned with step")


def test_dropped_files_outlive_a_restart_and_a_bad_one_spoils_nothing(visit, tmp_path):
    crowded = document(run_id="<b>served</b>")
    crowded["evaluators"]["professors"] = [
        {
            "name": f"a teacher with a long name, number {n}",
            "vector": [1, n / 99],
            "holdout": n == 2,
        }
        for n in range(7)
    ]
    write(tmp_path / "served" / "one.json", crowded)
    write(tmp_path / "served" / "bad.json", document() | {"schema_version": "3.0"})
    mine = write(tmp_path / "mine.json", document(run_id="mine", spectrum=shares([0.9] * 30)))
    with serve_forked(tmp_path, tmp_path / "served") as url:
        page = visit(f"{url}compare?b=bad.json")
        pick(page, "a", "one.json")
        drawn(page, LAST)
        expect(page.locator(".side").first).to_contain_text("<b>served</b>")
        expect(page.locator(".side").last).to_contain_text("bad.json: schema_version is '3.0'")
        expect(page.locator("figure").first).to_contain_text("number 2 (held out)")
        assert not label_faults(page)

        def drop(text):
            files = page.evaluate_handle(
                """text => {
                    const transfer = new DataTransfer();
                    transfer.items.add(new File([text], 'b.json'));
                    return transfer;
                }""",
                text,
            )
            page.locator(".side").last.dispatch_event("drop", {"dataTransfer": files})

        drop("not JSON")
        expect(page.locator("#upload-status")).to_contain_text("b.json: it is plain text")
        drop(json.dumps(document(run_id="dropped")))
        expect(page.locator(".side h2").last).to_contain_text("dropped")
        with page.expect_file_chooser() as chooser:
            page.get_by_title("Upload logs or exports as path A").click()
        chooser.value.set_files(mine)
        expect(page.locator("h1")).to_contain_text("Only Path A formed a dominant direction")
        link = page.url.removeprefix(url)
    with serve_forked(tmp_path, tmp_path / "served") as url:
        expect(visit(url + link).locator("h1")).to_contain_text("Only Path A formed")


@pytest.mark.parametrize(
    ("study", "stop", "readout", "spots"),
    [
        ("digits", 7, "step 160 · states at step 100", 10),
        ("colour-anchoring&group=long", 11, "step 900", 10),
    ],
)
def test_a_condition_opens_with_its_plane_and_logs_and_leads_back(
    visit, samples_url, study, stop, readout, spots
):
    page = visit(f"{samples_url}study?study={study}&measure=cka")
    page.get_by_role("link", name="in Compare").click()
    plane = drawn(page, "figure:has-text('in one plane')")
    logs = drawn(page, "figure:has-text('Metrics against')")
    assert not label_faults(page)
    marks = (plane.locator(".spot").first, logs.locator(".cursor").first)
    before = [mark.bounding_box()["x"] for mark in marks]
    page.locator("#time").fill(str(stop))
    expect(page.locator("#clock output")).to_have_text(readout)
    expect(plane.locator(".spot:visible")).to_have_count(spots)
    assert all(mark.bounding_box()["x"] < x for mark, x in zip(marks, before, strict=True))
    table = pd.read_csv(download(page, plane.get_by_role("link", name="CSV")).path())
    assert table["run"].nunique() == spots
    page.get_by_role("link", name="Back to the study").click()
    expect(page.locator("#study-main .eyebrow")).to_contain_text("CKA")


def test_logs_are_picked_by_condition_and_a_file_goes_to_the_picker_under_it(visit, samples_url):
    page = visit(f"{samples_url}compare?a=samples/digits/baseline/*", 1024)
    drawn(page)
    pick(page, "b", "samples/digits/wd3 (5 seeds)")
    expect(page.locator("h1")).to_contain_text("Beyond seed noise, loss is higher in Path B")
    expect(page.locator(".tile")).to_have_count(0)
    expect(page.locator(".field-align")).to_be_hidden()
    assert drawn(page).locator(".js-plotly-plot").evaluate("p => p.layout.yaxis.type") == "log"

    def drop(text):
        files = page.evaluate_handle(
            """text => { const files = new DataTransfer();
                files.items.add(new File([text], 'metrics.csv')); return files; }""",
            text,
        )
        page.locator(".field-b").dispatch_event("drop", {"dataTransfer": files, "clientX": 5})

    drop("Dear all,\nthe run is done.")
    expect(page.locator("#upload-status")).to_contain_text("Path B is unchanged")
    assert "damaged" not in page.locator("#upload-status").inner_text()
    pick(page, "b", "samples/digits/wd3 (5 seeds)")
    expect(page.locator("#upload-status")).to_be_empty()
    drop("step,loss\n1,2\n2,1\n")
    expect(page.locator("h1")).to_contain_text("Path A has 5 and Path B has 1")


def test_two_trajectories_stand_side_by_side_on_a_small_laptop(visit, samples_url):
    page = visit(
        f"{samples_url}compare?a=geometry/control-s31.geometry.json&b=geometry/lam0.5-s35.geometry.json",
        1024,
    )
    assert drawn(page, "figure:has-text('Trajectory')").bounding_box()["height"] < 700
