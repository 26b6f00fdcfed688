import json
from dataclasses import replace

import numpy as np
import pytest

from analysis import InputError, Thresholds, compare_runs, figures, load_side
from analysis.__main__ import main
from analysis.compare.deltas import RULES
from analysis.compare.deltas.rule import Reading
from analysis.compare.export import Failure
from analysis.compare.seeds import judge_seeds
from analysis.compare.timeline import Timeline
from analysis.figures.report import compare_report
from analysis.study.results.pairs import compute_pairs
from dashboard.catalog import Catalog
from dashboard.pages.compare.condition import open_condition
from dashboard.site import Site, parse_query
from dashboard.uploads import Uploads
from tests.exports import noisy, parsed
from tests.studies import make_states, write_npz


def write_logs(folder, condition, seeds, level=1.0):
    for seed in seeds:
        loss = level / np.arange(1, 31) * np.random.default_rng(seed).normal(1, 0.02, 30)
        (folder / f"{condition}-s{seed}").mkdir(parents=True, exist_ok=True)
        rows = (f"{10 * (n + 1)},{value}" for n, value in enumerate(loss))
        (folder / f"{condition}-s{seed}" / "metrics.csv").write_text(
            "\n".join(["step,loss", *rows])
        )
    return folder


def test_two_folders_of_logs_compare_in_python_and_on_the_command_line(tmp_path, capsys):
    a, b = (
        write_logs(tmp_path / "a", "adam", range(4)),
        write_logs(tmp_path / "b", "sgd", range(4, 8), 2),
    )
    result = compare_runs(a, b)
    assert result.headline == "Beyond seed noise, loss is higher in Path B at steps 10–300."
    assert {delta.status for delta in result.deltas.values()} == {"withheld"}
    assert result.headline in compare_report(result)
    assert figures.metrics(result).layout.yaxis.type == "log"
    with pytest.raises(InputError, match=r"figures\.metrics"):
        figures.trajectories(result)
    assert main(["compare", str(a), str(b), "--json"]) == 0
    (row,) = json.loads(capsys.readouterr().out)["metrics"]
    assert (row["name"], row["verdict"], len(row["a"])) == ("loss", "differs", 4)
    log = a / "adam-s0" / "metrics.csv"
    before = log.read_text()
    assert main(["compare", str(a), str(b), "--csv", str(log)]) == 2
    assert log.read_text() == before


def test_a_side_that_mixes_conditions_is_told_so(tmp_path):
    write_logs(write_logs(tmp_path, "adam", [0, 1]), "sgd", [2, 3], 2)
    logs = sorted(tmp_path.glob("*/metrics.csv"))
    assert "takes adam and sgd as seeds" in compare_runs(logs[1:], logs[0]).warnings[0]


def test_the_slider_reads_every_seed_of_unequal_length():
    rng = np.random.default_rng(0)
    timeline = Timeline((parsed(noisy(rng, 21)), parsed(noisy(rng, 41))), (parsed(noisy(rng, 41)),))
    readouts = timeline.readouts(timeline.stops())
    assert (readouts[0], readouts[-1]) == ("step 0", "A steps 20 to 40 · B step 40")


def test_a_study_shows_only_its_own_groups_logs_and_none_of_an_excluded_run(tmp_path):
    for group in ("one", "two"):
        write_npz(tmp_path / "mine" / group, make_states(seed=len(group) + (group == "one")))
    write_logs(write_logs(tmp_path / "mine" / "one", "control", range(4)), "lam0.1", range(4, 8))
    site = Site(Catalog([tmp_path / "mine"]), compute_pairs)

    def seeds(query):
        opened = open_condition(site, parse_query(f"condition=lam0.1&{query}"))
        return [[log.seed for log in side] for side in opened.logs]

    assert seeds("group=one&exclude=control-s1") == [[0, 2, 3], [4, 5, 6, 7]]
    assert seeds("group=two") == [[], []]


def test_a_dropped_folder_reads_as_it_does_on_disk(tmp_path):
    for seed in range(3):
        (folder := tmp_path / "adam" / f"seed{seed}").mkdir(parents=True)
        for part, level in (("train", 1), ("val", 2)):
            rows = (f"{step},{level / step + seed / 100}" for step in range(1, 9))
            (folder / f"{part}.csv").write_text("\n".join(["step,loss", *rows]))
    write_logs(tmp_path / "other", "sgd", [0, 1])
    catalog = Catalog([tmp_path], Uploads(tmp_path / ".uploads"))
    paths = {path.relative_to(tmp_path).as_posix(): path for path in tmp_path.rglob("*.csv")}
    sent = {name: catalog.upload(name, path.read_bytes()) for name, path in paths.items()}
    (name,) = catalog.upload_folder({path: sent[path] for path in sent if "adam" in path})
    dropped, stored = (
        [(run.title, run.seed, {k: m.final for k, m in run.metrics.items()}) for run in runs]
        for runs in (catalog.runs(name), load_side(tmp_path / "adam"))
    )
    assert dropped == stored
    assert (len(dropped), set(dropped[0][2])) == (3, {"train/loss", "val/loss"})
    with pytest.raises(InputError, match="2 conditions"):
        catalog.upload_folder(sent)


def test_final_values_and_their_difference_use_the_same_runs(tmp_path):
    a = write_logs(write_logs(tmp_path / "a", "adam", range(6)), "adam", range(6, 9), level=9)
    row = compare_runs(a, write_logs(tmp_path / "b", "sgd", range(6), 2)).metrics.table().iloc[0]
    assert row.difference == pytest.approx(row.final_b - row.final_a)


def test_the_series_that_add_scalars_writes_are_one_runs_metrics(tmp_path):
    tensorboard = pytest.importorskip("torch.utils.tensorboard")
    for seed in range(2):
        with tensorboard.SummaryWriter(tmp_path / "adam" / f"seed{seed}") as writer:
            for step in range(4):
                writer.add_scalars("loss", {"train": step + seed, "val": 2.0 * step + seed}, step)
    finals = [{k: m.final for k, m in run.metrics.items()} for run in load_side(tmp_path / "adam")]
    assert finals == [{"loss_train/loss": 3 + n, "loss_val/loss": 6 + n} for n in range(2)]


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ([10, 11, 12, 13], [80, 81, 82, 83], "settled later, "),
        ([10, 11, 12, 13], [80, 81, None, None], "settled later or never, "),
        ([10, 11, 12, 13], [None] * 4, "never settled, where Path A's did"),
        ([None] * 4, [10, 11, 12, 13], "settled, where Path A's never did"),
        ([None, None, 80, 81], [10, 11, 12, 13], "settled earlier or more often"),
    ],
)
def test_seeds_are_said_never_to_settle_only_if_they_never_do(a, b, words):
    sides = ([Reading(value) for value in side] for side in (a, b))
    assert words in judge_seeds(RULES["convergence"], *sides, Thresholds()).text


def test_one_failed_seed_is_in_the_headline():
    rng = np.random.default_rng(0)
    runs = [replace(parsed(noisy(rng, 30)), failures=()) for _ in range(8)]
    runs[-1] = replace(runs[-1], failures=(Failure(0.5, "dip", "HIGH", ""),) * 3)
    assert compare_runs(runs[:4], runs[4:]).headline.endswith("1 of 4 runs of Path B failed.")
