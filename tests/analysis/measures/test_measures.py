import tracemalloc

import numpy as np
import pytest
import rsatoolbox
from numpy.testing import assert_allclose
from scipy.stats import ortho_group, spearmanr
from threadpoolctl import threadpool_info, threadpool_limits

from analysis import MEASURES, InputError, as_distances, pairwise
from analysis.measures import costs, ranks
from analysis.measures.nuclear import nuclear_norms, tridiagonal
from tests.oracles import pair_loop

every_measure = pytest.mark.parametrize("measure", MEASURES)


def related(rng, items=40, widths=(12, 12, 12), noise=0.7):
    latent = rng.normal(size=(items, 5))
    return [latent @ rng.normal(size=(5, w)) + noise * rng.normal(size=(items, w)) for w in widths]


def clustered(rng, spread):
    centres = rng.normal(size=(2, 20))
    return [
        centres[rng.integers(2, size=90)] + spread * rng.normal(size=(90, 20)) for _ in range(3)
    ]


def with_outlier(states, times=1e4):
    for x in states:
        x[0] *= times
    return states


CASES = {
    "plain": related,
    "unequal widths": lambda rng: related(rng, widths=(7, 30, 7, 90, 1)),
    "offset by 10,000": lambda rng: [x + 10_000 for x in related(rng)],
    "offset in float32": lambda rng: [(x + 10_000).astype(np.float32) for x in related(rng)],
    "float16 near 300": lambda rng: [(x + 300).astype(np.float16) for x in related(rng)],
    "integers": lambda rng: [(x * 8).clip(-120, 120).astype(np.int8) for x in related(rng)],
    "unsigned": lambda rng: [(x * 8 + 128).clip(0, 255).astype(np.uint8) for x in related(rng)],
    "big-endian columns": lambda rng: [np.asfortranarray(x, ">f4") for x in related(rng)],
    "wider than its items": lambda rng: related(rng, 30, (400, 400, 31)),
    "wide noise": lambda rng: [rng.normal(size=(14, 600)).astype(np.float32) for _ in range(3)],
    "many items": lambda rng: related(rng, 700, (3, 4, 4)),
    "large both ways": lambda rng: related(rng, 300, (280, 320)),
    "large and of low rank": lambda rng: related(rng, 300, (280, 280), noise=0),
    "of low rank": lambda rng: related(rng, 100, (80, 80, 200), noise=0),
    "tight clusters": lambda rng: clustered(rng, 1e-4),
    "loose clusters": lambda rng: clustered(rng, 3e-2),
    "one huge item": lambda rng: with_outlier(related(rng)),
    "one huge coordinate": lambda rng: [x * np.r_[1e4, np.ones(11)] for x in related(rng)],
    "nearly equidistant": lambda rng: [np.eye(40) + 1e-4 * x for x in related(rng, 40, (40, 40))],
    "wide, with one huge item": lambda rng: with_outlier(related(rng, widths=(50, 90, 90))),
    "wide, with one large item": lambda rng: with_outlier(related(rng, widths=(50, 90, 90)), 30),
    "wide and offset": lambda rng: [(x + 1e4).astype("f4") for x in related(rng, widths=(50, 90))],
    "wide, a little offset": lambda rng: list(rng.normal(0.8, size=(3, 14, 600)).astype("f4")),
    "wide float16": lambda rng: [(x + 300).astype("f2") for x in related(rng, widths=(50, 90))],
    "wide integers": lambda rng: [(x * 8 + 128).astype("u1") for x in related(rng, 14, (50, 90))],
    "wide and huge": lambda rng: [(x * 1e36).astype("f4") for x in related(rng, widths=(50, 90))],
    "wide and tiny": lambda rng: [x * 1e-60 for x in related(rng, widths=(50, 90))],
    "an all-zero item": lambda rng: [x * (np.arange(40) > 0)[:, None] for x in related(rng)],
}


