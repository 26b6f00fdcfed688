import pytest

from dashboard.app import create_app
from dashboard.catalog import Catalog
from dashboard.versions import Snapshot
from tests.studies import make_states, write_npz


@pytest.mark.parametrize("path", ["study.csv?table=to-controls&", "study.html?"])
@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("measure=ckaa", "'ckaa'"),
        ("exclude=control-s99", "'control-s99'"),
        ("group=gone", "'gone'"),
        ("subject=zz", "'zz'"),
        ("cell=zz", "'zz'"),
        ("version=0", "have changed"),
    ],
)
def test_a_download_that_is_not_what_its_link_asks_for_is_refused(folder, path, query, words):
    response = create_app([folder]).server.test_client().get(f"/{path}{query}")
    assert response.status_code == 400
    assert words in response.text


def test_a_log_beside_the_states_changes_nothing_and_the_manifest_does(folder):
    def snapshot():
        study = Catalog([folder]).study(folder.name)
        return Snapshot.of_group(study, study.groups[0])

    before = snapshot()
    (folder / "control-s0.log").write_text("epoch 1")
    (folder / "control-s0.metrics.csv").write_text("step,loss\n1,0.5\n2,0.4\n")
    assert snapshot().version == before.version
    (folder / "study.toml").write_text('control = "lam0.1"')
    write_npz(folder, {"control-s1": make_states(seed=1)["control-s1"]})
    assert snapshot().since(before) == "New: study.toml. Changed: control-s1."


def test_a_damaged_run_is_not_called_new(folder):
    def snapshot():
        study = Catalog([folder]).study(folder.name)
        return Snapshot.of_group(study, study.groups[0])

    before = snapshot()
    (folder / "control-s1.npz").write_bytes(b"PK")
    assert snapshot().since(before) == "Unreadable: control-s1.npz. Removed: control-s1."
