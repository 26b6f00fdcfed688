"""Each rule on both sides of each threshold. The expected values are worked out by hand."""

import json
import re

import numpy as np
import pytest

from analysis import InputError, Thresholds, compare_runs
from analysis.compare.alignment import ALIGNMENTS, Alignment
from analysis.compare.series import sigma
from tests.exports import SHARED, document, export, needs_shared, noisy, parsed, shares

approx = pytest.approx
FLAT, LEANING = [0.5, 0.5], [0.8, 0.2]
BY_ITEM = {"step_axis": "checkpoint_by_item", "checkpoints": 3}


def delta(name, a, b=None, **options):
    return compare_runs(export(**a), export(**(b or {})), **options).deltas[name]


def test_sigma():
    assert sigma(np.array([1, 2, 4, 8, 100, np.nan])) == approx(1.4826 * 3)
    assert sigma(np.array([1.0, 2, 4, 8])) == 0


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        ({"failures": [0.9, 0.1]}, None),
        ({"failures": [0.9, 0.1, 0.5, 0.2]}, 0.5),
        ({"speed": [0.1] * 8 + [1.01] * 3}, 0.8),
        ({"speed": [0.1] * 7 + [1.01] * 3}, None),
        ({"speed": [0.1] * 9 + [1.01] * 2}, None),
        ({"speed": [0.01] * 8 + [1.0] * 3}, None),
        ({"speed": [0.25] * 8 + [2.5] * 3}, None),
        ({"speed": [0.25] * 8 + [2.51] * 3}, 0.8),
        ({"speed": [0.1] + [2] * 10}, 0.1),
        ({"speed": [0.1] * 6 + [2, 2, None, 2, 2]}, None),
        ({"spectrum": [FLAT] * 4 + [[0.0005, 0.0004]] * 3 + [FLAT] * 4, "scores": [0.5] * 11}, 0.4),
        (
            {"spectrum": [FLAT] * 4 + [[0.0005, 0.0005]] * 3 + [FLAT] * 4, "scores": [0.5] * 11},
            None,
        ),
        ({"spectrum": [FLAT] * 4 + [[0, 0]] * 2 + [FLAT] * 5, "scores": [0.5] * 11}, None),
        (
            {"spectrum": [FLAT] * 4 + [[None, None], [], None] + [FLAT] * 4, "scores": [0.5] * 11},
            None,
        ),
        ({"spectrum": [[0, 0]] * 10, "steps": 30}, None),
        ({"spectrum": [[0, 0]] * 11, "speed": [0.1] * 8 + [2] * 3}, 0.8),
    ],
)
def test_failure(run, expected):
    found = delta("failure", run)
    assert (found.a, found.status) == (expected, "quiet" if expected is None else "fired")


def test_failure_says_which_was_first():
    early, late = {"failures": [0, 0, 0.2]}, {"failures": [0, 0, 0.7]}
    assert "Path B first (dip at 0.2" in delta("failure", late, early).text
    assert "together" in delta("failure", late, late).text


def settling_at(step, steps=30, wobble=0.0):
    """Most speeds are 0.5, so sigma is 0 and the tolerance is 0.02. The run goes nowhere."""
    return {
        "state": [[n % 2, 0] for n in range(steps)],
        "speed": [
            0.5 + (0.4 * (n % 4 == (step - 1) % 4) if n < step else wobble * (n % 4 == 0))
            for n in range(steps)
        ],
    }


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (settling_at(0), 5),
        (settling_at(12), 12),
        (settling_at(24), 24),
        (settling_at(25), None),
        (settling_at(0, 11), 5),
        (settling_at(0, 10), None),
        (settling_at(12, wobble=0.019), 12),
        (settling_at(12, wobble=0.021), None),
        ({"speed": [0.5] * 8 + [None] + [0.5] * 12}, 9),
        # A ramp of 21 has a median deviation of 5 steps: 3.7 steps' tolerance, short of 5.
        ({"speed": [n / 10 for n in range(21)]}, None),
        # A ramp of 29 has 7: 5.19 steps' tolerance.
        ({"speed": [n / 10 for n in range(29)]}, 5),
    ],
)
def test_settling_step(run, expected):
    assert delta("convergence", run).a == expected


