"""Whatever a release stored still opens whole.

Each folder here holds files exactly as that release wrote them from `values.py`, so never edit
or rewrite one. A release that changes a stored format adds a folder.
"""

import csv
import io
import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from analysis import load_export, load_study, read_study, select
from analysis.__main__ import main
from dashboard.app import create_app
from dashboard.catalog import Catalog
from dashboard.uploads import Uploads
from tests import oracles
from tests.released import values
from tests.studies import row

RELEASE = Path(__file__).parent / "0.1.0"
SECOND_RELEASE = RELEASE.with_name("0.2.0")
UPLOAD = "~uploads/9e15c683140f68da77a81defa88e03e1/my run.json"


def test_a_run_with_checkpoints_ids_and_odd_names():
    study = load_study(RELEASE / "runs")
    group = study.group(values.GROUP)
    (run,) = group.runs
    assert not study.warnings
    assert (run.condition, run.seed) == ("λ=0.1 <b>", 7)
    assert dict(run.metadata) == values.METADATA
    assert tuple(group.item_ids) == values.ITEMS
    cells = {
        (step, site, name): states
        for step, sites in values.run_states().items()
        for site, slices in sites.items()
        for name, states in slices.items()
    }
    assert list(run.cells) == list(cells)
    for (step, site, name), states in cells.items():
        assert_array_equal(run.states(site, name, step), states, strict=True)
    listed = row(study.run_table(), group=values.GROUP)
    assert listed[["cells", "accuracy", "note"]].tolist() == [18, 0.75, "naïve"]


def test_a_run_with_nothing_optional():
    group = load_study(RELEASE / "runs").group("runs")
    (run,) = group.runs
    assert (run.label, dict(run.metadata), group.item_ids) == ("control-s0", {}, None)
    assert list(run.cells) == [(None, "hidden", "0"), (None, "hidden", "1")]
    assert_array_equal([run.states("hidden", name) for name in "01"], values.eighths(0, 2, 5, 3))


@pytest.mark.parametrize(
    ("name", "rows"), [("steps", values.step_rows), ("checkpoints", values.checkpoint_rows)]
)
def test_an_export_gives_back_every_series(name, rows):
    path = RELEASE / f"{name}.geometry.json"
    export, document = load_export(path), json.loads(path.read_bytes())
    states, scores = rows()
    assert (document["schema_version"], export.warnings) == ("1.1", ())
    assert list(export.scores) == list(scores)
    for dimension, recorded in scores.items():
        assert_array_equal(export.scores[dimension], recorded.ravel())

    states = states.reshape(12, -1)
    left, singular, _ = np.linalg.svd(states - states.mean(0), full_matrices=False)
    plane = (left * singular)[:, :2]
    assert_allclose(abs(export.state), abs(plane) / np.hypot(*plane.T).max(), atol=1e-8)
    assert_allclose(export.speed, np.hypot(*np.gradient(export.state, axis=0).T), atol=1e-8)
    assert_allclose(export.explained_variance, singular[:2] ** 2 / sum(singular**2), atol=1e-8)
    for times in (export.t, export.score_t, export.spectrum.t, export.anisotropy_t):
        assert_allclose(times, np.linspace(0, 1, 12), atol=1e-8)

    steps, geometry = document["trajectory"]["timesteps"], document["geometry"]
    for series, entries, key in [
        (export.curvature, steps, "curvature"),
        (export.effective_dim, steps, "effective_dim"),
        (export.spectrum.leading[:, :2], geometry["eigenvalues"], "values"),
        (export.anisotropy, geometry["anisotropy"], "ratio"),
    ]:
        assert_array_equal(series, np.array([entry[key] for entry in entries], dtype=float))


def test_an_export_of_steps_keeps_its_names_teachers_and_failures():
    export = load_export(RELEASE / "steps.geometry.json")
    assert (export.run_id, export.condition, export.seed) == ("lam0.1-s3", "lam0.1", 3)
    assert export.layout == "12 steps"
    assert [(teacher.name, teacher.vector, teacher.held_out) for teacher in export.teachers] == [
        ("training", (0.328348458, -0.944556663), False),
        ("validation", (-0.642715351, 0.76610507), True),
    ]
    assert export.failures == (
        (0.727272727, "recall λ_dip", "HIGH", "recall λ fell from 0.88 to 0.50"),
    )


def test_an_export_of_checkpoints_keeps_its_layout():
    export = load_export(RELEASE / "checkpoints.geometry.json")
    assert (export.run_id, export.seed) == ("control-s0.drift", None)
    assert export.layout == "3 checkpoints × 4 items, scores fixed per item"


