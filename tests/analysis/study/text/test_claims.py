"""Every claim in the headline and the Results text is checked against the tables."""

import re
from collections import Counter

import numpy as np
import pytest

from analysis import Study, headline, load_study, read_study, select
from analysis.figures.study.registry import STUDY_FIGURES
from analysis.study.text.findings import Findings
from analysis.study.text.methods import methods_paragraph
from tests.studies import SAMPLE_STUDY

NUMBER = r"(−?\d[\d,]*(?:\.\d+)?(?:e-\d+)?)"
NAME = re.compile(r"\bC\d\b")


def random_readings(rng):
    sites, slices = list("xyz")[: rng.integers(1, 4)], rng.integers(1, 6)
    steps = [None] if rng.random() < 0.7 else [10, 20]
    shape = (len(steps), len(sites), slices, 16, 5)
    task, noise = rng.normal(size=shape), 10 ** rng.uniform(-2, -0.2)
    by_seed = noise * rng.normal(size=(200, *shape))
    shared, frozen, runs = rng.random() < 0.5, rng.random() < 0.3, {}
    for number in range(rng.choice([2, 2, 3, 4, 7])):
        count = rng.choice([0, 1, 2, 3, 4, 5, 5, 6, 8])
        effect = (
            rng.choice([0, 0, 0.5, 1.5, 5]) * bool(number) * rng.integers(0, 2, (*shape[:3], 1, 1))
        )
        centre, spread = task + noise * effect * rng.normal(size=shape), rng.choice([1, 1, 1, 0.2])
        runs[f"C{number}"] = seeds = {}
        for seed in (
            [None] if not count else range(first := 20 * number * (not shared), first + count)
        ):
            odd = 6 if rng.random() < 0.03 else 1
            states = (
                centre + spread * by_seed[seed or 0] + 0.3 * odd * noise * rng.normal(size=shape)
            )
            if frozen:
                states[:, :, 0] = task[:, :, 0]
            if number == 3 and shared:
                states[:] = np.nan
            if rng.random() < 0.1:
                states[:, 0, -1] = np.nan
            saved = {
                t: dict(zip(sites, at, strict=True)) for t, at in zip(steps, states, strict=True)
            }
            seeds[seed] = saved.get(None, saved)
    return read_study(
        Study.from_arrays(runs, control="C0"),
        measure=rng.choice(["rsa", "procrustes", "knn"], p=[0.6, 0.3, 0.1]).item(),
        variants=rng.permutation(["full", "drop-axis"])[: rng.integers(1, 3)].tolist(),
        sites=rng.permutation(sites)[: rng.integers(1, 4)].tolist(),
        conditions=rng.permutation(list(runs))[: rng.integers(2, 12)].tolist(),
        checkpoint=rng.choice([10, 20, "all"]).item() if len(steps) > 1 else None,
    )


def is_rounded(text, value):
    plain = text.replace("−", "-").replace(",", "")
    places = len(plain.partition(".")[2]) if "e" not in plain else 6
    return abs(float(plain) - value) <= 0.5001 * 10.0**-places


def cell_in(rows, place):
    site, _, layer = place.rpartition(", ") if "layer" in place else (place, "", "0")
    (found,) = rows[
        (rows["slice"] == layer.split()[-1]) & (rows["site"] == site if site else True)
    ].itertuples()
    return found


def check_scope(view, text):
    opening = text[0].lower() + text[1:]
    assert (f"at step {view.checkpoint}," in opening) == (len(view.group.layout) > 1)
    named = re.search(r"considering only ((?:[xyz](?:, | and )?)+),", opening)
    assert tuple(re.findall(r"\b[xyz]\b", named[1]) if named else view.whole.sites) == view.sites
    assert ("with the axis dropped" in opening) == (view.variants[0].name == "drop-axis")


def outcome_of(rows):
    verdicts = set(rows["verdict"][rows["tested"] | (rows["verdict"] == "too few seeds")])
    verdicts = verdicts or set(rows["verdict"])
    if "differs" in verdicts or len(verdicts) < 2:
        return "differs" if "differs" in verdicts else next(iter(verdicts), "unmeasured")
    return "mixed"


def has_size(rows, words):
    differing = rows[rows["verdict"] == "differs"]
    if "by more" in words:
        if place := re.search(r"seed at (.*)", words):
            return cell_in(differing, place[1]).shift_low > 1 == (differing["shift_low"] > 1).sum()
        if share := re.search(r"in (\d+) of its (\d+)", words):
            return (int(share[1]), int(share[2])) == ((differing["shift_low"] > 1).sum(), len(rows))
        above = rows["shift_low"][rows["tested"]] > 1
        return (differing["shift_low"] > 1).any() and (
            re.search("some (cell|layer)s", words) or above.all()
        )
    if "by less" in words:
        return (rows["shift_high"][rows["tested"]] < 1).all()
    return (differing["shift"] < 0.25).all() and differing["agreement"].isin(["more", "less"]).all()


