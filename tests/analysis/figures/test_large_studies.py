"""Figures stay readable, and true, with many conditions, layers, checkpoints or seeds."""

import colorsys

import numpy as np
import pytest

import analysis
from analysis import figures
from analysis.figures.core import layout
from analysis.figures.study import parts
from analysis.figures.study.registry import STUDY_FIGURES, every_chart
from analysis.study.text.findings import Findings
from analysis.study.text.methods import methods_paragraph
from dashboard.components.cards import figure_card
from tests.studies import make_states, write_npz


def study_of(depths, seeds=3):
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(max(depths.values()), 16, 5))
    runs = {}
    for name, depth in depths.items():
        centre = shared[:depth] + (name != "control") * rng.normal(size=(depth, 16, 5))
        runs[name] = {
            seed: dict(enumerate(centre + 0.3 * rng.normal(size=centre.shape)))
            for seed in range(seeds)
        }
    return analysis.Study.from_arrays(runs)


def named(figure, name):
    return [trace for trace in figure.data if trace.name == name]


@pytest.fixture(scope="module")
def dense():
    return analysis.read_study(study_of({"control": 50} | dict.fromkeys("abcdefghijk", 50)))


def test_many_conditions_get_a_panel_each_whose_line_and_ribbon_are_the_readings(dense):
    figure = figures.to_controls(dense)
    lines = [named(figure, f"{name}: mean")[0] for name in "abcdefghijk"]
    assert len({line.xaxis for line in lines}) == len({line.line.color for line in lines}) == 11
    runs = dense.runs.query("condition == 'k'").groupby("slice", sort=False)["to_controls"]
    assert lines[-1].y == pytest.approx(runs.mean().tolist())
    assert named(figure, "Range")[-1].y == pytest.approx([*runs.min(), *runs.max()[::-1]], abs=1e-6)
    bands = dense.conditions.query("condition == 'k'")
    outline = [*bands["band_low"], *bands["band_high"][::-1]]
    assert named(figure, "Control band")[0].y == pytest.approx(outline, abs=1e-6)
    assert "A dot" not in figure.layout.meta["caption"]


def test_a_range_of_layers_brings_the_dots_back_and_changes_no_verdict(dense):
    readings = analysis.read_study(dense.view.study, layers=(20, 23))
    assert readings.conditions.equals(dense.conditions)
    figure = figures.to_controls(readings)
    assert figure.layout.xaxis.ticktext == ("20", "21", "22", "23")
    drawn = readings.runs.query("condition == 'a' and slice in ['20', '21', '22', '23']")
    assert named(figure, "a")[0].y == pytest.approx(drawn["to_controls"].tolist(), abs=1e-6)
    assert "A range of layers is drawn" in figure.layout.meta["caption"]
    assert len(named(figures.verdict_grid(readings), "Shifts")[0].x) == 4 * 11


@pytest.mark.parametrize("width", ["column", "page"])
def test_a_dense_grid_marks_exactly_the_layers_that_differ(width):
    states = make_states({"control": range(5), "a": range(5, 10)}, slices=50, sites=["x"])
    runs = {"control": {}, "a": {}}
    for label, sites in states.items():
        runs[label.split("-s")[0]][int(label[-1])] = list(sites["x"])
    readings = analysis.read_study(analysis.Study.from_arrays(runs))
    (marks,) = named(figures.verdict_grid(readings, width=width), "Verdicts")
    filled = {str(x) for x, s in zip(marks.x, marks.marker.symbol, strict=True) if s == "circle"}
    assert filled == set(readings.conditions.query("verdict == 'differs'")["slice"])
    assert 0 < len(filled) < 50


def test_a_line_breaks_at_a_layer_that_cannot_be_measured():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(2, 3, 60, 64, 4))
    states[:, :, 30] = 1
    runs = {name: dict(enumerate(x)) for name, x in zip(("control", "a"), states, strict=True)}
    figure = figures.to_controls(analysis.read_study(analysis.Study.from_arrays(runs)))
    assert [n for n, y in enumerate(named(figure, "a: mean")[0].y) if y is None] == [30]
    for area in ("Range", "Control band"):
        assert named(figure, area)[0].x.count(None) == 1


def test_no_colour_repeats_and_a_dose_series_is_one_hue_from_light_to_dark():
    names = ["wd0.1", "wd0.001", "wd0.01", *"abcdefghijklmnopqrstuvwxyz"]
    study = study_of(dict.fromkeys(["control", *names], 1), seeds=1)
    (group,) = study.groups
    colours = {c.name: parts.condition_style(study, group, c).colour for c in group.conditions}
    assert len(set(colours.values())) == len(colours)
    doses = (bytes.fromhex(colours[name][1:]) for name in ("wd0.001", "wd0.01", "wd0.1"))
    hues, lightness, _ = zip(
        *(colorsys.rgb_to_hls(*(c / 255 for c in d)) for d in doses), strict=True
    )
    assert np.ptp(hues) < 0.02
    assert (np.diff(lightness) < -0.1).all()


