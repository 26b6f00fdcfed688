"""A number in a path is read as a step, layer, seed, part or setting, or else Seedband asks."""

import shlex

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from analysis import InputError, load_study
from analysis.__main__ import main
from analysis.study.io.loading import open_study
from tests.analysis.study.io.test_inference import ITEMS, answer, check, make_runs, write
from tests.analysis.study.io.test_layouts import save

RUNS = make_runs(layers=1)


def save_in_time(folder, layout, numbers):
    """Only the last of `numbers` holds the states of `RUNS`."""
    for n, number in enumerate(numbers, 1):
        for (name, seed), states in RUNS.items():
            earlier = states[0] + 0.1 * (len(numbers) - n) * np.roll(states[0], 1, 0)
            save(folder / f"{layout.format(c=name, s=seed, n=number)}.npy", earlier)


def save_in_parts(folder, layout, cuts=(10, 20), first=0):
    for (name, seed), states in RUNS.items():
        for n, part in enumerate(np.split(states[0], cuts), first):
            save(folder / f"{layout.format(c=name, s=seed, n=n)}.npy", part)


@pytest.mark.parametrize(
    ("layout", "numbers", "steps"),
    [
        ("{c}/seed{s}/{n}/acts", [0, 500, 1000], None),
        ("{c}/seed{s}/{n}", [100, 200], None),
        ("{c}/seed{s}/{n}", [0, ITEMS * 10], None),
        ("{c}/{s}/{n}/layer2", ["000500", "001000"], [500, 1000]),
        ("{c}/seed{s}/{n}/3", [500, 1000], None),
        ("{c}/seed{s}/3/{n}", [500, 1000], None),
        ("{c}/{n}/seed{s}", [0, 500], None),
        ("{c}_seed{s}_{n}", [500, 1000], None),
        ("{c}/seed{s}/acts_{n}k", [1, 5], [1000, 5000]),
        ("{c}/seed{s}/model_{n}_steps", [8, 16], None),
        ("{c}/seed{s}/checkpoints/{n}/acts", [1, 2], None),
        ("{c}/seed{s}/ep{n}", [1, 2], None),
        ("{c}/seed{s}/{n}/acts", ["init", 500, 1000, "final"], [0, 500, 1000, None]),
        ("{c}/seed{s}/step_{n}", [500, "1_000", "20k", "1.5M"], [500, 1000, 20_000, 1_500_000]),
    ],
)
def test_numbers_that_are_plainly_steps(tmp_path, layout, numbers, steps):
    save_in_time(tmp_path, layout, numbers)
    study = check(tmp_path, RUNS)
    assert (list(study.groups[0].layout), study.warnings) == (steps or numbers, ())


@pytest.mark.parametrize("numbers", [[0, 1, 2], [0, 4, 8, 12], [1, 40, 79]])
def test_numbers_that_suit_layers_stay_layers(tmp_path, numbers):
    save_in_time(tmp_path, "{c}/seed{s}/{n}", numbers)
    assert load_study(tmp_path).groups[0].layout == {None: {"states": list(map(str, numbers))}}


@pytest.mark.parametrize(
    ("layout", "numbers", "words"),
    [
        ("{c}/seed{s}/{n}", [10, 20, 30], "Epochs"),
        ("{c}/seed{s}/{n}/layer0", [1, 2], "Epochs"),
        ("{c}/seed{s}/probe_{n}", [0, 1000], "steps"),
        ("{c}_{n}_seed{s}", [500, 1000], "steps"),
        ("{c}/{n}/{s}", [0, 500, 1000], "steps"),
        ("{c}_{s}_{n}", [500, 1000], "steps"),
    ],
)
def test_numbers_that_may_be_checkpoints_get_a_question(tmp_path, layout, numbers, words):
    save_in_time(tmp_path, layout, numbers)
    assert not open_study(tmp_path).groups
    answer(tmp_path, words)
    (group,) = check(tmp_path, RUNS).groups
    assert (list(group.layout), group.time_unit) == (numbers, words.lower()[:-1])


