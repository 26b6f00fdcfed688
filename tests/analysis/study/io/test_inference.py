"""A folder is read as it was meant, or Seedband asks. Saving the plan changes nothing."""

import tomllib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat
from scipy.spatial.distance import pdist

from analysis import InputError, load_study, read_study, select
from analysis.__main__ import main
from analysis.study.io.loading import control_choice, open_study
from tests import oracles
from tests.analysis.study.io.test_layouts import save

ITEMS, WIDTH = 30, 7
NAMES = [f"dog{n}" for n in range(ITEMS)]


def make_runs(conditions=("control", "new"), seeds=(0, 1, 2), layers=2, seed=0):
    """{(condition, seed): layers × items × width}, with layers that resemble each other."""
    rng = np.random.default_rng(seed)
    task = rng.normal(size=(ITEMS, WIDTH))
    return {
        (condition, s): (task + 0.3 * (1 + n) * rng.normal(size=(layers, ITEMS, WIDTH))).astype(
            "f4"
        )
        for n, condition in enumerate(conditions)
        for s in seeds
    }


def expected(runs):
    controls = [run for run in runs if run[0] == "control"]
    return sorted(
        np.mean([oracles.rsa(states, runs[c][n]) for c in controls if c[1] != seed])
        for (_, seed), stack in runs.items()
        for n, states in enumerate(stack)
    )


def values(study, group=None):
    return sorted(read_study(select(study, group=group)).runs["to_controls"])


def check(folder, runs):
    """The folder gives these runs' numbers, before and after its plan is saved."""
    study = load_study(folder)
    assert_allclose(values(study), expected(runs), atol=1e-5)
    (folder / "study.toml").write_text(study.manifest_text())
    again = load_study(folder)
    assert [run.label for run in again.runs] == [run.label for run in study.runs]
    assert again.groups[0].layout == study.groups[0].layout
    assert values(again) == values(study)
    return study


def answer(folder, words):
    """Add the lines of the one answer that has these words, as the error gives them."""
    with pytest.raises(InputError, match=r"study\.toml") as raised:
        load_study(folder)
    (chosen,) = [a for a in raised.value.questions[0].answers if words in a.words]
    assert chosen.toml.strip() in str(raised.value)
    with open(folder / "study.toml", "a") as file:
        file.write(chosen.toml)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


RUN_FOLDERS = [
    "{c}/seed{s}/",
    "{c}/{s}/",
    "{c}-s{s}/",
    "results/{c}/seed_{s}/states/",
    "{c}/seed={s}/2026-03-0{day}_10-0{s}-00/",
    "seed{s}/{c}/",
    "{c}_seed{s}_",
    "{c}/run{s}/step_500/",
]
WRITERS = [
    lambda x: {"acts.npy": x},
    lambda x: {"acts.npz": {"layer1": x[0], "layer2": x[1]}},
    lambda x: {"acts.h5": {"hidden": x}},
    lambda x: {"acts.safetensors": {"blocks.0.mlp": x[0], "blocks.1.mlp": x[1]}},
    lambda x: {"layer1.npy": x[0], "layer2.npy": x[1]},
    lambda x: {"acts.npz": {"hidden": x, "labels": np.arange(ITEMS) % 3}},
    lambda x: {
        f"layer{n}_shard{k}.npy": x[n, 12 * k : 12 * k + 12] for n in (0, 1) for k in range(3)
    },
]


def add_stray(rng, folder, prefix, kind):
    if kind == 0:
        steps = pd.DataFrame(
            rng.random((rng.choice([ITEMS, 50]), 3)), columns=["loss", "acc", "lr"]
        )
        write(folder / f"{prefix}train.csv", steps.to_csv())
    elif kind == 1:
        save(folder / f"{prefix}loss.npy", rng.random(45))
    elif kind == 2:
        save(folder / f"{prefix}model.npz", {"w1": rng.random((WIDTH, 5)), "b1": rng.random(5)})
    elif kind == 3:
        save(folder / f"{prefix}confusion.npy", rng.integers(9, size=(4, 4)))
    else:
        write(folder / f"{prefix}config.json", "{}")


def test_any_layout_among_strays_gives_the_same_numbers_or_a_question(tmp_path):
    runs, asked, draws = make_runs(), 0, 56
    for draw in range(draws):
        rng, folder = np.random.default_rng(draw), tmp_path / f"draw{draw}"
        kinds = rng.choice(5, rng.integers(4), replace=False)
        for (condition, seed), states in runs.items():
            day = 1 + seed + 3 * (condition == "new")
            prefix = RUN_FOLDERS[draw % 8].format(c=condition, s=seed, day=day)
            for name, arrays in WRITERS[draw % 7](states).items():
                save(folder / f"{prefix}{name}", arrays)
            for kind in kinds:
                add_stray(rng, folder, prefix, kind)
        if open_study(folder).questions:
            asked += 1
        else:
            check(folder, runs)
    assert asked < draws / 10