def test_a_layer_that_a_model_lacks_is_no_omission_and_leaves_no_empty_column():
    study = study_of({"control": 3, "same": 3, "deeper": 6, "shallow": 2})
    for chart in every_chart(Findings(analysis.select(study))):
        assert not any("deeper" in note or "No control" in note for note in chart.notes)
    every, hidden = analysis.read_study(study), analysis.read_study(study, conditions="same")
    for draw in (figures.to_controls, figures.verdict_grid):
        assert draw(every).layout.xaxis.ticktext == ("0", "1", "2")
    assert len(figures.agreement(every).layout.xaxis.ticktext) == 6
    assert len(figures.agreement(hidden).layout.xaxis.ticktext) == 3


def test_words_that_tell_nothing_apart_are_dropped(tmp_path):
    study = analysis.load_study(write_npz(tmp_path, make_states(sites=["pooled"])))
    findings = Findings(analysis.select(study))
    texts = [*findings.headline, methods_paragraph(findings.readings)]
    for chart in every_chart(findings):
        texts += [chart.context, chart.detail, chart.caption, *chart.notes]
        texts += [text for p in chart.panels for text in (p.title, p.detail, p.x_title)]
    for word in ("pooled", "as it is", "slice"):
        assert [text for text in texts if word in text.lower()] == []


def test_thinned_dots_are_said_to_be():
    figure = figures.to_controls(analysis.read_study(study_of({"control": 1, "a": 1}, seeds=210)))
    assert len(named(figure, "a")[0].y) == 200
    assert "up to 210 dots is drawn as 200 quantiles" in figure.layout.meta["caption"]


def test_agreement_draws_quantiles_of_the_pairs_without_building_their_table():
    readings = analysis.read_study(study_of({"control": 2, "a": 2}, seeds=25))
    figure = figures.agreement(readings)
    assert "pairs" not in vars(readings)
    pairs = readings.pairs.query("condition == 'a'")
    values, dots = pairs.groupby("slice")["value"], named(figure, "a")[0]
    mean = named(figure, "a: mean")[0]
    assert mean.y == pytest.approx(values.mean().tolist(), abs=1e-12)
    assert mean.error_y.array == pytest.approx((values.max() - values.mean()).tolist())
    assert list(mean.text) == ["mean of 300"] * 2
    assert "up to 300 dots is drawn as 200 quantiles" in figure.layout.meta["caption"]
    first = pairs.query("slice == '0'")
    by_name = dict(zip(first["run"] + " and " + first["other"], first["value"], strict=True))
    assert dots.y[:200] == pytest.approx([by_name[name] for name in dots.text[:200]], abs=1e-6)
    quantiles = np.quantile(first["value"], np.linspace(0, 1, 200), method="nearest")
    assert dots.y[:200] == pytest.approx(quantiles, abs=1e-6)


def test_through_many_checkpoints_a_marker_is_filled_only_where_it_differs(tmp_path):
    for step in range(24):
        runs = make_states(effect=step / 12, slices=2, sites=["x"], seed=step)
        write_npz(tmp_path, {f"{label}-step{step}": sites for label, sites in runs.items()})
    view = analysis.select(analysis.load_study(tmp_path))
    (chart,) = STUDY_FIGURES["training"](Findings(view)).charts
    line = next(t for t in chart.panels[-1].traces if t["name"] == "lam0.1: mean")
    table = chart.table().query("condition == 'lam0.1' and slice == '1'").groupby("checkpoint")
    assert line["y"] == pytest.approx(table["to_controls"].mean().tolist())
    assert set(table["run"].nunique()) == {4}
    filled = np.array(line["marker"]["color"]) != "#ffffff"
    assert filled.tolist() == (table["verdict"].first() == "differs").tolist()
    assert 0 < filled.sum() < 24
    first = next(t for t in chart.panels[0].traces if t["name"] == "lam0.1: mean")["marker"]
    assert 0 < np.count_nonzero(first["size"]) <= 7
    assert all(size == 0 or size > 7 for size in first["size"])


def test_lone_models_of_unequal_depth_are_not_said_to_meet_layer_for_layer():
    for depth in (3, 6):
        findings = Findings(analysis.select(study_of({"control": 3, "other": depth}, seeds=1)))
        assert ("need not be the same depth" in findings.headline[0]) == (depth == 6)
        (chart,) = STUDY_FIGURES["layers"](findings).charts
        assert len(chart.table()) == 3 * depth


def test_a_deeper_condition_changes_neither_the_default_layer_nor_the_count_in_methods():
    study = study_of({"control": 3, "same": 3, "deeper": 6})
    assert analysis.read_moves(study, "same").cell.slice == "2"
    assert "in 3 layers" in methods_paragraph(analysis.read_study(study))


def test_a_control_is_given_no_learning_rate_of_zero():
    for names, tick, joined in (
        (("lr0.1", "lr0.3"), "control", False),
        (("lam0.1", "lam1"), "0", True),
    ):
        study = study_of(dict.fromkeys(["control", *names], 1))
        figure = figures.dose(analysis.read_study(study))
        assert figure.layout.xaxis.ticktext[0] == tick
        assert (None not in named(figure, "layer 0: mean")[0].x) == joined