@every_measure
@pytest.mark.parametrize("case", CASES)
def test_agrees_with_a_plain_implementation(measure, case):
    states = CASES[case](np.random.default_rng(1))
    before = [x.copy() for x in states]
    assert_allclose(pairwise(states, measure), pair_loop(states, measure), atol=1e-5, rtol=0)
    assert all(np.array_equal(x, y) for x, y in zip(states, before, strict=True))


@pytest.mark.parametrize("measure", ["rsa", "cka", "dcor"])
@pytest.mark.parametrize("case", CASES)
def test_agrees_when_there_is_no_room_to_copy_the_states(monkeypatch, measure, case):
    monkeypatch.setattr(costs, "MOST_BYTES", 0)
    states = CASES[case](np.random.default_rng(1))
    extremes = [1e-250 * states[0].astype(float), 1e250 * states[0].astype(float)]
    matrix = pairwise([*states, *extremes, np.full(states[0].shape, np.nan)], measure)
    expected = pair_loop([*states, states[0], states[0]], measure)
    assert_allclose(matrix, np.pad(expected, (0, 1), constant_values=np.nan), atol=1e-5, rtol=0)


def test_rsa_agrees_with_rsatoolbox():
    states = [x + 10_000 for x in related(np.random.default_rng(2), widths=(7, 30, 64))]
    rdms = rsatoolbox.rdm.concat(
        [rsatoolbox.rdm.calc_rdm(rsatoolbox.data.Dataset(x), method="euclidean") for x in states]
    )
    rdms = rsatoolbox.rdm.sqrt_transform(rdms)
    assert_allclose(pairwise(states), rsatoolbox.rdm.compare(rdms, rdms, "corr"), atol=1e-5, rtol=0)


@pytest.mark.parametrize("measure", ["rsa", "procrustes"])
@pytest.mark.parametrize("seed", range(5))
def test_three_items_are_enough(measure, seed):
    states = list(np.random.default_rng(seed).normal(size=(4, 3, 50)).astype(np.float32))
    assert_allclose(pairwise(states, measure), pair_loop(states, measure), atol=1e-5, rtol=0)


@every_measure
@pytest.mark.parametrize("seed", range(8))
def test_ignores_rotation_shift_and_scale_but_not_item_order(measure, seed):
    rng = np.random.default_rng(seed)
    items, width = rng.integers(30, 90), rng.integers(6, 25)
    x, y = related(rng, items, (width, 9))
    moved = x @ ortho_group.rvs(width, random_state=rng) * 10 ** rng.uniform(-3, 3)
    moved += 100 * rng.normal(size=width)
    matrix = pairwise([x, moved, y, rng.permutation(x)], measure)
    assert_allclose(matrix[0], matrix[1], atol=1e-5)
    assert_allclose(matrix, matrix.T, atol=1e-12)
    assert MEASURES[measure].sign * (matrix[0, 1] - matrix[0, 3]) > 0.3


@every_measure
@pytest.mark.parametrize("scale", [1e-250, 1e-30, 1e30, 1e250])
def test_extreme_magnitudes(measure, scale):
    x, y, _ = related(np.random.default_rng(3))
    assert_allclose(pairwise([x * scale, y], measure), pairwise([x, y], measure), atol=1e-6)


@every_measure
@pytest.mark.parametrize("fault", ["nan", "inf", "constant", "constant but for rounding"])
@pytest.mark.parametrize("width", [12, 60])
def test_an_undefined_run_is_missing_and_spoils_no_other(measure, fault, width):
    states = related(np.random.default_rng(4), widths=(12, width, width))
    if fault in ("nan", "inf"):
        states[1][3, 2] = float(fault)
    else:
        states[1] = np.full((40, width), 0.1, np.float32)
        states[1][::2] += np.float32(1e-8 * ("rounding" in fault))
    matrix = pairwise(states, measure)
    assert np.isnan(matrix[1]).all()
    assert np.isnan(matrix[:, 1]).all()
    assert_allclose(matrix[::2, ::2], pair_loop(states[::2], measure), atol=1e-5)