def test_settings_after_the_seed_tell_conditions_apart(tmp_path):
    runs = make_runs(("control", "lr0.1", "lr0.01"))
    for (name, seed), states in runs.items():
        stem = f"control_seed{seed}" if name == "control" else f"sgd_seed{seed}_{name}"
        save(tmp_path / f"{stem}.npy", states)
    conditions = check(tmp_path, runs).groups[0].conditions
    assert {c.name: c.dose for c in conditions[1:]} == {"sgd_lr0.1": 0.1, "sgd_lr0.01": 0.01}


@pytest.mark.parametrize("control", ["control", "vanilla"])
def test_checkpoints_do_not_depend_on_the_controls_name(tmp_path, control):
    for (name, seed), states in make_runs((control, "new")).items():
        for step in (100, 200):
            save(tmp_path / f"{name}_step{step}_seed{seed}.npy", states)
    (group,) = load_study(tmp_path).groups
    assert (len(group.conditions), list(group.layout)) == (2, [100, 200])


def test_a_stray_figure_is_not_the_first_group(tmp_path):
    for (name, seed), states in make_runs().items():
        save(tmp_path / "states" / f"{name}-s{seed}.npy", states)
    save(tmp_path / "figures" / "umap_seed0.npy", np.random.default_rng(0).random((ITEMS, 2)))
    assert load_study(tmp_path).groups[0].name == "states"


def test_a_saved_plan_keeps_each_groups_own_controls(tmp_path):
    for n, prefix in enumerate(("", "long/")):
        for (name, seed), states in make_runs(seed=n).items():
            save(tmp_path / f"{prefix}{name}-s{seed}.npy", states)
    write(tmp_path / "study.toml", load_study(tmp_path).manifest_text())
    study = load_study(tmp_path)
    for n, group in enumerate((tmp_path.name, "long")):
        assert_allclose(values(study, group), expected(make_runs(seed=n)), atol=1e-5)


def test_each_group_has_its_own_choice_of_control(tmp_path):
    stages = {"stage1": ("vanilla", "finetune"), "stage2": ("finetune", "finetune_reg")}
    for stage, conditions in stages.items():
        for (name, seed), states in make_runs(conditions).items():
            save(tmp_path / stage / f"{name}-s{seed}.npy", states)
    wanted = {stage: conditions[0] for stage, conditions in stages.items()}
    chosen = open_study(tmp_path, choices=[control_choice(*pair) for pair in wanted.items()])
    by_name = load_study(tmp_path, control=wanted)
    write(tmp_path / "study.toml", chosen.manifest_text())
    for study in (chosen, by_name, load_study(tmp_path)):
        assert {group.name: group.control.name for group in study.groups} == wanted


@pytest.mark.parametrize("sizes", [(12, 12, 6), (10, 10, 10)])
def test_a_list_of_batches_is_never_layers(tmp_path, sizes):
    runs = make_runs(layers=1)
    for (name, seed), states in runs.items():
        batches = np.split(states[0], np.cumsum(sizes)[:-1])
        np.savez(tmp_path / f"{name}-s{seed}.npz", *batches)
    if len(set(sizes)) == 1:
        answer(tmp_path, "batches")
    check(tmp_path, runs)


def test_tokens_get_a_question_and_their_padding_counts_for_nothing(tmp_path):
    runs, mask = make_runs(layers=1), np.arange(4) < 1 + np.arange(ITEMS)[:, None] % 4
    for (name, seed), states in runs.items():
        tokens = np.where(mask[:, :, None], states[0][:, None], 99)
        save(tmp_path / f"{name}-s{seed}.npz", {"hidden": tokens, "valid": mask})
    answer(tmp_path, "averaged")
    check(tmp_path, runs)


@pytest.mark.parametrize(
    ("words", "paired"), [("From the first", "01"), ("From the last", "23"), ("relative", "03")]
)
def test_unnamed_stacks_of_unequal_depth_get_a_question(tmp_path, words, paired):
    runs = make_runs(layers=4)
    for (name, seed), states in runs.items():
        save(tmp_path / f"{name}-s{seed}.npy", states if name == "control" else states[:2])
    answer(tmp_path, words)
    shallow = load_study(tmp_path).runs[-1]
    assert_array_equal([shallow.states("states", n) for n in paired], runs["new", 2][:2])


