"""A comparison shows itself, pickles, and refuses wrong arguments."""

import json
import pickle
import re
from html import unescape

import numpy as np
import pytest

from analysis import InputError, Thresholds, compare_runs, figures, load_export
from analysis.__main__ import main
from tests.exports import document, export, noisy, parsed, shares, write


def seed_files(folder, name, concentration, count):
    return [
        write(
            folder / f"{name}-s{seed}.json",
            document(run_id=f"{name}-s{seed}", spectrum=shares([concentration + seed / 100] * 30)),
        )
        for seed in range(count)
    ]


def html_rows(comparison):
    return [
        [unescape(cell) for cell in re.findall(r"<t[hd] [^>]*>(.*?)</t[hd]>", row)]
        for row in comparison._repr_html_().split("</tr>")[:-1]
    ]


def test_reprs_are_one_line(tmp_path):
    comparison = compare_runs(
        seed_files(tmp_path, "old", 0.7, 4), seed_files(tmp_path, "new", 0.8, 4)
    )
    assert repr(comparison) == (
        "<Comparison of 4 seeds of old (A) with 4 seeds of new (B). "
        "Path B's seeds had a more concentrated spectrum in their scores, beyond seed noise.>"
    )
    assert repr(comparison.a[1]) == "<Export 'old-s1': 30 steps>"
    assert repr(comparison.thresholds) == "Thresholds()"


def test_a_repr_does_not_pass_off_withheld_deltas_as_no_difference():
    run = export(step_axis="checkpoint_by_item")
    assert "nothing could be judged" in repr(compare_runs(run, run))


@pytest.mark.parametrize(
    ("seeds", "columns", "cells"),
    [(1, [], ["0.700", "0.800"]), (4, ["p"], ["0.700 to 0.730", "0.800 to 0.830", "0.029"])],
)
def test_a_notebook_shows_the_command_lines_table(tmp_path, capsys, seeds, columns, cells):
    a, b = seed_files(tmp_path, "old", 0.7, seeds), seed_files(tmp_path, "new", 0.8, seeds)
    rows = html_rows(compare_runs(a, b))
    assert rows[0] == ["Delta", "Status", "A", "B", *columns, "Reading"]
    assert rows[4][:-1] == ["ΔĀ spectrum concentration", "fired", *cells]
    assert main(["compare", *map(str, a), "--vs", *map(str, b)]) == 0
    printed = capsys.readouterr().out.split("\n\n")[2]
    assert rows == [re.split(" {2,}", line) for line in printed.splitlines()]


def test_a_notebook_shows_cautions_notes_and_warnings_with_names_as_text():
    name = "<img src=x>"
    content = document(run_id=f"{name}-s0", failures=[0, 0, 0.5], step_axis=name)
    content["failures"][2]["category"] = name
    other = export(run_id=f"{name}-s1", curvature=[0] * 20 + [1] * 10)
    page = compare_runs(parsed(content), other)._repr_html_()
    assert "<img" not in page
    for words in (
        f"Comparison of {name}-s0 (A)",
        f">Only Path A failed ({name} at 50% of the run)</td>",
        "ΔO: This is one run against one, so it may be seed noise.",
        "If consecutive steps are different prompts",
        "two seeds of one condition",
        f"Warning: run.json: step_axis '{name}' is unknown",
    ):
        assert words in unescape(page)


@pytest.mark.parametrize(("seeds", "align"), [(1, "convergence"), (4, "step")])
def test_a_comparison_and_its_figures_pickle(seeds, align):
    rng = np.random.default_rng(0)
    a, b = ([parsed(noisy(rng, 60)) for _ in range(seeds)] for _ in "ab")
    comparison = compare_runs(a, b, align=align, thresholds=Thresholds(timing_floor=4))
    restored = pickle.loads(pickle.dumps(comparison))
    assert restored.to_dict() == comparison.to_dict()
    assert restored.table().equals(comparison.table())
    assert (restored.deltas, restored.thresholds) == (comparison.deltas, comparison.thresholds)
    names = ["headline", "trajectories", "scores", "motion", "spectrum", "failures"]
    for name in [*names, "by_seed"] if comparison.seeded else names:
        draw = getattr(figures, name)
        figure = draw(comparison)
        assert draw(restored).to_json() == figure.to_json()
        assert json.loads(pickle.loads(pickle.dumps(figure)).to_json()) == json.loads(
            figure.to_json()
        )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"a": None}, "^a: it is None. Expected a path, or an Export.*list of them"),
        ({"b": 3}, "^b: it is of type int. Expected a path"),
        ({"a": {"run.json": 0}}, "^a: it is of type dict"),
        ({"a": b"run.json"}, "^a: it is of type bytes"),
        ({"a": np.array(3)}, "^a: it is of type ndarray"),
        ({"a": np.ones((4, 4))}, r"^a\[0\]: it is of type ndarray. Expected a path"),
        ({"b": ["run.json", None]}, r"^b\[1\]: it is None"),
        ({"b": [["run.json"]]}, r"^b\[0\]: it is of type list"),
        ({"b": []}, "^Path B: it has 0 runs, and takes 1 to 50"),
        ({"align": None}, "^alignment: .*Choose step, convergence"),
        ({"thresholds": {"timing_floor": 5}}, "^thresholds: .*dict. Expected a Thresholds"),
        ({"thresholds": 0}, "^thresholds: it is of type int"),
        ({"other_seeds": "run.json"}, "^other_seeds: it is of type str"),
        ({"thresholds": Thresholds}, "^thresholds: "),
    ],
)
def test_compare_runs_refuses_wrong_arguments(arguments, words):
    with pytest.raises(InputError, match=words):
        compare_runs(**{"a": export(), "b": export()} | arguments)


def test_a_side_may_be_any_iterable_of_paths(tmp_path):
    a, _ = seed_files(tmp_path, "old", 0.7, 2), seed_files(tmp_path, "new", 0.8, 3)
    comparison = compare_runs(np.array([str(path) for path in a]), tmp_path.glob("new-*"))
    assert (len(comparison.a), len(comparison.b)) == (2, 3)


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("timing_floor", "5", "it is of type str. Expected a whole number, 0 or more"),
        ("settle_window", 2.5, "it is of type float. Expected a whole number"),
        ("corrected", 1, "it is of type int. Expected True or False"),
        ("travel_parts", 0, "it is 0"),
        ("settle_window", -1, "it is -1"),
        ("failure_count", 0, "it is 0. Expected a whole number, 1 or more"),
        ("onset_stretch", True, "it is of type bool"),
        ("concentration_floor", None, "it is None. Expected a number"),
        ("concentration_floor", np.nan, "it is nan"),
    ],
)
def test_thresholds_refuse_wrong_values(name, value, words):
    with pytest.raises(InputError, match=f"^{name}: {words}"):
        Thresholds(**{name: value})


def test_thresholds_take_numpy_numbers_zero_and_infinity():
    thresholds = Thresholds(timing_floor=np.int64(4), episode_excess=0, oscillation_score=np.inf)
    assert repr(thresholds) == "Thresholds(timing_floor=4, episode_excess=0, oscillation_score=inf)"


@pytest.mark.parametrize("path", [None, 0, ["run.json"], {"run_id": "run"}, b"run.json"])
def test_load_export_refuses_what_is_not_a_path(path):
    with pytest.raises(InputError, match=r"^path: .*Expected a path"):
        load_export(path)


def test_load_export_refuses_a_name_that_is_not_text(tmp_path):
    with pytest.raises(InputError, match=r"^name: .*Expected text"):
        load_export(write(tmp_path / "run.json", document()), name=3)