def check_headline(text, by_name, seen):
    assert not re.search(r"\. [A-Z]", text)
    if "two lone models" in text:
        (rows,) = by_name.values()
        ends = re.findall(NUMBER, text.partition(" is ")[2])
        assert is_rounded(ends[0], rows["to_controls"].min())
        assert is_rounded(ends[-1], rows["to_controls"].max())
        return
    kinds = {
        "too few seeds in some": "mixed",
        "too few seeds for": "too few seeds",
        "could not be measured": "unmeasured",
        "o difference": "no difference found",
        " differ": "differs",
    }
    accounted = 0
    for clause in re.split(r"; (?![^(]*\))", text.removesuffix(".").replace("C0", "")):
        kind = next(kind for words, kind in kinds.items() if words in clause)
        true = [name for name, rows in by_name.items() if outcome_of(rows) == kind]
        subject, _, sizes = (
            re.split(r"(?<=differ)(s?) from", clause) if kind == "differs" else (clause, "", "")
        )
        if count := re.search(r"(\d) (?:of the \d )?(?:conditions|others)", subject):
            assert int(count[1]) == len(true)
        else:
            assert NAME.findall(subject) == true
        accounted += len(true)
        seen[kind] += 1
        if stated := re.findall(NUMBER, sizes.partition(", with ")[2]):
            shifts = [by_name[n].query("verdict == 'differs'")["shift"].max() for n in true]
            shifts = shifts if len(shifts) == len(stated) else [min(shifts), max(shifts)]
            assert all(map(is_rounded, stated, shifts))
            seen["shifts"] += 1
        for part in filter(
            re.compile("by more|by less|cluster").search, sizes.strip(")").split("; ")
        ):
            fitting = [name for name in NAME.findall(part) or true if has_size(by_name[name], part)]
            count = re.search(r"(\d) of them", part)
            assert len(fitting) >= (int(count[1]) if count else len(NAME.findall(part) or true))
            seen[re.search("by more|by less|cluster", part)[0]] += 1
    assert accounted == len(by_name)


def slices_named(words, rows):
    numbers = list(map(int, re.findall(r"layer (\d)", words)))
    last = max(map(int, rows["slice"]))
    if words.startswith("at every"):
        return range(last + 1)
    if words.startswith("from"):
        return range(numbers[0], (numbers[1] if " to " in words else last) + 1)
    return numbers


def check_paragraph(text, name, rows, table, seen):
    first, kind = text.partition(". ")[0], outcome_of(rows)
    assert name in first
    assert not re.search(r"\d more\b|\bnan\b|<NA>|None|–", text)
    assert (f"{name} differs" in first) == (kind == "differs")
    assert ("o difference" in first) == (kind in ("no difference found", "mixed"))
    if kind == "unmeasured":
        return
    if kind == "differs":
        spans = re.findall(r"((?:at|from) (?:every )?layer[^(]*)(?:\((.*?)\))?", first)
        if set(table["slice"]) == {"0"}:  # Among several sites, a lone layer goes by its site.
            spans += [("at layer 0", sites) for sites in re.findall(r" at ([xyz]\b[^.]*)", first)]
        claimed = {
            (site, str(number))
            for words, sites in spans
            for site in re.findall(r"\b[xyz]\b", sites) or ["x"]
            for number in slices_named(words, table)
        }
        differing = rows[rows["verdict"] == "differs"]
        assert claimed == set(zip(differing["site"], differing["slice"], strict=True))
        assert "cluster" not in first or has_size(rows, "cluster")
        if len(claimed) == 1:
            text = text.replace(
                "There its shift", "At {}, layer {} its shift".format(*claimed.pop())
            )
    if not (place := re.search(r"\. At ((?:[xyz], )?layer \d|[xyz]\b)", text)):
        assert not rows["tested"].any()
        return
    cell = cell_in(rows, place[1])
    assert (cell.verdict == "differs") == (kind == "differs")
    controls = cell_in(table[table["condition"] == "C0"], place[1])
    for pattern, value, needed in (
        (f"its shift is {NUMBER}", cell.shift, np.isfinite(cell.shift)),
        (f"interval {NUMBER}", cell.shift_low, np.isfinite(cell.shift_low)),
        (rf"interval \S+ to {NUMBER}", cell.shift_high, cell.shift_high < 1000),
        (f"adjusted p = {NUMBER}", cell.p_adjusted, cell.verdict != "too few seeds"),
        (f"one seed lie {NUMBER}", cell.same_seed_shift, np.isfinite(cell.same_seed_shift)),
        (f"to (?:the controls|C0) there is {NUMBER}", cell.to_controls, False),
        (f"against {NUMBER} between controls", controls.within, False),
        (f"against {NUMBER} between its own", cell.within, False),
        (rf"than controls do \({NUMBER}", cell.within, False),
        (f"a shift of up to {NUMBER}", rows["shift_high"][rows["tested"]].max(), False),
        (f"a verdict needs {NUMBER}", rows["seeds_needed"].min(), False),
    ):
        stated = re.search(pattern, text)
        assert is_rounded(stated[1], value) if stated else not needed, pattern
        seen[pattern] += bool(stated)
    for words, true in (
        ("more than a change of seed", cell.shift_low > 1),
        ("less than a change of seed", cell.shift_high < 1),
        (
            "inside the control band",
            cell.band_low - 1e-6 <= cell.to_controls <= cell.band_high + 1e-6,
        ),
        ("is further from", cell.position == "further"),
        ("is closer to", cell.position == "closer"),
        ("agree more", cell.agreement == "more"),
        ("agree less", cell.agreement == "less"),
        ("rotation test", cell.test == "rotation"),
        ("permutation test", cell.test == "permutation"),
        ("sign flip test", cell.test == "sign flip"),
        ("seeds a side", cell.design != "fixed model"),
        ("far closer together", rows["clumped"].any()),
        ("both sides share", cell.design == "shared seeds"),
        ("single seed", min(cell.seeds, controls.seeds) == 1),
    ):
        assert true or words not in text, words