def test_ranks_without_ids_get_a_question(tmp_path):
    runs = make_runs(layers=1)
    for (name, seed), states in runs.items():
        for rank in (0, 1):
            save(tmp_path / name / f"seed{seed}" / f"rank{rank}.npy", states[0, rank::2])
    answer(tmp_path, "in turn")
    assert_array_equal(check(tmp_path, runs).runs[0].states("states", "0"), runs["control", 0][0])


def test_a_wrappers_prefix_does_not_split_a_study(tmp_path):
    runs = make_runs()
    for (name, seed), states in runs.items():
        prefix = ("", "module.", "module._orig_mod.")[seed]
        save(tmp_path / f"{name}-s{seed}.npz", {f"{prefix}h.{n}": states[n] for n in (0, 1)})
    check(tmp_path, runs)


def test_version_numbers_are_not_shared_seeds(tmp_path):
    for (name, seed), states in make_runs().items():
        save(tmp_path / name / f"version_{seed}" / "acts.npy", states)
    study = load_study(tmp_path)
    write(tmp_path / "study.toml", study.manifest_text())
    assert "{version}" in tomllib.loads(study.manifest_text())["paths"][0]["pattern"]
    for read in (study, load_study(tmp_path)):
        assert {run.true_seed for run in read.runs} == {False}


def test_runs_that_stop_at_different_epochs_are_read_at_their_own_last(tmp_path):
    runs, untrained = make_runs(), make_runs(seed=1)
    for n, ((name, seed), states) in enumerate(runs.items()):
        save(tmp_path / name / f"seed{seed}" / "epoch0.npy", untrained[name, seed])
        save(tmp_path / name / f"seed{seed}" / f"epoch{10 + n}.npy", states)
    study = check(tmp_path, runs)
    assert "each run's last checkpoint" in select(study).describe()
    assert "epoch 0" in select(study, checkpoint=0).describe()


def test_a_log_added_after_the_plan_was_saved_is_not_states(tmp_path):
    runs = make_runs()
    for (name, seed), states in runs.items():
        save(tmp_path / name / f"seed{seed}" / "acts.npy", states)
    check(tmp_path, runs)
    for name, seed in runs:
        for kind in range(5):
            add_stray(np.random.default_rng(seed), tmp_path, f"{name}/seed{seed}/", kind)
    check(tmp_path, runs)


@pytest.mark.parametrize(
    "layout",
    [
        "{c}_seed{s}_{word}",
        "{c}_seed{s}_481516{job}",
        "multirun/2026-03-01/10-20-30/{job}/{c}_seed{s}",
        "{c}/2024010{day}/acts",
        "{c}/seed_2024010{day}/acts",
    ],
)
def test_what_differs_for_every_job_names_no_condition(tmp_path, layout):
    runs, words = (
        make_runs(),
        ["xkqzmwpt", "a3k9x2bq", "plmnbvcz", "qwertzui", "hgfdsayx", "z8y7x6w5"],
    )
    for job, ((name, seed), states) in enumerate(runs.items()):
        stem = layout.format(c=name, s=seed, job=job, word=words[job], day=seed + 1)
        save(tmp_path / f"{stem}.npy", states)
    assert [c.name for c in check(tmp_path, runs).groups[0].conditions] == ["control", "new"]


@pytest.mark.parametrize(
    "settings",
    [("rank4", "rank8"), ("batch32", "batch128"), ("l1", "l2"), ("hidden64", "hidden128")],
)
def test_settings_that_look_like_parts_or_layers(tmp_path, settings):
    runs = make_runs(("control", *settings), layers=1)
    for (name, seed), states in runs.items():
        stem = f"control_seed{seed}" if name == "control" else f"ft_seed{seed}_{name}"
        save(tmp_path / f"{stem}.npy", states[0])
    names = {c.name for c in check(tmp_path, runs).groups[0].conditions}
    assert names == {"control", *(f"ft_{setting}" for setting in settings)}


def test_the_untrained_model_comes_first_and_a_backup_is_left_out(tmp_path):
    runs, early = make_runs(), make_runs(seed=1)
    for (name, seed), states in runs.items():
        for stem, held in (("init", early[name, seed]), ("epoch2", states)):
            save(tmp_path / "steps" / name / f"seed{seed}" / f"{stem}.npy", held)
        save(tmp_path / "backup" / name / f"seed{seed}" / "acts.npy", states)
    save(tmp_path / "backup" / "new" / "seed1" / "acts_old.npy", early["new", 1])
    assert list(check(tmp_path / "steps", runs).groups[0].layout) == [0, 2]
    check(tmp_path / "backup", runs)


