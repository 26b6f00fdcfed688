"""A real `ssh -L`, to an OpenSSH server of the test's own that listens on no port."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.serving import as_root, curl, serve

SSHD = shutil.which("sshd")
pytestmark = [as_root, pytest.mark.skipif(not SSHD, reason="It needs OpenSSH's server.")]


@contextmanager
def tunnel(home, account, port):
    """Yields a socket that leads to the server's port, by way of a login as this account."""
    key, end = home / f"{account}.key", home / f"{account}.socket"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    Path("/run/sshd").mkdir(exist_ok=True)
    settings = home / "sshd_config"
    settings.write_text(
        f"HostKey {key}\nAuthorizedKeysFile none\nPasswordAuthentication no\n"
        f"AuthorizedKeysCommand /usr/bin/cat {key}.pub\nAuthorizedKeysCommandUser root\n"
    )
    options = {
        "ProxyCommand": f"{SSHD} -i -f {settings}",
        **{"StrictHostKeyChecking": "no", "UserKnownHostsFile": "/dev/null", "BatchMode": "yes"},
        **{"PermitLocalCommand": "yes", "LocalCommand": "echo ready", "IdentitiesOnly": "yes"},
    }
    words = ["ssh", "-qNF", "none", "-i", key, "-L", f"{end}:127.0.0.1:{port}"]
    words += [*(f"-o{name}={value}" for name, value in options.items()), f"{account}@lab"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as client:
        try:
            assert client.stdout.readline() == "ready\n"
            yield end
        finally:
            client.terminate()


def test_only_the_owners_tunnel_needs_no_token(tmp_path, folder):
    with serve(tmp_path, folder, token=True) as printed:
        link = urlsplit(printed)
        table = "http://localhost:9000/study.csv?table=conditions"
        with tunnel(tmp_path, "root", link.port) as end:
            assert "differs" in curl("--unix-socket", end, table)
        with tunnel(tmp_path, "daemon", link.port) as end:
            assert "needs its token" in curl("--unix-socket", end, table)
            assert "differs" in curl("--unix-socket", end, f"{table}&{link.query}")