def test_convergence_fires_three_steps_apart():
    assert delta("convergence", settling_at(12), settling_at(14)).status == "quiet"
    assert (
        delta("convergence", settling_at(15), settling_at(12)).text
        == "Path B settled 3 steps earlier"
    )
    assert delta("convergence", settling_at(12), settling_at(25)).status == "fired"
    assert delta("convergence", settling_at(25), settling_at(25)).status == "quiet"
    wider = Thresholds(timing_floor=4)
    assert (
        delta("convergence", settling_at(15), settling_at(12), thresholds=wider).status == "quiet"
    )


def rows(pattern, dominant=LEANING):
    return {"spectrum": [dominant if mark == "#" else FLAT for mark in pattern]}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (rows("..###.."), 2),
        (rows("..##..."), None),
        (rows("##.##..###"), 7),
        (rows(".##....##"), 1),
        (rows(".##.....##"), None),
        (rows("##......##.#.##"), 8),
        (rows("###", [0.75, 0.5]), None),
        (rows("###", [0.751, 0.5]), 0),
        (rows("###", [0.9, 0.001]), None),
        (rows("###", [0.9, 0.0011]), 0),
        (rows("###", [0.9]), None),
    ],
)
def test_onset(run, expected):
    assert delta("emergence", run).a == expected


def test_emergence_fires_three_rows_apart():
    assert delta("emergence", rows("###..."), rows("..###.")).status == "quiet"
    assert delta("emergence", rows("###..."), rows("...###")).status == "fired"


@pytest.mark.parametrize(
    ("above", "status", "steps"),
    [
        ([0.05] * 4, "fired", 4),
        ([0.049] * 4, "quiet", 4),
        ([0.3] * 3, "quiet", 3),
        ([0.1, 0.1, 0.021, 0.1], "fired", 4),
        ([0.1, 0.1, 0.02, 0.1], "quiet", 2),
        ([0.03] * 4 + [0] + [0.3] * 4, "quiet", 4),
        ([0.1, -0.1, 0.1, -0.1, 0.1], "quiet", 5),
        ([0.1, -0.05, 0.1, 0.05], "fired", 4),
        ([0.1, -0.051, 0.1, 0.05], "quiet", 4),
        ([-0.06] * 4 + [0] + [0.3] * 3, "quiet", 4),
    ],
)
def test_concentration(above, status, steps):
    base = {"spectrum": shares([0.55] * len(above))}
    found = delta("concentration", base, {"spectrum": shares([0.55 + x for x in above])})
    assert (found.status, found.steps) == (status, steps)
    assert (found.a, found.b) == approx((0.55, 0.55 + np.mean(above)))


@pytest.mark.parametrize("odd", [[0.9], [0.0005, 0.0005], [0.9, None], None])
def test_a_row_that_does_not_count_is_removed_with_its_pair(odd):
    a = {"spectrum": [FLAT, FLAT, LEANING, FLAT, FLAT]}
    found = delta("concentration", a, {"spectrum": [[8, 2], [8, 2], odd, [8, 2], [8, 2]]})
    assert (found.a, found.b) == approx((0.5, 0.8))
    assert found.text == "Path B had a more concentrated spectrum (sustained 4 steps) in its scores"
    crossed = delta("concentration", {"spectrum": [FLAT, odd]}, {"spectrum": [odd, LEANING]})
    assert (crossed.status, crossed.a, crossed.b) == ("withheld", 0.5, 0.8)


def bump(*sizes, rest=0.0):
    return {"curvature": [rest] * 10 + list(sizes) + [rest] * 10}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (bump(0.11, -0.11, 0.11, -0.11), 0.4),
        (bump(0.5, 0.5, 0.5), 0),
        (bump(*[0.035] * 4), 0.1),
        (bump(*[0.034] * 4), 0),
        (bump(0.11, 0.11, None, 0.11, 0.11), 0),
        (bump(*[0.11] * 4, 0, *[0.21] * 5), 1.4),
        (bump(*[0.5] * 4, rest=0.2), 0.8),
        (bump(*[0.3] * 4, rest=-0.2), 0),
    ],
)
def test_oscillation_score(run, expected):
    assert delta("stability", run, run).a == approx(expected)