@pytest.fixture
def described(tmp_path):
    for name, arrays in values.study_files().items():
        (tmp_path / name).parent.mkdir(parents=True)
        np.savez(tmp_path / name, **arrays)
    rows = "".join(f"i{n},{n},{n * n % 5}\n" for n in range(len(values.ITEMS)))
    (tmp_path / "items.csv").write_text(f"id,redness,greenness\n{rows}")
    shutil.copy(RELEASE / "study.toml", tmp_path)
    return tmp_path


def test_a_manifest_keeps_every_key(described, capsys):
    assert main(["inspect", str(described), "--toml"]) == 0
    released = tomllib.loads((RELEASE / "study.toml").read_text(encoding="utf-8"))
    written = tomllib.loads(capsys.readouterr().out)
    assert {key: written[key] for key in released} == released


def test_a_manifest_keeps_its_meaning(described, capsys):
    study = load_study(described)
    (group,) = study.groups
    assert not study.warnings
    assert (study.title, group.title) == ('Every "key", λ', "Long training")
    assert (group.name, group.control.name) == ("long", "plain")
    assert (group.conditions[1].title, group.conditions[1].dose) == ("β = 0.25", 0.25)
    pooled = [arrays["resid"].mean(2) for arrays in values.study_files().values()]
    for run, states in zip(group.runs, pooled, strict=True):
        assert list(run.cells) == [(500, "resid", "embedding"), (500, "resid", "block 1")]
        assert_array_equal(run.states("resid", "block 1"), states[1])

    runs = read_study(select(study, variants="drop-axis")).runs
    first_control, _, _, second_anchored = (states[1, :, :2] for states in pooled)
    assert row(runs, run="anchored 0.1-s2", slice="block 1")["to_controls"] == pytest.approx(
        oracles.rsa(second_anchored, first_control), abs=1e-5
    )

    assert main(["study", str(described), "--json"]) == 0
    hypothesis = json.loads(capsys.readouterr().out)["hypothesis"]
    keys = ("group", "condition", "checkpoint", "site", "slice", "variant", "measure")
    expected = ["long", "anchored 0.1", 500, "resid", "block 1", "drop-axis", "procrustes"]
    assert [hypothesis[key] for key in keys] == expected


def test_a_manifest_of_distances(tmp_path):
    """`distances` has a file of its own, since it rules out `axes` and `pool`."""
    condensed = [values.eighths(seed, 21) + 1 for seed in (1, 2)]
    for seed, distances in enumerate(condensed):
        np.savez(tmp_path / f"control-s{seed}.npz", hidden=distances, other=distances)
    shutil.copy(RELEASE / "distances.toml", tmp_path / "study.toml")
    runs = read_study(select(load_study(tmp_path))).runs
    assert row(runs, run="control-s0", site="hidden")["to_controls"] == pytest.approx(
        np.corrcoef(condensed)[0, 1], abs=1e-5
    )


def test_a_link_to_an_upload_still_opens(tmp_path):
    store = shutil.copytree(RELEASE / "uploads", tmp_path / "uploads")
    client = create_app([RELEASE], uploads=Uploads(store)).server.test_client()
    query = {"a": UPLOAD, "b": "checkpoints.geometry.json", "table": "deltas"}
    rows = csv.DictReader(io.StringIO(client.get("/compare.csv", query_string=query).text))
    assert {(line["file"], line["run"]) for line in rows} == {
        ("my run.json", "lam0.1-s3"),
        ("checkpoints.geometry.json", "control-s0.drift"),
    }
    content = (RELEASE / "steps.geometry.json").read_bytes()
    assert Uploads(store).locate(UPLOAD).read_bytes() == content
    assert Uploads(store).add("my run.json", content) == UPLOAD


def test_a_fixed_model():
    (run,) = load_study(SECOND_RELEASE / "runs").runs
    assert (run.condition, run.seed) == ("base", None)
    assert_array_equal([run.states("hidden", name) for name in "01"], values.eighths(0, 2, 5, 3))


def test_a_manifest_that_was_saved_with_an_answer(tmp_path):
    files = values.loose_files()
    for name, tokens in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / name, tokens)
    shutil.copy(SECOND_RELEASE / "study.toml", tmp_path)
    study = load_study(tmp_path)
    assert (len(study.runs), study.groups[0].control.name) == (6, "plain")
    joined = np.concatenate(list(files.values())[-2:])
    assert_allclose(study.runs[-1].states("states", "0"), joined.mean(1))


def test_a_link_to_a_dropped_folder_of_logs_still_opens(tmp_path):
    store = Uploads(shutil.copytree(SECOND_RELEASE / "uploads", tmp_path / "uploads"))
    runs = Catalog([RELEASE], store).runs("~uploads/da9a7d60165719b816ae43454d9fc15b/sgd")
    assert [(run.seed, run.metrics["loss"].final) for run in runs] == [(0, 5 / 8), (1, 6 / 8)]