def check(readings, seen):
    view, table = readings.view, readings.conditions
    table = table[table["variant"] == view.variants[0].name]
    table = table[table["checkpoint"] == view.checkpoint] if view.checkpoint else table
    judged = table[table["verdict"].notna()]
    by_name = {c.name: judged[judged["condition"] == c.name] for c in view.conditions[1:]}
    first, *paragraphs = headline(readings)
    check_scope(view, first)
    check_headline(first, by_name, seen)
    for (name, rows), text in zip(by_name.items(), paragraphs, strict=True):
        check_scope(view, text.partition(". ")[0])
        check_paragraph(text, name, rows, table, seen)
    methods, tested = methods_paragraph(readings), readings.conditions.query("tested")
    used = set(tested["test"][tested["verdict"] != "too few seeds"])
    for words, test in (
        ("by permuting", "permutation"),
        ("by a rotation", "rotation"),
        ("sign flip",) * 2,
    ):
        assert (words in methods) == (test in used)


def test_random_studies_and_views():
    seen = Counter()
    for seed in range(70):
        check(random_readings(np.random.default_rng(seed)), seen)
    assert min(seen.values()) > 0, seen
    assert {
        "mixed",
        "unmeasured",
        "too few seeds",
        "no difference found",
        "by more",
        "by less",
        "shifts",
    } <= set(seen)


def noisy(rng, centre, seeds, noise):
    return {seed: centre + noise * rng.normal(size=centre.shape) for seed in seeds}


def test_a_small_systematic_change_is_not_called_more_than_a_change_of_seed():
    rng = np.random.default_rng(0)
    task, change = rng.normal(size=(2, 60, 8))
    control = noisy(rng, task, range(5), 0.6)
    new = {s: x + 0.15 * change + 0.05 * rng.normal(size=x.shape) for s, x in control.items()}
    first, _ = headline(read_study(Study.from_arrays({"control": control, "new": new})))
    assert first == "new differs from the controls, but by less than a change of seed."


def test_clustering_alone_is_told_from_a_shift_that_an_outlier_hides():
    rng = np.random.default_rng(0)
    task, change = rng.normal(size=(2, 60, 8))
    runs = {"control": noisy(rng, task, range(8), 0.3), "new": noisy(rng, task, range(8, 16), 0.03)}
    assert "only in how closely" in headline(read_study(Study.from_arrays(runs)))[0]

    runs["new"] = noisy(rng, task + 0.2 * change, range(8, 16), 0.1)
    runs["control"] = noisy(rng, task, range(8), 0.1) | noisy(rng, task, [3], 2)
    study = Study.from_arrays(runs)
    readings = read_study(study)
    assert "differs" in headline(readings)[0]
    assert "cluster" not in " ".join(headline(readings))
    assert [outlier.run for outlier in readings.outliers] == ["control-s3"]
    assert str(readings.outliers[0]) in readings.remarks.warnings
    assert readings.conditions["seeds"].tolist() == [8, 8]
    assert not read_study(study, exclude="control-s3").outliers


