import csv
import json
import os
import re

import pytest

from analysis import InputError
from dashboard.access import Sharing, share_token
from dashboard.app import create_app
from dashboard.catalog import Catalog
from tests.exports import document, write
from tests.studies import make_states, write_npz

TOKEN = "t" * 32


def open_page(client, path, search=""):
    outputs = [{"id": name, "property": "children"} for name in ("page", "pages")]
    body = {
        "output": "..page.children...pages.children..",
        "outputs": outputs,
        "inputs": [{"id": "route", "property": "data", "value": {"path": path, "search": search}}],
        "changedPropIds": ["route.data"],
    }
    return client.post("/_dash-update-component", json=body)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *[(host, 200) for host in ("localhost:8050", "127.0.0.1", "[::1]:80", "LOCALHOST")],
        *[
            (host, 403)
            for host in ("other.test", "localhost.other.test", "127.0.0.1.test", "[", "")
        ],
    ],
)
def test_by_default_only_loopback_names_are_answered(folder, host, status):
    client = create_app([folder]).server.test_client()
    assert client.get("/_dash-layout", environ_overrides={"HTTP_HOST": host}).status_code == status


def test_no_route_answers_without_the_token(folder):
    server = create_app([folder], sharing=Sharing(TOKEN, "lab")).server
    client = server.test_client()
    paths = [re.sub("<[^>]+>", "seedband.css", rule.rule) for rule in server.url_map.iter_rules()]
    assert {
        "/study.csv",
        "/_dash-update-component",
        "/assets/seedband.css",
        "/upload",
        "/progress",
    } <= set(paths)
    for path in paths:
        for method in ("GET", "POST", "HEAD", "OPTIONS"):
            for query in ("", "?token=", "?token=wrong", "?token=é"):
                response = client.open(path + query, method=method)
                assert response.status_code == 403
                assert TOKEN not in response.text


def test_the_token_becomes_a_cookie_and_the_rest_of_the_link_survives(folder):
    client = create_app([folder], sharing=Sharing(TOKEN, "lab")).server.test_client()
    response = client.get(f"/study?site=a+b&token={TOKEN}&site=c")
    assert response.location == "./study?site=a+b&site=c"
    assert "HttpOnly" in response.headers["Set-Cookie"]
    assert "SameSite=Lax" in response.headers["Set-Cookie"]
    assert "Open study" in open_page(client, "/").text


def test_the_token_is_private_lasting_and_particular_to_what_is_served(tmp_path):
    token = share_token(tmp_path / "state", [tmp_path / "a"])
    assert token == share_token(tmp_path / "state", [tmp_path / "a"])
    assert token != share_token(tmp_path / "state", [tmp_path / "b"])
    assert token != share_token(tmp_path / "another", [tmp_path / "a"])
    assert (tmp_path / "state" / "secret").stat().st_mode & 0o077 == 0


@pytest.fixture
def served(tmp_path):
    """A served folder, with links from it to a private one beside it."""
    private = write_npz(tmp_path / "served-private", make_states(sites=["classified"]))
    (private / "items.csv").write_text("id,classified\n")
    (private / "study.toml").write_text("title = 'classified'")
    study = write_npz(tmp_path / "served" / "study", make_states())
    (tmp_path / "served" / "door").symlink_to(private)
    (study / "inner").symlink_to(private)
    (study / "control-s9.npz").symlink_to(private / "control-s0.npz")
    (study / "items.csv").symlink_to(private / "items.csv")
    (study / "loop").symlink_to(study)
    os.mkfifo(study / "control-s8.npz")
    other = write_npz(tmp_path / "served" / "other", make_states())
    (other / "study.toml").symlink_to(private / "study.toml")
    return tmp_path / "served"


@pytest.mark.parametrize(
    "name",
    [
        "../served-private",
        "served/../served-private",
        "door",
        "study/inner",
        "{}-private",
        "..",
        "a\0",
    ],
)
def test_no_name_leads_outside_the_served_folders(served, name):
    name = name.format(served)
    with pytest.raises(InputError, match="not in the served folders"):
        Catalog([served]).locate(name)
    client = create_app([served]).server.test_client()
    response = client.get("/study.csv", query_string={"study": name, "table": "conditions"})
    assert response.status_code == 400
    assert "not in the served folders" in open_page(client, "/study", f"study={name}").text


def test_links_inside_a_study_do_not_lead_outside(served):
    catalog = Catalog([served])
    study = catalog.study("study")
    assert (len(study.runs), study.items) == (8, None)
    assert sum("outside the served folders" in warning for warning in study.warnings) == 3
    with pytest.raises(InputError, match="outside the served folders"):
        catalog.study("other")
    home = open_page(create_app([served]).server.test_client(), "/").text
    assert "Open study" in home
    assert "classified" not in home


def test_folders_with_one_name_stay_apart(tmp_path):
    roots = [write_npz(tmp_path / n / "runs", make_states(sites=[n])) for n in "ab"]
    roots += [write_npz(tmp_path / "c" / "runs", make_states(sites=["c"])).parent]
    catalog = Catalog(roots)
    assert [select_site(catalog, name) for name in catalog.study_names()] == ["a", "b", "c"]


def select_site(catalog, name):
    return next(iter(catalog.study(name).runs[0].cells)).site


def test_an_oversized_request_is_refused(folder):
    client = create_app([folder]).server.test_client()
    body = json.dumps({"output": "x" * 2**21})
    response = client.post("/_dash-update-component", data=body, content_type="application/json")
    assert response.status_code == 413


@pytest.mark.parametrize(
    "route", ["study.csv", "study.html", "study.toml", "compare.csv", "compare.html"]
)
def test_no_download_reaches_outside_the_served_folders(served, route):
    write(served.parent / "served-private" / "run.json", document(run_id="classified"))
    client = create_app([served]).server.test_client()
    for way in ("../served-private", "door", f"{served}-private"):
        query = {"study": way, "a": f"{way}/run.json", "b": f"{way}/run.json", "table": "runs"}
        response = client.get(f"/{route}", query_string=query)
        assert response.status_code == 400
        assert "classified" not in response.text
    for path in ("/assets/../pyproject.toml", "/assets/%2e%2e/pyproject.toml"):
        assert "build-system" not in client.get(path, follow_redirects=True).text


@pytest.mark.parametrize("table", ["conditions", "runs", "to-controls", "matrix", "items"])
def test_formulas_stay_text_in_every_csv(tmp_path, table):
    runs = make_states({"control": range(3), "=2+2": range(3, 6)}, sites=["@site"])
    write_npz(
        tmp_path,
        {label: own | {"ids": [f"-{n}x" for n in range(24)]} for label, own in runs.items()},
    )
    text = create_app([tmp_path]).server.test_client().get(f"/study.csv?table={table}").text
    cells = [cell for line in csv.reader(text.splitlines()) for cell in line]
    assert any(cell.startswith("'") for cell in cells)
    assert not [cell for cell in cells if re.fullmatch(r"[=@].*|-\d+x", cell)]
