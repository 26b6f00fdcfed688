"""Installed from a wheel or from git, Seedband serves its samples from anywhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.dashboard.test_serving import get

ROOT = Path(__file__).parent.parent.parent


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_environment_serves_the_samples(tmp_path, source):
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.check_call(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT
        )
        (target,) = tmp_path.glob("*.whl")
    subprocess.check_call([sys.executable, "-m", "venv", tmp_path / "env"])
    scripts = tmp_path / "env" / "bin"
    subprocess.check_call([scripts / "pip", "install", "--quiet", "--no-compile", target])

    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    for command in ([scripts / "seedband"], [scripts / "python", "-m", "dashboard"]):
        command += ["--port", "0", "--cache-dir", tmp_path / "cache"]
        with subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                url = re.search(r"http://\S+", server.stdout.readline())[0]
                assert "assets/seedband.css" in get(url).text
                assert ".masthead" in get(f"{url}assets/seedband.css").text
                assert "differs" in get(f"{url}study.csv?table=conditions").text
                pair = "a=geometry/control-s31.geometry.json&b=geometry/lam0.5-s35.geometry.json"
                assert "fired" in get(f"{url}compare.csv?{pair}&table=deltas").text
            finally:
                server.kill()
