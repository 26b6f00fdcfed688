"""A pair is set against the other seeds that lie beside it."""

import json
from types import SimpleNamespace

import pytest
from werkzeug.datastructures import MultiDict

from analysis import compare_runs, figures, load_export
from analysis.__main__ import main
from analysis.figures.report import compare_report
from dashboard.catalog import Catalog
from dashboard.pages.compare.query import interpret
from tests.exports import document, shares, write

SEEDS_ALONE = "No divergence beyond what seeds do alone."


def oscillating(score):
    return {"curvature": [0] * 26 + [0.01 + score / 4] * 4}


def pair(folder, a, b, make=oscillating):
    """Write each side's seeds, and return the paths of the first of each."""
    for name, values in (("old", a), ("new", b)):
        for seed, value in enumerate(values):
            run_id = f"{name}-s{seed}"
            write(folder / f"{run_id}.json", document(run_id=run_id, **make(value)))
    return folder / "old-s0.json", folder / "new-s0.json"


@pytest.mark.parametrize(
    ("a", "b", "within", "text"),
    [
        (
            [1, 0.2, 1.2],
            [2, 2.1],
            True,
            "Seeds alone differ this much: "
            "A's 3 seeds give 0.20 to 1.20; B's 2 seeds give 2.00 to 2.10.",
        ),
        ([1, 1.6], [2, 1.5], True, "The two sides' seeds overlap"),
        ([1, 1.4], [2, 1.5], False, "This is more than these seeds differ, which is no test"),
        ([1], [2, 2.1], False, "A has no other seed"),
    ],
)
def test_the_headline_keeps_only_what_stands_beyond_the_seeds(tmp_path, a, b, within, text):
    paths = pair(tmp_path, a, b)
    result, alone = compare_runs(*paths), compare_runs(*paths, other_seeds=False)
    delta = result.deltas["stability"]
    assert (delta.spread.within, text in delta.why) == (within, True)
    assert alone.headline == "Path B shows 1.00 more oscillation."
    assert result.headline == (SEEDS_ALONE if within else alone.headline)
    assert result.table().equals(alone.table())
    assert compare_runs(*paths[::-1]).deltas["stability"].spread.within == within
    assert compare_runs(*paths, align="scalarscope").headline.startswith("Path B shows")


def test_two_seeds_of_one_condition_are_no_finding_even_if_furthest_apart(tmp_path):
    pair(tmp_path, [1, 2, 3], [])
    result = compare_runs(tmp_path / "old-s0.json", tmp_path / "old-s2.json")
    assert result.headline == SEEDS_ALONE
    assert result.deltas["stability"].spread.text.endswith("all 3 give 1.00 to 3.00.")


def test_a_file_that_is_no_readable_seed_spoils_nothing(tmp_path):
    paths = pair(tmp_path, [1], [2])
    (tmp_path / "cut.json").write_text(json.dumps(document(run_id="old-s1"))[:300])
    write(tmp_path / "bare.json", document(run_id="old-s2", curvature=[None] * 30))
    write(tmp_path / "drift.json", document(run_id="old-s3", step_axis="checkpoint_by_item"))
    write(tmp_path / "other.json", document(run_id="old-s4", condition="another"))
    write(tmp_path / "copy.json", document(run_id="old-s0", **oscillating(1)))
    assert compare_runs(*paths).to_dict() == compare_runs(*paths, other_seeds=False).to_dict()


def test_loaded_exports_take_their_seeds_as_an_argument(tmp_path):
    a, b = map(load_export, pair(tmp_path, [1, 3], [2]))
    assert compare_runs(a, b).deltas["stability"].spread is None
    others = [tmp_path / "old-s1.json", tmp_path / "missing.json"], []
    assert compare_runs(a, b, other_seeds=others).headline == SEEDS_ALONE


