"""A plan says how each file of a folder is read. Inference makes it, and loading follows it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import tomli_w

from ...errors import InputError
from ...paths.patterns import PathFields
from ...prose import counted
from .manifest import MANIFEST, ArrayRule
from .run_file import RunFile

_LIST_KEY = re.compile(
    r"(|.*/|arr_|(?:.*[-_./])?(?:batch|shard|chunk|part|features)[-_]?)([0-9]{1,6})", re.I
)
_LIST_FILE = re.compile(r"(|.*[-_/])([0-9]{1,6})")
_LIST_FILE_NUMBER_FIRST = re.compile(r"([0-9]{1,6})[-_]([A-Za-z]+)")


class ListPosition(NamedTuple):
    site: str
    layer: str | None
    key: str
    number: int | None


class Member(NamedTuple):
    """This names one array of one file."""

    file: RunFile
    key: str


@dataclass(eq=False, slots=True)
class PlannedFile:
    """`rules` say how to read each of a file's arrays that holds states, and `masks` their padding.

    A file in Seedband's own format needs neither, nor a `pattern` for its path. `ids` is the file
    that names its items, which may be itself.
    """

    file: RunFile
    fields: PathFields
    pattern: str | None = None
    rules: dict[str, ArrayRule] = field(default_factory=dict)
    masks: dict[str, Member] = field(default_factory=dict)
    ids: RunFile | None = None


class Answer(NamedTuple):
    """One way of reading gives `slices` of `items` × `width`, and adds `lines` to the manifest."""

    name: str
    words: str
    lines: Mapping[str, Any]
    slices: int
    items: int
    width: int

    @property
    def toml(self) -> str:
        """These are the lines as text. Each table has a header, so they can be added anywhere."""
        return "".join(
            "".join(f"[[{name}]]\n{tomli_w.dumps(rule)}" for rule in table)
            if isinstance(table, list)
            else tomli_w.dumps({name: table})
            for name, table in self.lines.items()
        )


class Question(NamedTuple):
    """The evidence does not decide how `source` is read. `topic` names the question in a URL."""

    topic: str
    source: str
    problem: str
    answers: tuple[Answer, ...]

    def choice(self, answer: Answer) -> str:
        return f"{self.topic}:{answer.name}"

    def __str__(self) -> str:
        return f"{self.source}: {self.problem}. Until that is answered, it gets no number."


class UnansweredError(InputError):
    """A folder cannot be read until its `questions` are answered."""

    def __init__(self, questions: tuple[Question, ...]) -> None:
        first, *others = questions
        options = (f"# {answer.words}\n{answer.toml}" for answer in first.answers)
        more = f"\nThat leaves {counted(len(others), 'more question')}." * bool(others)
        fix = f"Add one of these to {MANIFEST} in the study's folder:\n\n" + "\n".join(options)
        super().__init__(first.source, first.problem, fix + more)
        self.questions = questions

    def __reduce__(self) -> tuple[Any, ...]:
        return UnansweredError, (self.questions,)


@dataclass(eq=False)
class Plan:
    """`faults` are files that cannot be used, and `ignored` are files or arrays of no states.

    `strays` maps each file that is known to hold no states to a pattern for its path.
    """

    files: list[PlannedFile] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    faults: list[InputError] = field(default_factory=list)
    ignored: list[InputError] = field(default_factory=list)
    strays: dict[str, str] = field(default_factory=dict)

    def ignore(self, name: str, why: str) -> None:
        self.ignored.append(InputError(name, why))


@lru_cache(maxsize=65_536)
def list_position(site: str, layer: str | None, key: str) -> ListPosition:
    """Name the numbered list that an array is one of, and give its number, if it has one.

    >>> tuple(list_position("", None, "hidden/2")), tuple(list_position("acts_3", None, ""))
    (('', None, 'hidden', 2), ('acts', None, '', 3))
    """
    if match := _LIST_KEY.fullmatch(key):
        name = "" if match[1] == "arr_" else match[1].rstrip("-_./")
        return ListPosition(site, layer, name, int(match[2]))
    if match := _LIST_FILE.fullmatch(site):
        return ListPosition(match[1].rstrip("-_/"), layer, key, int(match[2]))
    if match := _LIST_FILE_NUMBER_FIRST.fullmatch(site):
        return ListPosition(match[2], layer, key, int(match[1]))
    if layer and layer.isascii() and layer.isdigit():
        return ListPosition(site, None, key, int(layer))
    return ListPosition(site, layer, key, None)
