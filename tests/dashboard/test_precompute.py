import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from analysis import MEASURES, load_study, read_study, select
from dashboard.__main__ import main
from dashboard.cache import FOLDER, PairCache
from tests.serving import command
from tests.studies import make_states, write_npz


def assert_complete(folder, cache_folder):
    """Every measure is answered from the cache, with the numbers that computing afresh gives."""
    cache = PairCache(cache_folder, compute=lambda request: pytest.fail("it was not precomputed"))
    for measure in MEASURES:
        view = select(load_study(folder), measure=measure)
        pd.testing.assert_frame_equal(
            read_study(view, cache).runs, read_study(view).runs, atol=1e-6
        )


def with_ids(runs):
    return {label: sites | {"ids": np.arange(100, 124)} for label, sites in runs.items()}


def test_killed_midway_it_leaves_a_sound_cache_and_resumes(tmp_path, capsys):
    folder = write_npz(tmp_path / "study", with_ids(make_states(slices=12)))
    options, entries = (
        [str(folder), "--precompute", "--cache-dir", str(tmp_path)],
        tmp_path / FOLDER,
    )
    with subprocess.Popen(**command(tmp_path, *options), stderr=subprocess.DEVNULL) as first:
        while first.poll() is None and len(list(entries.glob("*"))) < 5:
            time.sleep(0.002)
        first.kill()
    kept = {path: path.stat().st_mtime_ns for path in entries.iterdir()}
    assert 5 <= len(kept) < 24 * len(MEASURES)
    assert main(options) == 0
    assert "168/168" in capsys.readouterr().err
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    assert_complete(folder, tmp_path)


CLUSTER = """
import sys
from distributed import LocalCluster
with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as own:
    print(own.scheduler_address, flush=True)
    sys.stdin.read()
    print(own.scheduler.n_tasks)
"""


def test_a_cluster_gives_the_same_results(tmp_path):
    runs = with_ids(make_states(slices=2))
    for sites in runs.values():
        sites["rdm"] = pdist(sites.pop("early")[0])
    folder = write_npz(tmp_path / "study", runs)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], **pipes) as cluster:
        options = [
            "--precompute",
            "--scheduler",
            cluster.stdout.readline().strip(),
            "--cache-dir",
            tmp_path,
        ]
        subprocess.run(**command(tmp_path, folder, *options), check=True, timeout=120)
        assert int(cluster.communicate()[0]) == 3 * len(MEASURES)
    assert_complete(folder, tmp_path)
