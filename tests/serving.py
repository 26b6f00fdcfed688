"""The real server in its own process, and a real browser."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
# A name for loopback that browsers do not trust, as with a lab machine over plain http.
LAB_HOST = "lab.test"
IDLE = "!document.querySelector('.waiting, [data-dash-is-loading=true]')"


def command(home, *arguments):
    environment = os.environ | {
        f"XDG_{use}_HOME": str(home / use.lower()) for use in ("STATE", "CACHE", "DATA")
    }
    return {
        "args": [sys.executable, "-m", "dashboard", *map(str, arguments)],
        "cwd": Path(__file__).parent.parent,
        "env": environment,
        "text": True,
    }


@contextmanager
def serve(home, *arguments):
    """Yields the URL that the server printed."""
    with subprocess.Popen(
        **command(home, "--port", 0, *arguments), stdout=subprocess.PIPE
    ) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


@contextmanager
def chromium():
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    only_loopback = f"MAP {LAB_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=[*quiet, "--no-proxy-server", f"--host-resolver-rules={only_loopback}"],
        )
