import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from analysis.__main__ import main
from analysis.commands import output
from tests import oracles
from tests.serving import CHROMIUM
from tests.studies import SAMPLE_STUDY, make_states, write_npz

PLACE = {"group", "condition", "checkpoint", "site", "slice", "variant", "measure", "to_controls"}


def as_json(capsys, *arguments):
    assert main(["study", *map(str, arguments), "--json"]) == 0
    return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)


def test_json_is_strict_and_has_the_documented_fields(folder, runs, capsys):
    runs["lam0.1-s7"]["late"][2, 0, 0] = np.nan
    result = as_json(capsys, write_npz(folder, runs))
    last = result["runs"][-1]
    assert set(last) == PLACE | {"run", "seed"}
    assert (last["run"], last["seed"], last["slice"]) == ("lam0.1-s7", 7, "2")
    assert (last["to_controls"], last["checkpoint"], last["measure"]) == (None, None, "rsa")
    assert set(result["conditions"][0]) >= PLACE | {"seeds", "within", "band_low", "band_high"}
    assert set(result["conditions"][0]) >= {"position", "p", "p_adjusted", "verdict"}
    assert "lam0.1-s7" in result["warnings"][0]


def test_options_reach_the_numbers(tmp_path, capsys):
    runs = make_states({"a": [0], "b": [1]})
    options = ["--control", "b", "--measure", "procrustes", "--variant", "drop-axis"]
    last = as_json(capsys, write_npz(tmp_path, runs), *options)["runs"][-1]
    pair = [sites["late"][2, :, 1:].astype(float) for sites in runs.values()]
    assert last["run"] == "a-s0"
    assert last["to_controls"] == pytest.approx(oracles.procrustes(*pair), abs=1e-6)


def test_groups_and_checkpoints(capsys):
    def places(*options):
        rows = as_json(capsys, SAMPLE_STUDY, "--site", "operand 2", *options)["conditions"]
        return list(dict.fromkeys((row["group"], row["checkpoint"]) for row in rows))

    assert places() == [("short", 1500), ("long", 4500)]
    assert places("--checkpoint", "450") == [("long", 450)]
    assert len(places("--checkpoint", "all", "--group", "long")) == 6


def test_text_and_csv(tmp_path, capsys):
    folder = write_npz(tmp_path / "s", make_states({"control": range(4), "=cmd()": range(4, 8)}))
    assert main(["study", str(folder), "--csv", str(tmp_path / "out.csv")]) == 0
    assert "further" in capsys.readouterr().out
    table = pd.read_csv(tmp_path / "out.csv")
    assert set(table["condition"]) == {"control", "'=cmd()"}
    assert table["gap"].dtype == float


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["{}/absent"], "no such folder"),
        (["{}/control-s0.npz"], "not a folder"),
        (["{}", "--measure", "x"], "no such measure"),
        (["{}", "--exclude", "x"], "no such run"),
        (["{}", "--csv", "{}/absent/out.csv"], "cannot be written"),
        (["{}", "--csv", "{}/control-s0.npz"], "one of the input files"),
    ],
)
def test_bad_input_exits_2_with_one_line(folder, capsys, arguments, words):
    assert main(["study", *(part.format(folder) for part in arguments)]) == 2
    printed = capsys.readouterr()
    assert words in printed.err
    assert (printed.out, printed.err.count("\n")) == ("", 1)


def test_figure_files_need_no_page(folder, tmp_path, capsys, monkeypatch):
    pytest.importorskip("kaleido")
    if CHROMIUM is None:
        pytest.skip("Kaleido needs Chromium")
    monkeypatch.setenv("BROWSER_PATH", CHROMIUM)
    assert main(["study", str(folder), "--figures", str(tmp_path / "out")]) == 0
    with Image.open(tmp_path / "out" / "study_rsa_to-controls.png") as image:
        assert image.width > 1800
        assert len(image.convert("RGB").getcolors(2**20)) > 100
    assert len(list((tmp_path / "out").iterdir())) == 11


def test_figure_files_say_when_there_is_no_browser(folder, tmp_path, capsys, monkeypatch):
    pytest.importorskip("kaleido")
    monkeypatch.setenv("BROWSER_PATH", str(tmp_path / "absent"))
    assert main(["study", str(folder), "--figures", str(tmp_path / "out")]) == 2
    assert "needs Chrome or Chromium" in capsys.readouterr().err


