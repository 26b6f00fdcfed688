"""The Compare page says each thing once, and only of the runs that it shows."""

from dataclasses import replace

import numpy as np
import pytest

from analysis import compare_runs
from analysis.compare.alignment import ALIGNMENTS
from analysis.compare.export import Failure
from analysis.compare.timeline import Timeline
from analysis.study.results.pairs import compute_pairs
from dashboard.catalog import Catalog
from dashboard.pages.compare import of_study
from dashboard.pages.compare.answer import answer
from dashboard.pages.compare.query import useful_alignments
from dashboard.site import Site, parse_query
from tests.exports import export, noisy, parsed
from tests.studies import make_states, write_npz


def words(node):
    if isinstance(node, list | tuple):
        return " ".join(map(words, node))
    return node if isinstance(node, str) else words(getattr(node, "children", None) or [])


@pytest.mark.parametrize("failed", [0, 1, 5])
def test_the_metrics_sentence_is_said_once_however_many_seeds_failed(failed):
    rng = np.random.default_rng(0)
    runs = [
        export(run_id=f"run{n}", scores=(0.6 + 0.2 * (n > 4) + rng.normal(0, 0.005, 30)).tolist())
        for n in range(10)
    ]
    for n in range(failed):
        runs[n] = replace(runs[n], failures=(Failure(0.5, "dip", "HIGH", ""),) * 3)
    result = compare_runs(runs[:5], runs[5:])
    assert result.metrics.differing
    assert ("failed" in result.headline) == bool(failed)
    page = words(answer(None, parse_query(""), result, "a.csv", "a.html"))
    assert page.count(result.metrics.headline.removesuffix(".")) == 1


@pytest.mark.parametrize(
    ("seeds", "layout", "count"),
    [(1, {}, 4), (4, {}, 2), (1, {"step_axis": "checkpoint_by_item", "checkpoints": 3}, 2)],
)
def test_an_alignment_is_offered_only_if_it_can_change_a_delta(seeds, layout, count):
    rng = np.random.default_rng(1)
    a, b = ([parsed(noisy(rng, 60, **layout)) for _ in range(seeds)] for _ in "ab")
    usual = compare_runs(a, b)
    changing = [m for m in ALIGNMENTS if compare_runs(a, b, align=m).deltas != usual.deltas]
    assert useful_alignments(Timeline.of(usual)) == ["step", *changing]
    assert len(changing) + 1 == count
    assert useful_alignments(Timeline(tuple(a), ())) == []


def test_a_condition_warns_of_its_own_runs_and_its_controls_and_of_no_others(tmp_path):
    runs = make_states({"control": range(4), "one": range(4, 8), "two": range(8, 12)})
    for label in ("control-s0", "one-s4", "two-s8"):
        runs[label]["late"][2, 0, 0] = np.nan
    runs["two-s9"]["early"][0] = 1
    site = Site(Catalog([write_npz(tmp_path / "mine", runs)]), compute_pairs)

    def named(condition):
        page = of_study.content(site, parse_query(f"condition={condition}"), 900)
        (warnings,) = (part for part in page if getattr(part, "className", "") == "warnings")
        return [label for label in runs if label in words(warnings)]

    assert named("one") == ["control-s0", "one-s4"]
    assert named("two") == ["control-s0", "two-s8", "two-s9"]