def test_equidistant_items_have_no_rsa():
    simplex = ortho_group.rvs(20, random_state=0).astype(np.float32)
    assert np.isnan(pairwise([simplex, np.arange(20.0)[:, None]])[0]).all()
    assert "equally far apart" in MEASURES["rsa"].why_undefined(simplex)


@every_measure
def test_too_few_items_and_no_runs(measure):
    assert np.isnan(pairwise([np.eye(2), np.eye(2)], measure)).all()
    assert pairwise([], measure).shape == (0, 0)
    assert np.isnan(pairwise([np.ones((20, 3))], measure)).all()


@pytest.mark.parametrize(
    ("states", "measure", "words"),
    [
        ([np.eye(4), np.eye(5)], "rsa", r"states\[1\].*5 items.*4"),
        ([np.ones(4)], "rsa", "not items × width"),
        ([np.eye(4) * 1j], "rsa", "not real numbers"),
        ([np.eye(4)], "cosine", "no such measure.*procrustes"),
        ([np.eye(4)], None, "^measure: .*Choose rsa"),
        (None, "rsa", "^states: it is None. Expected a sequence with one items × width array"),
        (3, "rsa", "^states: it is of type int"),
        (np.array(3), "rsa", "^states: it is of type ndarray"),
        ("runs/", "rsa", "^states: it is of type str"),
        ({"a": np.eye(4)}, "rsa", r"^states: it is of type dict.*list\(states.values\(\)\)"),
        (np.eye(4), "rsa", "^states: it is a single 2-D array. Expected a sequence"),
        ([np.eye(4), None], "rsa", r"^states\[1\]: it is None. Expected an items × width array"),
        ([[[1, 2], [3]]], "rsa", r"^states\[0\]: its rows differ in length"),
        ([[["a", "b"]]], "rsa", r"^states\[0\]: it holds text"),
    ],
)
def test_bad_arguments(states, measure, words):
    with pytest.raises(InputError, match=words):
        pairwise(states, measure)


def test_runs_may_be_stacked_generated_or_nested_lists():
    states = related(np.random.default_rng(5))
    for form in (np.stack(states), iter(states), [x.tolist() for x in states]):
        assert np.array_equal(pairwise(form), pairwise(states))


@pytest.mark.parametrize("items", [2, 5])
@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        (np.ones((3, 3), bool), r"it has shape \(3, 3\)"),
        ([True, False], r"it has shape \(2,\)"),
        ([(0, 1), (1, 2)], "it holds 2"),
        ([[True], [True, False]], "its rows differ in length"),
        ("all", "it is of type str"),
    ],
)
def test_wanted_must_be_a_mask_of_the_runs(items, wanted, words):
    with pytest.raises(InputError, match=f"^wanted: {words}.* Expected a 2 × 2 mask"):
        pairwise([np.eye(items)] * 2, wanted=wanted)


@pytest.mark.parametrize(
    ("matrix", "words"),
    [
        (None, "it is None"),
        ({"a": 1}, "it is of type dict"),
        ([[0, 1], [1]], "its rows differ in length"),
        ([["0", "1"], ["1", "0"]], "it holds text"),
        (1j * (1 - np.eye(3)), "it holds complex128 values"),
        *((wrong, "not a symmetric square") for wrong in (3, [], [1, 2], np.ones((4, 2)))),
    ],
)
def test_as_distances_refuses_wrong_arguments(matrix, words):
    with pytest.raises(InputError, match=f"^distances: .*{words}.* Expected items × items"):
        as_distances(matrix)


def test_procrustes_computes_only_the_wanted_pairs():
    states = related(np.random.default_rng(5))
    wanted = np.zeros((3, 3), bool)
    wanted[2, 0] = True
    matrix = pairwise(states, "procrustes", wanted=wanted)
    assert matrix[0, 2] == pytest.approx(pair_loop(states, "procrustes")[0, 2], abs=1e-6)
    assert np.isnan(matrix[0, 1])


