import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import analysis
from analysis import figures
from analysis.figures.compare.registry import paper_figures
from analysis.figures.core import layout
from analysis.figures.core.chart import Chart, Panel
from analysis.figures.images import images
from analysis.figures.study.registry import every_chart
from analysis.study.text.findings import Findings
from tests import serving
from tests.studies import SAMPLE_STUDY, SAMPLES


@pytest.fixture(scope="module")
def charts():
    study = analysis.load_study(SAMPLE_STUDY)
    return list(every_chart(Findings(analysis.select(study, group="long", sites="operand 2"))))


def font_sizes(node, in_font=False):
    for name, value in node.items() if isinstance(node, dict) else enumerate(node):
        if name == "size" and in_font:
            yield value
        elif isinstance(value, dict | list):
            yield from font_sizes(value, str(name).endswith("font"))


def words(figure):
    return " ".join(note.text for note in figure.layout.annotations).replace("<br>", " ")


@pytest.mark.parametrize(
    ("width", "inches"), [("column", 3.25), ("page", 6.75), ("slide", 13.33), (2.5, 2.5), (9, 9)]
)
def test_every_figure_has_its_width_a_real_plot_and_no_text_under_seven_points(
    charts, width, inches
):
    paper = figures.Paper(width)
    a, b = (SAMPLES / f"geometry/{run}.geometry.json" for run in ("control-s31", "lam0.5-s35"))
    drawn = [layout.paper(chart, paper) for chart in charts]
    for figure in drawn + paper_figures(analysis.compare_runs(a, b), paper):
        look = figure["layout"]
        density, margin = look["meta"]["pixels_per_inch"], look["margin"]
        assert look["width"] / density == pytest.approx(inches, abs=0.01)
        assert min(font_sizes(figure)) * 72 / density >= 7, look["meta"]["name"]
        assert look["width"] - margin["l"] - margin["r"] >= 150, look["meta"]["name"]
        assert look["height"] - margin["t"] - margin["b"] >= 26, look["meta"]["name"]


def test_a_y_title_that_does_not_fit_takes_the_short_one_and_is_never_cut_at_a_word():
    def title(panel, height):
        chart = Chart("name", "", "", "", [[panel]], list, panel_height=height)
        return layout.screen(chart, 400)["layout"]["yaxis"]["title"]["text"]

    full = "steps to reach the target loss"
    short = Panel("", [], y_title=full, short_y_title="Time")
    assert (title(short, 300), title(short, 70)) == (full, "Time")
    assert re.fullmatch("steps to.*….*loss", title(Panel("", [], y_title=full), 70))


def test_titles_and_captions_come_off_and_stay_at_hand(folder):
    readings = analysis.read_study(analysis.load_study(folder), exclude="control-s1")
    whole = figures.to_controls(readings, width="column")
    bare = figures.to_controls(readings, width="column", title=False, caption=False)
    for text in ("Each run against the controls", "A dot is", "Excluded: control-s1"):
        assert text in words(whole)
        assert text not in words(bare)
        assert text in bare.layout.meta["caption"]
    assert bare.layout.height < whole.layout.height - 80
    assert bare.data == whole.data
    assert bare.layout.xaxis.tickfont.size is None  # So ticks follow layout.font.size.


@pytest.mark.parametrize(
    ("options", "text"),
    [
        *(({"width": width}, "inches from 2.5") for width in ("wide", 325, np.nan, None, True)),
        ({"title": "Mine"}, "True or False"),
        ({"height": 3}, "no such option"),
    ],
)
def test_a_wrong_option_says_what_was_expected(folder, options, text):
    with pytest.raises(analysis.InputError, match=text):
        figures.forest(analysis.read_study(analysis.load_study(folder)), **options)


@pytest.mark.skipif(serving.CHROMIUM is None, reason="It needs Chromium.")
def test_a_saved_figure_opens_at_its_printed_size(folder, tmp_path, monkeypatch):
    pytest.importorskip("kaleido")
    monkeypatch.setenv("BROWSER_PATH", serving.CHROMIUM)
    figure = figures.forest(analysis.read_study(analysis.load_study(folder)), width="column")
    with pytest.raises(analysis.InputError, match="png, svg or pdf"):
        figures.save(figure, tmp_path / "a.jpg")
    for name in ("a.PNG", "a.svg", "a.pdf"):
        figures.save(figure, tmp_path / name)
    with Image.open(tmp_path / "a.PNG") as image:
        assert image.info["dpi"] == pytest.approx((360, 360), abs=0.1)
        assert image.width == 3.25 * 360
    assert 'width="3.2500in"' in (tmp_path / "a.svg").read_text()[:400]
    box = re.search(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)", (tmp_path / "a.pdf").read_bytes())
    assert float(box[1]) == pytest.approx(3.25 * 72, abs=1.5)
    # The figure fills the page: its title starts where it does in the PNG.
    if shutil.which("pdftotext"):
        text = subprocess.check_output(["pdftotext", "-bbox", tmp_path / "a.pdf", "-"], text=True)
        assert float(re.search(r'xMin="([\d.]+)"', text)[1]) < 6


@pytest.mark.skipif(serving.CHROMIUM is None, reason="It needs Chromium.")
def test_a_saved_figure_does_not_depend_on_the_one_before_it(folder, monkeypatch):
    pytest.importorskip("kaleido")
    monkeypatch.setenv("BROWSER_PATH", serving.CHROMIUM)
    readings = analysis.read_study(analysis.load_study(folder))
    first, other = figures.forest(readings).to_dict(), figures.to_controls(readings).to_dict()
    before, between, after = images([first, other, first], "png")
    assert before == after != between
