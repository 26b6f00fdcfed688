import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import analysis
from analysis.study.results.pairs import compute_pairs
from dashboard.app import create_app
from dashboard.pages.study.tabs import TABS
from dashboard.recent import RecentStudies
from tests.serving import main_view, tab_view
from tests.studies import SAMPLES, make_states, write_npz

CHANGES = {
    "rewritten": lambda f: write_npz(f, {"control-s1": make_states(seed=1)["control-s1"]}),
    "added": lambda f: write_npz(f, {"control-s9": make_states(seed=1)["control-s1"]}),
    "removed": lambda f: (f / "control-s1.npz").unlink(),
    "renamed": lambda f: (f / "control-s1.npz").rename(f / "control-s8.npz"),
    "damaged": lambda f: (f / "control-s1.npz").write_bytes(b"PK"),
    "in a new folder": lambda f: shutil.copytree(f, f / "again", ignore=lambda *_: ["again"]),
    "manifest": lambda f: (f / "Study.TOML").write_text('control = "lam0.1"'),
}


def same(first, second):
    pd.testing.assert_frame_equal(first.conditions, second.conditions)
    pd.testing.assert_frame_equal(first.runs, second.runs)
    assert first.remarks == second.remarks


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_any_change_to_the_folder_is_read_afresh(folder, settled, change):
    recent = RecentStudies([folder])
    before = recent.study(folder, (), ())
    recent.read(analysis.select(before), compute_pairs)
    assert recent.study(folder, (), ()) is before
    change(folder)
    after = recent.study(folder, (), ())
    assert after is not before
    fresh = analysis.read_study(analysis.load_study(folder))
    same(recent.read(analysis.select(after), compute_pairs), fresh)


def test_a_folder_that_was_only_just_written_is_not_kept(folder, monkeypatch):
    monkeypatch.setattr("analysis.files.SETTLING_SECONDS", 3600)
    recent = RecentStudies([folder])
    assert recent.study(folder, (), ()) is not recent.study(folder, (), ())


def test_each_view_is_read_once_and_never_answers_for_another(folder, settled):
    recent, requests = RecentStudies([folder]), []

    def provider(request):
        requests.append(request)
        return compute_pairs(request)

    study = recent.study(folder, (), ())
    choices = [{}, {"measure": "cka"}, {"exclude": "control-s0"}, {"variants": "standardised"}]
    choices += [{"conditions": "lam0.1"}, {"count_same_seed": True}, {"chance": True}]
    for options in choices:
        first = recent.read(analysis.select(study, **options), provider)
        first.conditions.loc[:, "shift"] = 0
    requests.clear()
    for options in choices:
        again = recent.read(analysis.select(study, **options), provider)
        same(again, analysis.read_study(study, **options))
    assert not requests
    assert recent.study(folder, ["lam0.1"], ()).groups[0].control.name == "lam0.1"


def test_people_who_share_a_study_get_what_each_would_alone(settled):
    search = "study=digits"
    bodies = [main_view(search), *(tab_view(search, f"tab={t}") for t in TABS if t != "measures")]

    def answers(bodies, people):
        server = create_app([SAMPLES]).server
        with ThreadPoolExecutor(people) as pool:
            post = lambda body: server.test_client().post("/_dash-update-component", json=body)  # noqa: E731
            return [response.text for response in pool.map(post, bodies)]

    alone = answers(bodies, 1)
    assert "state failed" not in "".join(alone)
    assert answers(bodies * 2, 6) == alone * 2


def test_a_fault_that_has_passed_is_not_remembered(tmp_path, runs, settled):
    folder = write_npz(tmp_path / "study" / "runs", runs)
    recent = RecentStudies([tmp_path])
    view = analysis.select(recent.study(folder.parent, (), ()))
    away = folder.rename(tmp_path / "away")
    assert recent.read(view, compute_pairs).remarks.left_out
    away.rename(folder)
    assert recent.study(folder.parent, (), ()) is view.study
    assert not recent.read(view, compute_pairs).remarks.left_out