def test_an_answer_settles_only_its_own_group(tmp_path):
    save_in_time(tmp_path, "deep/{c}/seed{s}/{n}", [1, 2])
    save_in_time(tmp_path, "long/{c}/seed{s}/{n}", [10, 20])
    waiting = open_study(tmp_path)
    assert [group.name for group in waiting.groups] == ["deep"]
    (question,) = waiting.questions
    for chosen, checkpoints in zip(question.answers, ([None], [10, 20], [10, 20]), strict=True):
        study = open_study(tmp_path, choices=[question.choice(chosen)])
        assert [list(group.layout) for group in study.groups] == [[None], checkpoints]


def test_round_seeds_and_settings_as_bare_folders_get_a_question(tmp_path):
    save_in_time(tmp_path / "seeds", "{c}/{s}00/acts", [0])
    answer(tmp_path / "seeds", "Seeds")
    assert [run.seed for run in load_study(tmp_path / "seeds").runs] == [0, 100, 200] * 2
    save_in_time(tmp_path / "depths", "depth/{n}/{s}/acts", [2, 4])
    answer(tmp_path / "depths", "name")
    labels = [run.label for run in load_study(tmp_path / "depths").runs]
    assert labels == [f"{depth}-s{seed}" for depth in (2, 4) for seed in range(3)]


def test_the_manifest_has_its_way_unless_a_path_would_have_two_seeds(tmp_path):
    save_in_time(tmp_path, "{c}/seed{s}/{n}", [500, 1000])
    lines = '[[numbers]]\npath = "new/seed1/#.npy"\nare = "{}"'
    write(tmp_path / "study.toml", lines.format("layers"))
    assert load_study(tmp_path).groups[0].layout == {None: {"states": ["500", "1000"]}}
    write(tmp_path / "study.toml", lines.format("seeds"))
    with pytest.raises(InputError, match="cannot be seeds"):
        load_study(tmp_path)


def test_batches_that_are_numbered_by_their_first_item_are_no_steps(tmp_path):
    rng = np.random.default_rng(0)
    whole = {run: rng.normal(size=(1500, 3)) for run in RUNS}
    for (name, seed), states in whole.items():
        for start in (0, 500, 1000):
            save(tmp_path / name / f"seed{seed}" / f"{start}.npy", states[start : start + 500])
    answer(tmp_path, "batches")
    (run, *_) = load_study(tmp_path).runs
    assert_array_equal(run.states("states", "0"), whole["control", 0])


def test_a_fixed_model_has_the_runs_steps_and_strays_raise_no_question(tmp_path):
    save_in_time(tmp_path, "{c}/seed{s}/{n}", [500, 1000])
    for number in (500, 1000):
        save(tmp_path / "base" / f"{number}.npy", RUNS["new", 0][0] + number)
        save(tmp_path / "figures" / "umap" / f"{number // 50}.npy", RUNS["new", 0][0, :, :2])
    (base,) = [run for run in load_study(tmp_path).runs if run.seed is None]
    assert [cell.checkpoint for cell in base.cells] == [500, 1000]


def test_steps_that_no_checkpoint_can_hold_are_refused(tmp_path):
    save_in_time(tmp_path / "halves", "{c}/seed{s}/epoch_{n}", ["0.5", "1.0"])
    study = check(tmp_path / "halves", RUNS)
    assert study.groups[0].layout == {1: {"states": ["0"]}}
    assert "epoch_0.5.npy: its epoch is not a whole number" in study.warnings[0]
    for (name, seed), states in RUNS.items():
        save(tmp_path / "keys" / f"{name}-s{seed}.npz", dict.fromkeys(["0", "500"], states[0]))
    with pytest.raises(InputError, match="0 and 500 are numbered like training steps"):
        load_study(tmp_path / "keys")


@pytest.mark.parametrize(
    ("layout", "cuts", "first"),
    [
        ("{c}_shard{n}_seed{s}", (10, 20), 0),
        ("{c}_shard{n}of3_seed{s}", (12, 24), 1),
        ("{c}/part-{n}/seed{s}", (12, 24), 0),
        ("{c}_batch_{n}_seed{s}", (10, 20), 1),
        ("shard{n}/{c}/{s}/acts", (10, 20), 0),
        ("{c}-0000{n}-of-00003-seed{s}", (10, 20), 0),
        ("{c}/chunk{n}/seed{s}/step_5/layer1", (10, 20), 0),
        ("{c}/seed{s}/batch32_shard{n}", (10, 20), 0),
        ("{c}/seed{s}/{n}_acts", (12, 24), 0),
    ],
)
def test_parts_are_joined_wherever_they_are_named(tmp_path, layout, cuts, first):
    save_in_parts(tmp_path, layout, cuts, first)
    study = check(tmp_path, RUNS)
    assert ([c.name for c in study.groups[0].conditions], study.warnings) == (
        ["control", "new"],
        (),
    )


