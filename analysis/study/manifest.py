"""study.toml: the optional description of a study."""

from __future__ import annotations

import tomllib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError

from analysis.errors import InputError
from analysis.files import reading

MANIFEST = "study.toml"
MAX_BYTES = 2**20


class _Section(BaseModel):
    # A misspelt key that was ignored could silently change the control or the axis.
    model_config = ConfigDict(extra="forbid", frozen=True)


class GroupEntry(_Section):
    title: str = ""
    control: str | None = None
    conditions: tuple[str, ...] = ()


class ConditionEntry(_Section):
    title: str = ""
    dose: FiniteFloat | None = None


class Concept(_Section):
    column: str | None = None
    axis: int | None = Field(default=None, ge=0, strict=True)


class Hypothesis(_Section):
    condition: str
    site: str
    slice: str | int
    group: str | None = None
    checkpoint: int | None = None
    variant: str = "full"
    measure: str = "rsa"


class Manifest(_Section):
    title: str = ""
    description: str = ""
    control: str | None = None
    slices: tuple[str, ...] = ()
    dose_label: str = "λ"
    concept: Concept = Concept()
    hypothesis: Hypothesis | None = None
    references: dict[str, tuple[str, ...]] = {}
    groups: dict[str, GroupEntry] = {}
    conditions: dict[str, ConditionEntry] = {}


def read_manifest(path: Path, name: str) -> Manifest:
    with reading(name, "TOML in UTF-8"):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(name, "it is larger than 1 MB, which is the limit")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    try:
        manifest = Manifest.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            hint = 'Check its spelling, and quote names with a dot: [conditions."lam0.1"].'
            raise InputError(name, f"'{where}' is not a known key", hint) from None
        if first["type"] == "missing":
            raise InputError(name, f"'{where}' is missing") from None
        found = repr(first["input"])[:60]
        raise InputError(name, f"'{where}' is {found}: {first['msg'].lower()}") from None
    if len(set(manifest.slices)) < len(manifest.slices):
        raise InputError(name, "'slices' repeats a name")
    return manifest
