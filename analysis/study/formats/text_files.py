"""Read states from CSV and TSV: a row per item, with or without a header and an id column."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.errors import InputError
from analysis.study.formats.contents import Contents, States, Stored, held

MAX_BYTES = 256 * 2**20
ID_COLUMNS = ("id", "item_id", "item", "index", "", "unnamed: 0")
_LABEL_COLUMNS = ("label", "labels", "class", "target", "name", "text", "colour", "color")
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SUMMARIES: dict[str, Any] = {"total": np.sum, "sum": np.sum, "mean": np.mean, "average": np.mean}
_SAMPLE_LINES = 60
_NUMBER = re.compile(
    r"[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.IGNORECASE
)


def index(path: Path, name: str) -> Contents:
    """Text has no table of contents, so this reads it; the numbers are read again when needed."""
    values, ids = _read(path, name)
    states = Stored(values.shape, values.dtype, lambda: _read(path, name)[0])
    return Contents({"": states} | ({} if ids is None else {"item_ids": held(ids)}))


def _read(path: Path, name: str) -> tuple[States, States | None]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(name, "it is larger than 256 MB, which is the limit", "Save it as npy.")
    text = path.read_text(encoding="utf-8-sig").replace("−", "-")
    lines = [line for line in text.split("\n") if line.strip('\t;|, "') and line[:3] != "```"]
    if not lines:
        raise InputError(name, "it is empty")
    separator, width = _separator(lines[:_SAMPLE_LINES])
    rows = [_cells(line, separator) for line in lines[:_SAMPLE_LINES]]
    # A title above the table fills few of its columns, and holds no number.
    start = next(n for n, row in enumerate(rows) if 2 * _filled(row) > width or _is_data(row))
    header = [cell.casefold() for cell in rows[start]] if _is_header(rows[start]) else None
    body = lines[start + bool(header) :]
    if not body:
        raise InputError(name, "it has no rows of numbers")
    commas = separator != "," and any(re.search(r"\d,\d", line) for line in body)
    table = pd.read_csv(
        io.StringIO("\n".join(line.strip(" ") for line in body)),
        sep=separator,
        header=None,
        dtype={0: str},
        decimal="," if commas else ".",
        skipinitialspace=True,
        low_memory=False,
    ).dropna(axis=1, how="all")
    names = {n: header[n] if header and n < len(header) else None for n in range(width + 1)}
    return _split(table, names, commas, name)


def _split(
    table: pd.DataFrame, names: dict[int, str | None], commas: bool, name: str
) -> tuple[States, States | None]:
    """The numeric columns, and the column of ids if there is one."""
    ids, columns = None, []
    for label, column in table.items():
        number = int(str(label))
        title, values = names.get(number), column
        if not pd.api.types.is_numeric_dtype(column):
            plain = column.astype(str).str.strip()
            values = pd.to_numeric(
                plain.str.replace(",", ".") if commas else plain, errors="coerce"
            )
        wordy = values.isna().all()
        if ids is None and (title in ID_COLUMNS or (wordy and title is None and number == 0)):
            ids = column.astype(str).str.strip().to_numpy(str)
        elif (
            len(bad := column[values.isna() & column.notna()])
            and not wordy
            and title not in _LABEL_COLUMNS
        ):
            where = f"data row {bad.index[0] + 1}, column {number + 1}"
            raise InputError(name, f"{where} holds '{bad.iloc[0]}', which is not a number")
        elif not wordy and title not in (*_LABEL_COLUMNS, *ID_COLUMNS):
            columns.append(values.to_numpy(np.float64))
    if not columns:
        raise InputError(name, "it has no column of numbers")
    matrix = np.column_stack(columns)
    if ids is not None and _is_total(str(ids[-1]), matrix):
        return matrix[:-1], ids[:-1]
    return matrix, ids


def _is_total(label: str, values: States) -> bool:
    """A spreadsheet's last row, as opposed to an item that happens to have such a name."""
    summary = _SUMMARIES.get(label.casefold())
    if summary is None or len(values) < 2:
        return False
    filled = np.isfinite(values[-1])
    return np.allclose(
        summary(values[:-1], axis=0)[filled], values[-1][filled], rtol=1e-3, atol=1e-2
    )


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _separator(lines: list[str]) -> tuple[str, int]:
    """The first that splits most lines alike, and into how many columns."""
    for separator in _SEPARATORS:
        width = Counter(len(_cells(line, separator)) for line in lines[::-1]).most_common(1)[0][0]
        if width > 1:
            return separator, width
    return ",", 1


def _is_data(row: list[str]) -> bool:
    return any(map(_NUMBER.fullmatch, row)) and all(
        _NUMBER.fullmatch(cell) for cell in row[1:] if cell
    )


def _is_header(row: list[str]) -> bool:
    """Words, or the 0, 1, 2… with which pandas heads unnamed columns."""
    cells = [cell for cell in row if cell]
    if row[0].casefold() in ID_COLUMNS and row[0]:
        return True
    counting = len(cells) > 1 and cells == [str(n) for n in range(len(cells))]
    if not row[0] and len(cells) == len(row) - 1 and not all("." in cell for cell in cells):
        return True
    return counting or not any(map(_NUMBER.fullmatch, cells))