def test_an_epoch_and_a_step_are_no_range_of_items(tmp_path):
    save_in_time(tmp_path, "{c}/seed{s}/{n}", ["1-500", "2-1000"])
    assert_array_equal(load_study(tmp_path).runs[0].states("2-1000", "0"), RUNS["control", 0][0])


def test_only_one_condition_is_in_parts(tmp_path):
    save_in_parts(tmp_path, "{c}_shard{n}_seed{s}")
    for seed in range(3):
        for path in tmp_path.glob(f"control_*_seed{seed}.npy"):
            path.unlink()
        save(tmp_path / f"control_seed{seed}.npy", RUNS["control", seed][0])
    check(tmp_path, RUNS)


@pytest.mark.parametrize("layout", ["{c}/rank{n}/seed{s}", "{c}/seed{s}/gpu{n}"])
def test_ranks_anywhere_get_the_question_of_their_order(tmp_path, layout):
    for (name, seed), states in RUNS.items():
        for n in (0, 1):
            save(tmp_path / f"{layout.format(c=name, s=seed, n=n)}.npy", states[0, n::2])
    answer(tmp_path, "in turn")
    assert_array_equal(check(tmp_path, RUNS).runs[0].states("states", "0"), RUNS["control", 0][0])


def test_ranks_in_batches_need_ids(tmp_path):
    for (name, seed), states in RUNS.items():
        for rank, batch in np.ndindex(2, 3):
            rows = np.arange(ITEMS)[rank::2][5 * batch : 5 * batch + 5]
            stem = f"{name}/rank{rank}/seed{seed}/batch{batch}"
            save(tmp_path / "ids" / f"{stem}.npz", {"h": states[0, rows], "ids": rows})
            save(
                tmp_path / "none" / f"{name}_seed{seed}_rank{rank}_batch{batch}.npy",
                states[0, rows],
            )
    check(tmp_path / "ids", RUNS)
    with pytest.raises(InputError, match="both by rank and into batches"):
        load_study(tmp_path / "none")


@pytest.mark.parametrize("layout", ["lora_{c}_seed{s}", "lora_seed{s}_{c}"])
def test_a_rank_that_holds_all_the_items_is_a_setting(tmp_path, layout):
    runs = make_runs(("control", "rank1", "rank2"), layers=1)
    for (name, seed), states in runs.items():
        stem = f"control_seed{seed}" if name == "control" else layout.format(c=name, s=seed)
        save(tmp_path / f"{stem}.npy", states[0])
    names = [c.name for c in check(tmp_path, runs).groups[0].conditions]
    assert names == ["control", "lora_rank1", "lora_rank2"]


def test_parts_that_may_be_experiments_get_a_question(tmp_path):
    save_in_parts(tmp_path, "part{n}/{c}_seed{s}", first=1)
    answer(tmp_path, "name")
    assert [group.name for group in load_study(tmp_path).groups] == ["part1", "part2", "part3"]


@pytest.mark.parametrize(
    ("layout", "labels"),
    [
        ("vit_{n}/run{s}/acts", ["vit_b16", "vit_s16"]),
        ("data_{n}_init_seed{s}", ["data_seed0_init", "data_seed1_init"]),
    ],
)
def test_a_name_that_looks_like_a_second_seed(tmp_path, layout, labels):
    save_in_time(tmp_path, layout, [label.split("_")[1] for label in labels])
    found = {run.label for run in load_study(tmp_path).runs}
    assert found == {f"{label}-s{seed}" for label in labels for seed in range(3)}


def write_logs(folder, layout):
    for n, (name, seed) in enumerate(RUNS):
        curves = pd.DataFrame(np.random.default_rng(n).random((ITEMS, 2)), columns=["loss", "acc"])
        write(folder / layout.format(c=name, s=seed), curves.rename_axis("epoch").to_csv())