@pytest.mark.parametrize("size", [1, 2, 7, 8, 9, 64, 150])
@pytest.mark.parametrize("decades", [0, 3, 7, 12])
def test_a_nuclear_norm_is_right_or_says_it_is_in_doubt(size, decades):
    rng = np.random.default_rng(size)
    values = np.logspace(0, -decades, size)
    values /= np.linalg.norm(values)
    left, right = np.linalg.qr(rng.normal(size=(2, 20, size, size))).Q
    norms = nuclear_norms(tridiagonal(left * values @ right))
    trusted = np.isfinite(norms)
    assert trusted.all() or decades == 12
    assert_allclose(norms[trusted], values.sum(), atol=1e-6, rtol=2e-7)


@pytest.mark.parametrize("rank", [1, 5, 64])
@pytest.mark.parametrize("noise", [0, 1e-7, 1e-4])
def test_procrustes_keeps_its_precision_on_near_identical_states(rank, noise):
    rng = np.random.default_rng(rank)
    shared = rng.normal(size=(216, rank)) @ rng.normal(size=(rank, 64))
    states = list(shared + noise * rng.normal(size=(3, 216, 64)))
    assert_allclose(pairwise(states, "procrustes"), pair_loop(states, "procrustes"), atol=1e-5)


def test_rsa_memory_does_not_grow_as_items_squared():
    states = list(np.random.default_rng(6).normal(size=(8, 5000, 16)))
    tracemalloc.start()
    pairwise(states)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000**2 * 4 / 2  # Less than one run's triangle in float32.


def test_ranks_held_a_few_runs_at_a_time_give_the_same_pairs(monkeypatch):
    states = related(np.random.default_rng(8), widths=[6] * 8)
    expected = np.pad(pair_loop(states, "rsa-rank"), (1, 0), constant_values=np.nan)
    states.insert(0, np.ones((40, 6)))
    monkeypatch.setattr(ranks, "_HELD_VALUES", 2 * 40 * 39 // 2)
    assert_allclose(pairwise(states, "rsa-rank"), expected, atol=1e-12)
    wanted = np.eye(9, k=-5, dtype=bool)
    assert_allclose(pairwise(states, "rsa-rank", wanted=wanted)[wanted], expected[wanted])


def test_rank_memory_does_not_grow_with_the_runs(monkeypatch):
    states, pairs = list(np.random.default_rng(6).normal(size=(200, 100, 2))), 100 * 99 // 2
    monkeypatch.setattr(ranks, "_HELD_VALUES", 16 * pairs)
    wanted = np.eye(200, k=20, dtype=bool)
    tracemalloc.start()
    pairwise(states, "rsa-rank", wanted=wanted)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * pairs * 4  # Less than all the runs' ranks.


def test_ranks_tell_apart_signed_distances_that_differ_in_their_last_bits():
    rng, pairs = np.random.default_rng(9), 60 * 59 // 2
    rows = [rng.choice([-2, -1, 1, 3], pairs) * (1 + 2e-13 * rng.permutation(pairs)) for _ in "ab"]
    matrix = pairwise([as_distances(row, signed=True) for row in rows], "rsa-rank")
    assert matrix[0, 1] == pytest.approx(spearmanr(*rows).statistic, abs=1e-12)


def test_linear_is_the_same_pair_by_pair_as_for_all_pairs_at_once():
    rng = np.random.default_rng(10)
    few, wide = related(rng, 402, (3, 8, 5)), rng.normal(size=(402, 330))
    few.append(np.ones((402, 2)))
    assert_allclose(pairwise(few, "linear"), pairwise([*few, wide], "linear")[:4, :4], atol=1e-10)


def test_the_callers_thread_limits_are_restored():
    with threadpool_limits(2):
        before = threadpool_info()
        pairwise(related(np.random.default_rng(7)), "procrustes")
        assert threadpool_info() == before