def test_a_long_log_does_not_outweigh_the_states(tmp_path):
    runs = make_runs(layers=1)
    for (name, seed), states in runs.items():
        save(tmp_path / name / f"seed{seed}" / "acts.npy", states[0])
        save(tmp_path / name / f"seed{seed}" / "history.npy", np.ones((1000, 3)))
    answer(tmp_path, "acts.npy")
    check(tmp_path, runs)


def test_batches_of_tokens_get_a_question_and_a_missing_one_is_named(tmp_path):
    runs = make_runs(layers=1)
    for (name, seed), states in runs.items():
        for n, batch in enumerate(np.split(np.repeat(states[0][:, None], 12, 1), 3)):
            save(tmp_path / name / f"seed{seed}" / f"batch{n}.npy", batch)
    answer(tmp_path, "30 items, each 12 tokens of 7, averaged")
    check(tmp_path, runs)
    (tmp_path / "new" / "seed2" / "batch1.npy").unlink()
    assert "part 1 of its states is missing" in load_study(tmp_path).warnings[0]


def thingsvision(folder, states, order):
    write(folder / "file_names.txt", "".join(f"{NAMES[n]}\n" for n in order))
    save(folder / "features.npy", states[order])


def thingsvision_in_steps(folder, states, order):
    write(folder / "file_names.txt", "".join(f"{NAMES[n]}\n" for n in order))
    for start in range(0, ITEMS, 4):
        stop = min(ITEMS, start + 4)
        save(folder / "avgpool" / f"features_{start}-{stop}.npy", states[order][start:stop])


def matlab(folder, states, order):
    folder.mkdir(parents=True)
    savemat(folder / "features.mat", {NAMES[n]: states[n] for n in order})


def net2brain_per_image(folder, states, order):
    for n in order:
        save(folder / f"{NAMES[n]}.npz", {"fc": states[n : n + 1]})


def net2brain_per_layer(folder, states, order):
    save(folder / "consolidated_fc.npz", {NAMES[n]: states[n : n + 1] for n in order})


def net2brain_rdm(folder, states, order):
    names = np.array(NAMES)[order]
    arrays = {"rdm": pdist(states[order]), "stimuli_name": names, "layer_name": np.array("fc")}
    save(folder / "RDM_fc.npz", arrays)


@pytest.mark.parametrize(
    "tool",
    [
        thingsvision,
        thingsvision_in_steps,
        matlab,
        net2brain_per_image,
        net2brain_per_layer,
        net2brain_rdm,
    ],
)
def test_the_fields_tools_are_matched_by_their_item_names(tmp_path, tool):
    runs, rng = make_runs(layers=1), np.random.default_rng(0)
    for (name, seed), states in runs.items():
        tool(tmp_path / name / f"seed{seed}", states[0], rng.permutation(ITEMS))
    study = check(tmp_path, runs)
    assert (set(study.groups[0].item_ids), study.warnings) == (set(NAMES), ())


def test_weights_that_cannot_be_opened_are_no_fault_beside_the_states(tmp_path):
    runs = make_runs()
    for (name, seed), states in runs.items():
        save(tmp_path / f"{name}/seed{seed}/acts.npy", states)
        for weights in ("model.pt", "best_model.pth", "ckpt_epoch3.pt"):
            (tmp_path / f"{name}/seed{seed}/{weights}").write_bytes(b"a whole pickled model")
    study = load_study(tmp_path)
    assert (study.warnings, study.unread) == ((), ())
    assert "and 5 files like it" in study.left_out()[0]
    assert_allclose(values(study), expected(runs), atol=1e-5)

    (tmp_path / "new/seed2/acts.npy").unlink()  # Now they may be that run's only states.
    assert len(load_study(tmp_path).unread) == 3


def test_files_with_one_fault_share_one_warning(tmp_path):
    for (name, seed), states in make_runs(seeds=range(8)).items():
        save(tmp_path / f"{name}-s{seed}.npy", states)
    for seed in range(5):
        (tmp_path / f"new-s{seed}.npy").write_bytes(b"")
    [warning] = load_study(tmp_path).warnings
    assert all(f"new-s{seed}.npy" in warning for seed in range(5))


def test_inspect_names_every_file_at_fault(tmp_path, capsys):
    for (name, seed), states in make_runs().items():
        save(tmp_path / f"{name}-s{seed}.npy", states)
    damaged = [f"new-s{seed}.npy" for seed in range(10, 22)]
    for name in damaged:
        (tmp_path / name).write_bytes(b"")
    assert main(["inspect", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert all(f"{name}: " in printed for name in damaged)