def test_stability_needs_a_gap_between_the_scores():
    low = bump(*[0.11] * 4)
    plain = {"align": "scalarscope"}
    assert delta("stability", low, bump(*[0.122] * 4), **plain).status == "quiet"
    found = delta("stability", low, bump(*[0.1225] * 4), **plain)
    assert found.text == "Path B shows 0.05 more oscillation"
    assert delta("stability", low, bump(*[0.134] * 4)).status == "quiet"
    assert delta("stability", low, bump(*[0.135] * 4)).text == "Path B shows 0.10 more oscillation"
    brief = Thresholds(episode_stretch=1)
    for steps, score in ((5, 0), (6, 0.5)):
        run = {"curvature": [0.51] + [0] * (steps - 1)}
        assert delta("stability", run, run, thresholds=brief).a == approx(score)


def test_step_alignment_is_exact_where_scalarscope_rounds():
    assert [x.tolist() for x in Alignment("step", (3, 6)).pairs(3, 6)] == [
        [0, 0, 0, 1, 1, 2],
        [*range(6)],
    ]
    assert [x.tolist() for x in Alignment("step", (1, 1)).pairs(1, 1)] == [[0], [0]]
    assert len(set(Alignment("step", (96, 96)).pairs(96, 96)[0])) == 96
    rounded = Alignment("scalarscope", (96, 96)).pairs(96, 96)[0]
    assert rounded.tolist() == [int(i / 95 * 95) for i in range(96)]
    assert len(set(rounded)) == 90


@pytest.mark.parametrize(
    ("mode", "a", "b", "anchors"),
    [
        ("convergence", settling_at(8), settling_at(12), (8, 12)),
        ("convergence", settling_at(8), settling_at(25), (8, 15)),
        ("convergence", settling_at(25), settling_at(25), None),
        ("instability", bump(0, -0.31), bump(0.3), (11, 5)),
        (
            "instability",
            {"curvature": [0.9, 0, 0, 0, 0, 0, 0.9]},
            bump(0.5, 0.9, rest=0.3),
            (6, 11),
        ),
    ],
)
def test_anchors(mode, a, b, anchors):
    result = compare_runs(export(**a), export(**b), align=mode)
    assert result.alignment.anchors == anchors
    assert ("aligned by step" in result.notes[0]) == (anchors is None)


def test_shifting_keeps_only_the_steps_that_both_runs_have():
    values = np.linspace(0.3, 0.9, 34).tolist()
    a = settling_at(8) | {"spectrum": shares(values[4:])}
    b = settling_at(12) | {"spectrum": shares(values[:30])}
    assert delta("concentration", a, b).status == "fired"
    shifted = delta("concentration", a, b, align="convergence")
    assert shifted.status == "quiet"
    assert (shifted.a, shifted.b) == approx([np.mean(values[4:30])] * 2)
    with pytest.raises(InputError, match="no such alignment"):
        delta("concentration", a, b, align="other")


def blocks(*means, **metadata):
    return BY_ITEM | {"spectrum": shares([m + d for m in means for d in (-0.1, 0.1)])} | metadata


@pytest.mark.parametrize(
    ("b", "status", "words"),
    [
        (
            blocks(0.6, 0.7, 0.6),
            "fired",
            "Path B had a more concentrated spectrum at all 3 checkpoints",
        ),
        (blocks(0.6, 0.599, 0.8), "quiet", "falls short of 0.05 at checkpoint 2"),
        (blocks(0.7, 0.4, 0.7), "quiet", "changes sign"),
        (blocks(0.7, 0.7, checkpoints=2), "withheld", "2 and 3 checkpoints"),
        (blocks(0.7, 0.7), "withheld", "do not divide"),
        (blocks(0.7, 0.7, 0.7, checkpoints=None), "withheld", "how many checkpoints"),
        (BY_ITEM | {"spectrum": [FLAT, [0, 0], FLAT]}, "withheld", "no spectrum row that counts"),
        (blocks(0.7, 0.7, 0.7, step_axis="training_step"), "withheld", "do not pair"),
    ],
)
def test_checkpoint_by_item(b, status, words):
    deltas = dict(compare_runs(export(**blocks(0.55, 0.55, 0.55)), export(**b)).deltas)
    found = deltas.pop("concentration")
    assert (found.status, found.a) == (status, approx(0.55))
    assert words in found.text
    assert ("Without the export contract" in found.why) == (status == "withheld")
    for other in deltas.values():
        assert other.text == "Withheld: steps are checkpoint × item, not time"