@pytest.mark.parametrize(
    ("a", "b", "start"),
    [
        ([0.2, 0.6], [0.4, 0.5], "Both paths failed; no divergence beyond"),
        ([None, None], [0.4, None], "Path B failed, but whether a run fails varies by seed; no"),
        ([None, None], [0.4, 0.9], "Only Path B failed"),
    ],
)
def test_a_failure_stays_in_the_headline(tmp_path, a, b, start):
    paths = pair(tmp_path, a, b, lambda t: {"failures": [0, 0, t] if t else []})
    assert compare_runs(*paths).headline.startswith(start)


@pytest.mark.parametrize(("other", "within"), [([0.71] * 100, False), ([0.76] * 100, True)])
def test_a_stretch_is_put_down_to_seeds_only_if_they_have_one(tmp_path, other, within):
    b = [[0.9] * 4 + [0.7] * 96]
    paths = pair(tmp_path, [[0.7] * 100, other], b, lambda values: {"spectrum": shares(values)})
    assert compare_runs(*paths).deltas["concentration"].spread.within == within


def opened(folder, **query):
    return interpret(SimpleNamespace(catalog=Catalog([folder])), MultiDict(query))


def test_every_way_in_says_the_same(tmp_path, capsys):
    paths = pair(tmp_path, [1, 3], [2])
    (tmp_path / "cut.json").write_text(json.dumps(document(run_id="old-s5"))[:300])
    result = compare_runs(*paths)
    text = result.deltas["stability"].spread.text
    page = opened(tmp_path, a="old-s0.json", b="new-s0.json").timeline.comparison
    assert page.to_dict() == result.to_dict()
    assert text in " ".join(
        note.text for note in figures.headline(result).layout.annotations
    ).replace("&#x27;", "'")
    assert "Seeds alone differ this much" in compare_report(result)
    assert main(["compare", *map(str, paths)]) == 0
    assert {SEEDS_ALONE, f"ΔO: {text}"} <= {
        line.split(" If")[0] for line in capsys.readouterr().out.splitlines()
    }
    assert main(["compare", *map(str, paths), "--json"]) == 0
    spread = json.loads(capsys.readouterr().out)["deltas"]["stability"]["spread"]
    assert (spread["a"], spread["within"]) == (pytest.approx([1, 3]), True)
    assert main(["compare", *map(str, paths), "--alone"]) == 0
    assert "seeds" not in capsys.readouterr().out


def test_no_way_out_gives_a_lone_pairs_finding_without_its_limit(tmp_path, capsys):
    paths = pair(tmp_path, [1], [2])
    result, remark = compare_runs(*paths), "one run against one, so it may be seed noise"
    figure = figures.headline(result, title=False, caption=False)
    assert remark in " ".join(note.text for note in figure.layout.annotations)
    texts = [result._repr_html_(), compare_report(result)]
    for options in ([], ["--json"]):
        assert main(["compare", *map(str, paths), *options]) == 0
        texts.append(capsys.readouterr().out)
    assert [remark in " ".join(text.split()) for text in texts] == [True] * 4
    for align in ("step", "scalarscope"):
        for delta in compare_runs(*paths, align=align).deltas.values():
            assert (remark in delta.why) == (delta.status == "fired")
    pair(tmp_path, [1, 1.1, 1.2, 1.3], [2, 2.1, 2.2, 2.3])
    seeded = compare_runs(tmp_path.glob("old-*"), tmp_path.glob("new-*"))
    assert seeded.deltas["stability"].status == "fired"
    assert "one run against one" not in json.dumps(seeded.to_dict())


def test_a_sides_faults_stay_on_that_side_and_reach_the_downloads(tmp_path):
    pair(tmp_path, [1], [2])
    crowded = opened(tmp_path, a=["old-s0.json"] * 51, b="new-s0.json")
    assert "51 runs" in crowded.refused["A"][0]
    assert [run.title for run in crowded.timeline.b] == ["new-s0"]
    faulty = opened(tmp_path, a=["gone.json", "old-s0.json"], b="new-s0.json", align="odd")
    left_out, unknown = faulty.timeline.comparison.warnings
    assert left_out.startswith("Left out of Path A: gone.json")
    assert faulty.warnings == [unknown]