def test_a_log_never_stands_in_for_states(tmp_path, capsys):
    write_logs(tmp_path, "{c}/seed{s}/history.csv")
    assert main(["inspect", str(tmp_path)]) == 2
    printed = capsys.readouterr().err
    assert "it is a training log" in printed
    assert f"compare {shlex.join([str(tmp_path / 'control'), str(tmp_path / 'new')])}" in printed
    save_in_time(tmp_path, "{c}/seed{s}/acts", [0])
    (tmp_path / "new" / "seed2" / "acts.npy").unlink()
    check(tmp_path, {run: states for run, states in RUNS.items() if run != ("new", 2)})


@pytest.mark.parametrize("layout", ["{c}/seed{s}/metrics.csv", "{c}-s{s}.metrics.csv"])
def test_inspect_names_logs_and_a_command_that_reads_them(tmp_path, capsys, layout):
    folder = tmp_path / "my runs"
    write_logs(folder, layout)
    save_in_time(folder, layout.replace("metrics.csv", "acts"), [0])
    write(folder / "notes.md", "")
    assert main(["inspect", str(folder)], "seedband") == 0
    logs, skipped = capsys.readouterr().out.split("Training logs")[1].split("Skipped")
    assert ("metrics.csv" in logs, "metrics.csv" in skipped, "notes.md" in skipped) == (1, 0, 1)
    program, *arguments = shlex.split(logs.strip().splitlines()[-1])
    assert (program, main(arguments)) == ("seedband", 0)
    assert "Path B: new-s0, new-s1 and new-s2" in capsys.readouterr().out


@pytest.mark.parametrize("suffix", [".h5", ".npz"])
@pytest.mark.parametrize(
    ("key", "unit", "layers"),
    [
        ("step_{step}/layer{n}", "step", ["layer0", "layer1"]),
        ("epoch{step}/blocks.{n}", "epoch", ["blocks.0", "blocks.1"]),
        ("Checkpoint-{step}/{n}", "step", ["0", "1"]),
        ("epoch_{step}", "epoch", ["0", "1"]),
    ],
)
def test_steps_in_a_files_keys_are_checkpoints(tmp_path, suffix, key, unit, layers):
    runs, early = make_runs(), make_runs(seed=1)
    for (name, seed), last in runs.items():
        arrays = {
            key.format(step=step, n=n): states[n] if "{n}" in key else states
            for step, states in ((100, last), (0, early[name, seed]))
            for n in range(2)
        }
        save(tmp_path / f"{name}-s{seed}{suffix}", arrays)
    [group] = check(tmp_path, runs).groups
    assert (group.time_unit, group.layout) == (unit, {n: {"states": layers} for n in (0, 100)})


@pytest.mark.parametrize(
    "keys",
    [
        ("step_100", "pooled"),
        ("step_0", "step_1"),
        ("time_step_10", "time_step_50"),
        ("decoder.step1", "decoder.step2"),
        ("epoch_0.5", "epoch_1.5"),
        ("epoch=2-step=300", "epoch=4-step=600"),
    ],
)
def test_keys_that_may_not_be_checkpoints_keep_their_names(tmp_path, keys):
    for (name, seed), states in make_runs().items():
        save(tmp_path / f"{name}-s{seed}.npz", dict(zip(keys, states, strict=True)))
    assert load_study(tmp_path).groups[0].layout == {None: {key: ["0"] for key in keys}}


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("features_{n}", [128, 256, 512]),
        ("embeddings_{n}", [2019, 2020, 2021]),
        ("imagenet_{n}k", [1, 21]),
        ("layer0_pos_{n}", [0, 127, 511]),
        ("hidden_states/{n}", [0, 5, 10]),
        ("h/{n}/mlp", [0, 5, 10]),
    ],
)
def test_sizes_names_and_named_layers_are_all_tested_with_no_question(tmp_path, name, numbers):
    save_in_time(tmp_path, "{c}/seed{s}/" + name, numbers)
    [group] = load_study(tmp_path).groups
    assert (list(group.layout), len(group.runs[0].cells)) == ([None], len(numbers))


def test_folders_named_like_sizes_are_a_question(tmp_path):
    save_in_time(tmp_path, "{c}/seed{s}/{n}/acts", [224, 384])
    [question] = open_study(tmp_path).questions
    assert [answer.name for answer in question.answers] == ["steps", "epochs", "names"]
