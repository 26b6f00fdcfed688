"""Serve Seedband. With no PATH it serves the samples."""

from __future__ import annotations

import argparse
import atexit
import errno
import gc
import re
import secrets
import shutil
import socket
import sys
import tempfile
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import platformdirs

from analysis import InputError
from analysis.__main__ import COMMANDS
from analysis.study.results.pairs import PairProvider, compute_pairs
from dashboard import uploads
from dashboard.access import Sharing, is_loopback, lasting_token
from dashboard.cache import DEFAULT_BYTES, PairCache
from dashboard.catalog import Catalog, bundled
from dashboard.connections import guarded_server
from dashboard.environment import without_dash_variables

PROGRAM = "python -m dashboard"
DEFAULT_PORT = 8050
PORTS_TRIED = 50


# Dash reads some of its variables as it is imported, so only what this calls may import it.
@without_dash_variables()
def main(arguments: Sequence[str] | None = None, program: str = PROGRAM) -> int:
    """Serve or precompute, and return the exit status. `program` is the command as it was typed."""
    options = _parser(program).parse_args(arguments)
    try:
        catalog = Catalog(options.paths or [bundled("samples")])
        (_precompute if options.precompute or options.scheduler else _serve)(catalog, options)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0


def serves_one_path(arguments: Sequence[str]) -> bool:
    """Return whether the arguments are a single path, and nothing else but the server's options."""
    options, unknown = _parser(add_help=False).parse_known_args(arguments)
    return len(options.paths) == 1 and not unknown


def _parser(program: str = PROGRAM, *, add_help: bool = True) -> argparse.ArgumentParser:
    commands = "".join(
        f"  seedband {name:<9}{module.__doc__}\n" for name, module in COMMANDS.items()
    )
    parser = argparse.ArgumentParser(
        prog=program,
        description=__doc__,
        epilog=f"commands that need no server, each with its own --help:\n{commands}\n"
        "To serve a folder that has one of these names, write it as ./study.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=add_help,
    )
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a study, an export, or a folder of them",
    )
    add("--port", type=int, metavar="N", help=f"default: the first free one from {DEFAULT_PORT}")
    add("--host", metavar="H", help="the address to listen on; any but loopback implies --share")
    add("--share", action="store_true", help="let colleagues who have the link's token in")
    add("--url-prefix", default="/", metavar="/p/", help="serve under this path")
    add(
        "--cache-dir",
        type=Path,
        metavar="D",
        default=platformdirs.user_cache_path("seedband"),
        help="where to keep the cache",
    )
    add(
        "--cache-mb",
        type=int,
        metavar="N",
        default=DEFAULT_BYTES // 2**20,
        help="the cache's bound",
    )
    add(
        "--upload-mb",
        type=int,
        metavar="N",
        default=uploads.DEFAULT_BYTES // 2**20,
        help="the bound on all uploads",
    )
    add("--allow-host", action="append", default=[], metavar="NAME", help="your own proxy's name")
    add("--precompute", action="store_true", help="fill the cache and stop; it resumes if rerun")
    add("--scheduler", metavar="ADDRESS", help="precompute on this Dask scheduler's cluster")
    return parser


def _precompute(catalog: Catalog, options: argparse.Namespace) -> None:
    from dashboard.precompute import cluster, precompute

    locally = nullcontext((compute_pairs, 1))
    with cluster(options.scheduler) if options.scheduler else locally as (compute, at_once):
        try:
            cache = PairCache(options.cache_dir, options.cache_mb * 2**20, compute)
        except OSError as error:
            problem = f"the cache cannot be kept here ({error.strerror})"
            raise InputError(
                options.cache_dir, problem, "Choose a folder with --cache-dir."
            ) from error
        cells = precompute(catalog, cache, at_once)
    if cache.has_evicted:
        print(
            "The cache is full, so its oldest entries are gone. Raise --cache-mb.", file=sys.stderr
        )
    print(f"{cells:,} cells were read. Run the same command without --precompute to serve.")


def _serve(catalog: Catalog, options: argparse.Namespace) -> None:
    from dashboard.app import create_app
    from dashboard.pages.study.query import interpret
    from dashboard.read_ahead import read_ahead
    from dashboard.site import parse_query

    host = options.host or ("0.0.0.0" if options.share else "127.0.0.1")
    public_name = host if is_loopback(host) else _machine_name()
    shared = options.share or not is_loopback(host)
    token = _token(catalog.roots, shared=shared)
    prefix = _url_prefix(options.url_prefix)
    provider = _cached_provider(options.cache_dir, options.cache_mb * 2**20)
    upload_store = uploads.Uploads(
        platformdirs.user_data_path("seedband") / "uploads", options.upload_mb * 2**20
    )
    app = create_app(
        catalog.roots,
        provider=provider,
        uploads=upload_store,
        url_prefix=prefix,
        sharing=Sharing(token, public_name) if shared else None,
        hosts=options.allow_host,
        token=token,
    )

    site = app.server.extensions["site"]

    with _listen(host, options.port) as listener:
        server = guarded_server(app.server, app.server.extensions["guard"], listener)
        address = f"[{public_name}]" if ":" in public_name else public_name
        url = f"http://{address}:{listener.getsockname()[1]}{prefix}"
        print(f"Seedband is at {url}?token={token}")
        who = "Anyone" if shared else "Anyone on this machine"
        print(f"{who} who has this link can read the served folders' results.")
        print("Press Ctrl+C to stop.", flush=True)
        gc.freeze()  # Otherwise a request now and then waits for a sweep of every imported module.
        read_ahead(lambda: interpret(site, parse_query()).findings.headline)
        server.run()


def _token(roots: Sequence[Path], *, shared: bool) -> str:
    """Return a token that outlives this run, or else one that does not."""
    try:
        return lasting_token(platformdirs.user_state_path("seedband"), roots, shared=shared)
    except InputError as error:
        print(f"{error} Until then, the token will not outlive a run.", file=sys.stderr)
        return secrets.token_hex(16)


def _url_prefix(path: str) -> str:
    """Return `path` with one slash at each end, provided that it needs no escaping."""
    if not re.fullmatch(r"[\w.~@%/-]*", path, re.ASCII):
        raise InputError("--url-prefix", f"'{path}' is not a plain path, such as /seedband/")
    return re.sub("/+", "/", f"/{path}/")


def _cached_provider(folder: Path, most_bytes: int) -> PairProvider:
    """Return a provider that caches in `folder`, or else in a temporary one, or else not at all."""
    try:
        return PairCache(folder, most_bytes)
    except OSError as error:
        print(f"{folder}: {error.strerror}. The cache will not outlive this run.", file=sys.stderr)
    try:
        scratch = tempfile.mkdtemp(prefix="seedband-")
    except OSError:
        return compute_pairs
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return PairCache(Path(scratch), most_bytes)


def _machine_name() -> str:
    """Return the name by which colleagues can reach this machine, with its domain if it has one."""
    short = socket.gethostname()
    full = socket.getfqdn(short)
    return full if full.startswith(f"{short}.") else short


def _listen(host: str, port: int | None) -> socket.socket:
    """Return a socket that listens on `port`, or without one on the first free default port."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(DEFAULT_PORT, DEFAULT_PORT + PORTS_TRIED) if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise InputError(f"{host}:{candidate}", f"cannot listen here ({error})") from error
    raise InputError(f"port {candidate}", "it is in use", "Choose another with --port.")


if __name__ == "__main__":
    sys.exit(main())
