from collections import Counter

import numpy as np
import pytest

import analysis
from samples import colours
from tests.studies import SAMPLE_STUDY


def test_the_sample_study_is_whole():
    study = analysis.load_study(SAMPLE_STUDY)
    table = study.run_table()
    assert not study.warnings
    assert list(Counter(zip(table["group"], table["condition"], strict=True)).values()) == [
        6,
        *[5] * 5,
    ]
    assert table["seed"].is_unique
    assert table["held-out accuracy"].min() > 0.98
    assert table.groupby("group")["cells"].unique().map(list).to_dict() == {
        "short": [15],
        "long": [40],
    }
    assert sum(path.stat().st_size for path in study.paths) < 25e6
    lengths = np.linalg.norm(study.runs[0].states("operand 1", "block 4").astype(float), axis=1)
    assert lengths == pytest.approx(np.ones(216), abs=1e-3)


def test_the_task_holds_out_unordered_pairs():
    prompts, answers, held_out = colours.problems()
    assert len(prompts) == 5832
    assert (2 * colours.GRID[answers] == colours.GRID[prompts[:, [0, 2]]].sum(1)).all()
    held = {(a, b) for a, _, b, _ in prompts[held_out].tolist()}
    assert held == {(b, a) for a, b in held}
    assert held_out.mean() == pytest.approx(0.2, abs=0.01)


def test_the_concept_column():
    assert colours.similarity_to_red(1, 0, 0) == 1
    assert colours.similarity_to_red(1, 1, 0) == pytest.approx((1 / 3) ** 1.5)
    assert colours.similarity_to_red(0, 1, 1) == colours.similarity_to_red(0.5, 0.5, 0.5) == 0


def test_training_is_repeatable():
    pytest.importorskip("torch")
    from samples import recipe

    def weights(seed):
        *_, (_, model) = recipe.train(seed=seed, anchor=0.1, steps=4)
        return model.embedding.detach().numpy()

    assert np.array_equal(weights(1), weights(1))
    assert not np.allclose(weights(1), weights(2))
