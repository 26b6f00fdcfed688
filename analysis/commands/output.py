"""What the commands print and write."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from analysis.errors import InputError
from analysis.files import write_whole


def as_json(result: object) -> str:
    return json.dumps(result, allow_nan=False)


def as_text(blocks: Iterable[str]) -> str:
    """Paragraphs, without any control character that a name could use to drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", "\n\n".join(filter(None, blocks)))


def columns(table: pd.DataFrame) -> str:
    rows = [list(table.columns), *table.to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def save(path: Path, content: str | bytes, *, inputs: Iterable[Path]) -> None:
    """Write a result, but never over a file that it was read from."""
    try:
        if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
            raise InputError(path, "it is one of the input files", "Choose another name.")
        with write_whole(path) as partial:
            partial.write_bytes(content.encode() if isinstance(content, str) else content)
    except OSError as error:
        raise InputError(path, f"it cannot be written ({error.strerror})") from error
