"""study.toml is the optional description of a study."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from ...errors import InputError
from ...files import reading
from ...paths.patterns import PathFields, compile_pattern, parse_path
from ...pooling import Pool
from ..model import Hypothesis

MANIFEST = "study.toml"
MAX_BYTES = 2**20
KEPT_AXES = ("slices", "items", "width")
Pairing = Literal["first", "last", "depth"]
Meaning = Literal["layers", "steps", "epochs", "seeds", "parts", "names"]
_AXIS_NAMES = {"item": "items", "slice": "slices", "layer": "slices", "layers": "slices"}


class _Section(BaseModel):
    # A misspelt key that was ignored could silently change the control or the axis.
    model_config = ConfigDict(extra="forbid", frozen=True)


class GroupEntry(_Section):
    title: str = ""
    control: str | None = None
    conditions: tuple[str, ...] = ()
    pair: Pairing | None = None


class ConditionEntry(_Section):
    title: str = ""
    dose: FiniteFloat | None = None


class Concept(_Section):
    column: str | None = None
    axis: int | None = Field(default=None, ge=0, strict=True)


def _sound_pattern(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


def _axis_orders(value: object) -> list[str]:
    texts = [str(text) for text in (value if isinstance(value, list | tuple) else [value])]
    orders = [re.findall(r"\w+", text.lower()) for text in texts]
    if all(len(axes) == 1 for axes in orders):
        orders = [[axes[0] for axes in orders]]
    orders = [[_AXIS_NAMES.get(axis, axis) for axis in axes] for axes in orders]
    for axes in orders:
        if axes.count("items") != 1 or axes.count("width") != 1 or axes.count("slices") > 1:
            raise ValueError("an order names items and width once, and slices at most once")
    return [" ".join(axes) for axes in orders]


Pattern = Annotated[str, AfterValidator(_sound_pattern)]


class Files(_Section):
    """This section says how to read all the files.

    `axes` is one order of axes, or one for each number of axes that the arrays have.
    """

    pattern: Pattern | None = None
    ignore: tuple[Pattern, ...] = ()
    items: Annotated[
        tuple[int, ...], BeforeValidator(lambda n: [n] if isinstance(n, int) else n)
    ] = ()
    axes: Annotated[tuple[str, ...], BeforeValidator(_axis_orders)] = ()
    pool: Pool | None = None
    pair: Pairing | None = None
    keys: tuple[str, ...] = ()
    distances: bool = False

    @field_validator("pattern")
    @classmethod
    def _names_a_run(cls, pattern: str) -> str:
        if "{condition}" not in pattern or not re.search("{(seed|version)}", pattern):
            raise ValueError("it needs {condition} and {seed}")
        return pattern


class PathRule(_Section):
    """The files that fit `pattern` belong to one run. The other keys give what it lacks."""

    pattern: Pattern
    group: str = ""
    condition: str = ""
    site: str = ""

    @model_validator(mode="after")
    def _names_a_condition(self) -> PathRule:
        if not self.condition and "{condition}" not in self.pattern:
            raise ValueError("it needs {condition} in its pattern, or a condition")
        return self

    def read(self, name: str) -> PathFields | None:
        return parse_path(
            name, self.pattern, group=self.group, condition=self.condition, site=self.site
        )


class NumberRule(_Section):
    """This says what the numbers `are` that stand at the `#` of a `path`, and of those like it."""

    path: str
    are: Meaning

    @field_validator("path")
    @classmethod
    def _has_a_place(cls, path: str) -> str:
        if "#" not in path:
            raise ValueError("it needs # in place of the number")
        return path


class ArrayRule(_Section):
    """This says how to read the arrays of a `group`, of files of a `site`, or with a `key`.

    A name that is left out fits any. In a name, `#` stands for a number and `*` for anything.
    """

    group: str | None = None
    site: str | None = None
    key: str | None = None
    read: bool | None = None
    axes: Annotated[str, BeforeValidator(lambda order: _axis_orders(order)[0])] | None = None
    pool: Pool | None = None
    mask: str | None = None
    parts: Literal["layers", "join", "interleave"] | None = None
    distances: bool | None = None

    @property
    def joins(self) -> bool:
        return self.parts in ("join", "interleave")

    @property
    def is_stack(self) -> bool:
        return "slices" in (self.axes or "").split()

    def names(self, key: str) -> bool:
        return _fits(self.key, key)

    def filled(self, **values: Any) -> ArrayRule:
        """Return the rule with those of `values` that it does not give already."""
        added = {k: v for k, v in values.items() if v is not None and getattr(self, k) is None}
        return self.model_copy(update=added) if added else self


@lru_cache(maxsize=4096)
def _fits(wanted: str | None, name: str) -> bool:
    if wanted is None:
        return True
    pieces = (
        {"#": "(?:[0-9]+|#)", "*": ".*"}.get(c) or re.escape(c) for c in re.sub(r"\*+", "*", wanted)
    )
    return bool(re.fullmatch("".join(pieces), name))


class Manifest(_Section):
    title: str = ""
    description: str = ""
    control: str | None = None
    slices: tuple[str, ...] = ()
    dose_label: str = ""
    files: Files = Files()
    concept: Concept = Concept()
    hypothesis: Hypothesis | None = None
    references: dict[str, tuple[str, ...]] = {}
    groups: dict[str, GroupEntry] = {}
    conditions: dict[str, ConditionEntry] = {}
    paths: tuple[PathRule, ...] = ()
    numbers: tuple[NumberRule, ...] = ()
    arrays: tuple[ArrayRule, ...] = ()

    @property
    def path_rules(self) -> tuple[PathRule, ...]:
        return (*self.paths, *_general_rule(self.files.pattern))

    def axis_orders(
        self, count: int, key: str | None = None, folders: Sequence[str] = ()
    ) -> list[str]:
        """Return every order that the manifest gives for arrays with this many axes.

        Rules for other keys than `key`, or for groups in other `folders`, are passed over.
        """
        rules = (
            rule
            for rule in self.arrays
            if (key is None or rule.names(key))
            and (not (rule.group and folders) or any(name in rule.group for name in folders))
        )
        orders = (*(rule.axes for rule in rules), *self.files.axes)
        return [order for order in orders if order and len(order.split()) == count]

    def rule_for(self, group: str, site: str, key: str, axes: int) -> ArrayRule:
        """Gather what the manifest says of an array. Of several rules, the first has its way."""
        merged = ArrayRule(
            group=group, site=re.sub("[0-9]+", "#", site), key=re.sub("[0-9]+", "#", key)
        )
        for rule in self.arrays:
            fits = rule.group in (None, group) and _fits(rule.site, site) and rule.names(key)
            if fits and (rule.distances or len((rule.axes or "").split()) in (0, axes)):
                merged = merged.filled(**dict(rule))
        order = next((order for order in self.files.axes if len(order.split()) == axes), None)
        return merged.filled(axes=order, pool=self.files.pool if axes > 2 else None)

    def with_lines(self, lines: Mapping[str, Any]) -> Manifest:
        """Return the manifest with the lines of an answer added."""

        def merged(old: Any, new: Any) -> Any:
            if isinstance(new, Mapping):
                return dict(old or {}) | {
                    key: merged((old or {}).get(key), new[key]) for key in new
                }
            if isinstance(old, list | tuple) or isinstance(new, list):
                return [*(old or ()), *(new if isinstance(new, list) else [new])]
            return new

        return Manifest.model_validate(merged(self.model_dump(exclude_defaults=True), lines))


@lru_cache(maxsize=16)
def _general_rule(pattern: str | None) -> list[PathRule]:
    return [PathRule(pattern=pattern)] if pattern else []


def read_manifest(path: Path, name: str) -> Manifest:
    """Read and check a manifest, which messages call `name`."""
    with reading(name, "TOML in UTF-8"):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(name, "it is larger than 1 MB, which is the limit")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    try:
        manifest = Manifest.model_validate(table)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        if first["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            hint = 'Check its spelling, and quote names with a dot: [conditions."lam0.1"].'
            raise InputError(name, f"'{where}' is not a known key", hint) from None
        if first["type"] == "missing":
            raise InputError(name, f"'{where}' is missing") from None
        found = repr(first["input"])[:60]
        raise InputError(
            name, f"'{where}' is {found}: {first['msg'].lower().removeprefix('value error, ')}"
        ) from None
    if len(set(manifest.slices)) < len(manifest.slices):
        raise InputError(name, "'slices' repeats a name")
    return manifest