@pytest.mark.parametrize("measure", ["rsa", "procrustes", "cka", "dcor", "rsa-rank", "linear"])
def test_near_copies_are_tested_and_rounded_copies_are_not(measure):
    rng = np.random.default_rng(0)
    task, change = rng.normal(size=(2, 100, 8))
    runs = {
        name: {
            seed: {
                "turned": (task @ np.linalg.qr(rng.normal(size=(8, 8)))[0]).astype(np.float32),
                "tuned": states.astype(np.float32),
            }
            for seed, states in noisy(rng, centre, seeds, 1e-4).items()
        }
        for name, centre, seeds in (
            ("control", task, range(5)),
            ("new", task + 1e-3 * change, range(5, 10)),
        )
    }
    table = read_study(Study.from_arrays(runs), measure=measure).conditions.set_index(
        ["condition", "slice"]
    )
    assert table.loc[("new", "tuned"), "verdict"] == "differs"
    assert table.loc[("new", "turned"), "verdict"] == "no difference found"
    if measure != "rsa-rank":
        assert not table.loc[("new", "turned"), "tested"]
        assert table.loc[("new", "tuned"), "shift"] == pytest.approx(10 / np.sqrt(2), rel=0.2)


@pytest.mark.parametrize(
    ("measure", "noise"), [("rsa-rank", 1e-4), ("knn", 0.02), ("linear", 0.02)]
)
def test_noise_alone_does_not_lead_away_from_a_fixed_model(measure, noise):
    def differs(seed, effect):
        rng = np.random.default_rng(seed)
        base, change = rng.normal(size=(2, 60, 8))
        runs = {"base": {None: base}, "new": noisy(rng, base + effect * change, range(5), noise)}
        return "differs" in set(
            read_study(Study.from_arrays(runs), measure=measure).conditions["verdict"]
        )

    assert sum(differs(seed, 0) for seed in range(20)) <= 3
    assert differs(0, 20 * noise)


def test_runs_that_the_test_leaves_out_are_owned_up_to():
    rng = np.random.default_rng(0)
    task = rng.normal(size=(40, 8))
    runs = {
        "control": noisy(rng, task, range(6), 0.3),
        "new": noisy(rng, task, [0, 1, 2, 3, 8], 0.3),
    }
    readings = read_study(Study.from_arrays(runs))
    assert "only the 4 seeds that both sides share" in headline(readings)[1]
    assert "new use only its 4 shared seeds" in methods_paragraph(readings)


def test_the_training_figure_says_where_it_and_the_headline_disagree():
    study, notes = load_study(SAMPLE_STUDY), []
    every = read_study(study, group="long", checkpoint="all").conditions
    for step in (900, 1800):
        findings = Findings(select(study, group="long", checkpoint=step))
        text = " ".join(STUDY_FIGURES["training"](findings).charts[0].notes)
        place = f"checkpoint == {step} and site == '{findings.cell.site}' and verdict == 'differs'"
        alone, corrected = (
            set(t.query(place)["slice"]) for t in (findings.readings.conditions, every)
        )
        assert ("Report the headline if" in text) == (alone != corrected)
        named = text.partition("as in the headline")[2]
        assert all(name in named for name in alone ^ corrected)
        notes.append(alone != corrected)
    assert any(notes)


@pytest.mark.parametrize(
    ("keys", "where", "places"),
    [
        (
            ["layer0", "layer1", "logits"],
            "at layer0 and layer1 and at logits.",
            ["layer1", "logits"],
        ),
        (["cls", "mean"], "at cls and mean.", ["cls", "mean"]),
        (
            ["layer0", "layer1", "mlp.layer0", "mlp.layer1"],
            "at every layer (states and mlp).",
            ["mlp, layer0", "mlp, layer1"],
        ),
    ],
)
def test_a_place_is_named_by_only_what_tells_it_from_the_others(tmp_path, keys, where, places):
    rng = np.random.default_rng(0)
    for name in ("control", "new"):
        task = rng.normal(size=(30, 8))
        for seed in range(5):
            arrays = {key: task + 0.2 * rng.normal(size=task.shape) for key in keys}
            np.savez(tmp_path / f"{name}-s{seed}.npz", **arrays)
    readings = read_study(load_study(tmp_path))
    assert f"differs from the controls {where}" in headline(readings)[1]
    assert [readings.view.place(cell) for cell in readings.view.cells[-2:]] == places