@pytest.mark.parametrize("source", ["replayed", "fixed_per_item"])
def test_repeating_scores_withhold_failure_but_keep_its_values(source):
    result = compare_runs(export(failures=[0, 0, 0.4]), export(scalar_source=source))
    found = result.deltas["failure"]
    assert (found.status, found.a) == ("withheld", 0.4)
    assert "it would say: Only Path A failed" in found.why
    assert result.headline == "No meaningful divergence observed between paths."
    assert result.withheld == "1 of 5 deltas was withheld: ΔF."


def test_fixed_scores_make_concentration_a_reading_of_the_evaluators():
    fixed = {"scalar_source": "fixed_per_item"}
    result = compare_runs(
        export(**blocks(0.5, 0.5, 0.5, **fixed)), export(**blocks(0.7, 0.7, 0.7, **fixed))
    )
    assert result.deltas["concentration"].text == "Evaluator setups differ"
    assert result.headline == (
        "No meaningful divergence between the runs; "
        "the evaluator setups differ (spectrum concentration)."
    )
    one_live = compare_runs(
        export(**blocks(0.5, 0.5, 0.5)), export(**blocks(0.7, 0.7, 0.7, **fixed))
    )
    assert one_live.headline == (
        "Path B had a more concentrated spectrum at all 3 checkpoints in its scores."
    )


def test_the_headline_gives_the_first_in_full_and_names_the_rest():
    other = document(failures=[0, 0, 0.5], spectrum=[LEANING] * 30)
    other["evaluators"]["professors"][0]["name"] = "another"
    result = compare_runs(export(), parsed(other))
    assert result.headline == (
        "Only Path B failed (dip at 0.5 at 50% of the run); "
        "the paths also differ in the structural emergence and spectrum concentration "
        "of their scores."
    )
    assert "teachers differ" in result.deltas["concentration"].cautions[0]


@pytest.mark.parametrize("align", ALIGNMENTS)
@pytest.mark.parametrize("seed", range(25))
def test_swapping_mirrors_every_reading(align, seed):
    rng = np.random.default_rng(seed)
    a, b = parsed(noisy(rng)), parsed(noisy(rng))
    forward, back = compare_runs(a, b, align=align), compare_runs(b, a, align=align)
    json.dumps(forward.to_dict(), allow_nan=False)
    for unswapped, other in zip(forward.deltas.values(), back.deltas.values(), strict=True):
        assert (unswapped.status, unswapped.a, unswapped.b, unswapped.steps) == (
            other.status,
            other.b,
            other.a,
            other.steps,
        )
    mirror = re.sub("Path ([AB])", lambda m: "Path " + "BA"["AB".index(m[1])], back.headline)
    assert forward.headline == mirror
    assert {d.status for k, d in compare_runs(a, a).deltas.items() if k != "failure"} == {"quiet"}


@needs_shared
def test_the_reference_pairs():
    pairs = json.loads((SHARED / "expected.json").read_text())
    assert pairs
    for pair in pairs:
        result = compare_runs(SHARED / pair["a"], SHARED / pair["b"], align=pair["align"]).to_dict()
        assert result["headline"] == pair.get("headline", result["headline"])
        for name, expected in pair["deltas"].items():
            assert {key: result["deltas"][name][key] for key in expected} == approx(
                expected, abs=1e-5
            )


@needs_shared
@pytest.mark.parametrize(
    ("condition", "steps", "oscillation"),
    [
        ("control", 12, "Path B shows 1.84 more oscillation"),
        ("sft", 28, "Path A shows 0.41 more oscillation"),
    ],
)
def test_the_published_seed_table(condition, steps, oscillation):
    files = [SHARED / f"{condition}-local-teacher-s{seed}.geometry.json" for seed in (43, 44)]
    result = compare_runs(*files, align="scalarscope")
    assert result.deltas["concentration"].text.endswith(f"(sustained {steps} steps)")
    assert result.deltas["stability"].text == oscillation
    assert "two seeds of one condition" in result.notes[0]