def test_a_narrow_forest_plot_names_in_its_caption_the_layers_that_it_has_no_room_for():
    readings = analysis.read_study(study_of({"control": 3, "a": 3}))
    layer = readings.conditions.sort_values("shift", na_position="first")["slice"].iloc[-1]
    narrow, wide = (figures.forest(readings, width=width) for width in ("column", "page"))
    assert f"Strongest layer: layer {layer} for a." in narrow.layout.meta["caption"]
    assert "Strongest layer:" not in wide.layout.meta["caption"]
    assert f"layer {layer}" in [note.text for note in wide.layout.annotations]


def test_long_layer_names_go_by_their_numbers_on_axes_and_in_arguments():
    rng = np.random.default_rng(0)
    names = [f"model.layers.{n}.post_attention" for n in range(5)]
    runs = {
        c: {s: dict(zip(names, rng.normal(size=(5, 9, 3)), strict=True)) for s in range(3)}
        for c in ("control", "a")
    }
    readings = analysis.read_study(analysis.Study.from_arrays(runs), layers=(1, 3))
    assert figures.to_controls(readings).layout.xaxis.ticktext == ("1", "2", "3")


@pytest.fixture(scope="module")
def ten(tmp_path_factory):
    """These are the charts of ten conditions of three shared seeds, at 15 checkpoints."""
    folder = tmp_path_factory.mktemp("ten")
    long = [f"adamw_cosine_warmup2000_dropout0.{n}_labelsmooth" for n in (1, 2)]
    seeds = dict.fromkeys(["control", *long, *(f"wd0.{n}" for n in range(1, 8))], range(3))
    for step in range(15):
        runs = make_states(seeds, effect=step / 5, slices=4, sites=["x"], seed=step)
        write_npz(folder, {f"{label}-step{step}00": sites for label, sites in runs.items()})
    return list(every_chart(Findings(analysis.select(analysis.load_study(folder)))))


@pytest.mark.parametrize("width", ["column", "page"])
def test_every_figure_of_ten_conditions_fits_a_page(ten, width):
    assert {"Through training", "Do the measures agree?"} <= {chart.title for chart in ten}
    for chart in ten:
        look = layout.paper(chart, figures.Paper(width))["layout"]
        assert 25.4 * look["height"] / look["meta"]["pixels_per_inch"] < 223, chart.name


def test_panels_too_narrow_for_their_titles_are_named_in_the_caption(ten):
    (chart,) = (chart for chart in ten if chart.title == "Do the measures agree?")
    caption = layout.paper(chart, figures.Paper("column"))["layout"]["meta"]["caption"]
    assert "; ".join(panel.title for panel in chart.panels) in caption


def test_the_training_notes_give_each_conditions_first_onset_once(ten):
    (chart,) = (chart for chart in ten if chart.title == "Through training")
    onsets = chart.table().query("slice == '3'").groupby("condition")["differs_from"].min().dropna()
    (note,) = (note for note in chart.notes if note.startswith("First lasting difference: "))
    assert len(onsets) > 1
    assert sorted(note.removesuffix(".").split(": ")[1].split("; ")) == sorted(
        f"{name} from step {int(step):,}" for name, step in onsets.items()
    )


def test_a_figure_that_no_page_can_hold_is_drawn_whole_and_its_card_says_so():
    readings = analysis.read_study(study_of({"control": 9} | {f"c{n}x": 9 for n in range(48)}))
    assert figures.to_controls(readings, width="column").layout.height > figures.Paper().tallest
    assert figures.to_controls(readings, width=14).layout.height <= figures.Paper(14).tallest
    [chart] = STUDY_FIGURES["to-controls"](Findings(readings.view)).charts
    for width, warned in ("column", True), (14, False):
        card = figure_card(chart, 1200, "", figures.Paper(width))
        assert ("taller than a printed page" in str(card)) == warned


def test_a_lone_array_is_no_layer_and_a_condition_without_the_layer_has_no_panel():
    rng = np.random.default_rng(0)

    def run(depth):
        def sites():
            return {"hidden": rng.normal(size=(depth, 20, 4)), "logits": rng.normal(size=(20, 3))}

        return {1: sites(), 2: sites()}

    depths = {"control": 3, "shallow": 1} | {f"c{n}x": 3 for n in range(7)}
    runs = {name: {seed: run(depth) for seed in range(3)} for name, depth in depths.items()}
    study = analysis.Study.from_arrays(runs)
    grid = figures.verdict_grid(analysis.read_study(study))
    assert [axis.ticktext for axis in grid.select_xaxes()] == [("0", "1", "2"), ("logits",)]
    *_, lone = grid.select_traces({"name": "Shifts"})
    assert all(" at logits: " in text for text in lone.hovertext)
    figure = figures.through_training(analysis.read_study(study, checkpoint="all"), "hidden", 2)
    assert len(list(figure.select_xaxes())) == 7
    assert "No run of shallow has a value here." in figure.layout.meta["caption"]