@pytest.fixture
def drawn(monkeypatch, tmp_path):
    """Run the command with `--figures`, and return the figures by name instead of saving them."""

    def run(*arguments):
        saved = []
        monkeypatch.setattr(output, "save_figures", lambda _, figures: saved.extend(figures))
        assert main(["study", *map(str, arguments), "--figures", str(tmp_path / "out")]) == 0
        by_name = {figure["layout"]["meta"]["name"]: figure["layout"] for figure in saved}
        assert len(by_name) == len(saved)
        return by_name

    return run


def test_condition_narrows_the_rows_and_the_figures_and_changes_no_verdict(tmp_path, capsys, drawn):
    runs = make_states({"control": range(4), "one": range(4, 8), "two": range(8, 12)})
    folder = write_npz(tmp_path / "s", runs)
    every = as_json(capsys, folder)["conditions"]
    for name, other in (("one", "two"), ("two", "one")):
        rows = as_json(capsys, folder, "--condition", name)["conditions"]
        assert rows == [row for row in every if row["condition"] != other]
    assert any(name.startswith("s_items_one_") for name in drawn(folder, "--condition", "one"))


def test_layers_cuts_what_is_drawn_and_no_number(tmp_path, capsys, drawn):
    folder = write_npz(tmp_path / "s", make_states(slices=5, sites=["x"]))
    every, some = as_json(capsys, folder), as_json(capsys, folder, "--layers", 1, 2)
    assert some["conditions"] == every["conditions"]
    figures = drawn(folder, "--layers", 1, 2)
    assert figures["s_rsa_to-controls"]["xaxis"]["ticktext"] == ["1", "2"]


def test_at_takes_the_strongest_site_that_has_the_layer(tmp_path, drawn):
    runs = make_states(slices=4, sites=["late"])
    for label, sites in make_states(slices=2, sites=["early"], effect=0).items():
        runs[label] = sites | runs[label]
    folder = write_npz(tmp_path / "s", runs)
    assert "s_rsa_matrix_late_1_full" in drawn(folder, "--at", 1)
    assert "s_rsa_matrix_late_2_full" in drawn(folder, "--at", 2)
    assert "s_rsa_matrix_early_1_full" in drawn(folder, "--at", 1, "--site", "early")


def test_a_layer_or_a_condition_need_only_be_in_one_group(tmp_path, capsys, drawn):
    write_npz(tmp_path / "s" / "flat", make_states(slices=2, sites=["x"]))
    runs = make_states({"control": range(4), "new": range(4, 8)}, slices=5, sites=["x"], seed=1)
    folder = write_npz(tmp_path / "s" / "deep", runs).parent
    rows = as_json(capsys, folder, "--condition", "new")["conditions"]
    assert {row["group"] for row in rows} == {"deep"}
    figures = drawn(folder, "--at", 3, "--layers", 1, 3)
    assert {"s_deep_rsa_matrix_x_3_full", "s_flat_rsa_matrix_x_1_full"} <= set(figures)
    assert figures["s_deep_rsa_to-controls"]["xaxis"]["ticktext"] == ["1", "2", "3"]
    assert figures["s_flat_rsa_to-controls"]["xaxis"]["ticktext"] == ["1"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--condition", "x"], "no such condition"),
        (["--layers", "0", "9"], "no such layer"),
        (["--at", "9", "--report", "{}/out.html"], "no such layer"),
        (["--at", "9"], "no such layer"),
    ],
)
def test_a_wrong_choice_is_refused_before_anything_is_written(folder, capsys, options, words):
    options = [*(part.format(folder) for part in options), "--csv", str(folder / "out.csv")]
    assert main(["study", str(folder), *options]) == 2
    assert words in capsys.readouterr().err
    assert not list(folder.glob("out.*"))


def test_a_figure_too_tall_for_a_page_continues_in_further_files(tmp_path, drawn):
    seeds = {"control": range(2)} | {f"c{n}x": range(2) for n in range(20)}
    folder = write_npz(tmp_path / "s", make_states(seeds, sites=["x"], slices=2))
    figures = drawn(folder, "--width", "column")
    assert {"s_measures_full", "s_measures_full_part-2"} <= set(figures)
    assert max(look["height"] for look in figures.values()) <= 8.75 * 120


def test_at_refuses_a_layer_that_only_a_hidden_condition_has(tmp_path, capsys):
    runs = make_states() | make_states({"deeper": range(4)}, slices=5, seed=1)
    (write_npz(tmp_path, runs) / "study.toml").write_text('[files]\npair = "first"')
    command = ["study", str(tmp_path), "--at", "4", "--condition"]
    assert (main([*command, "deeper"]), main([*command, "lam0.1"])) == (0, 2)
    assert "no such layer" in capsys.readouterr().err
