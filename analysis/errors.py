"""Bad input raises one kind of error, which says what was found and what to do."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from .prose import series

_TOLD_APART = 3

Choice = TypeVar("Choice")


class InputError(ValueError):
    """A file or an argument cannot be used.

    Attributes
    ----------
    source : str
        The file or argument at fault.
    problem : str
        What was found there.
    fix : str
        What to do about it, where that is not plain.
    """

    def __init__(self, source: object, problem: str, fix: str = "") -> None:
        super().__init__(str(source), problem, fix)
        self.source = str(source)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.source}: {self.problem}. {self.fix}".strip()


def wrong_type(argument: str, value: object, expected: str) -> InputError:
    """Make the error for an argument of the wrong type.

    >>> print(wrong_type("study", [1, 2], "a Study"))
    study: it is of type list. Expected a Study.
    """
    found = "it is None" if value is None else f"it is of type {type(value).__name__}"
    return InputError(argument, found, f"Expected {expected}.")


def expect(argument: str, value: object, kind: type[Choice], expected: str) -> Choice:
    """Return `value` if it is a `kind`, and otherwise say what was `expected`."""
    if not isinstance(value, kind):
        raise wrong_type(argument, value, expected)
    return value


def as_path(argument: str, value: object) -> Path:
    """Return an argument as a path, or say that one was expected."""
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(argument, value, "a path")
    return Path(value)


def as_names(argument: str, value: object) -> list[str]:
    """Return one name, or several, as a list."""
    names = [value] if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    return [expect(argument, name, str, "a name, or a list of names") for name in names]


def choose(options: Mapping[str, Choice], name: object, kind: str) -> Choice:
    """Look `name` up, or say what it could have been."""
    if isinstance(name, str) and name in options:
        return options[name]
    fix = f"Choose {series(options, most=12, joiner='or')}." if options else ""
    if isinstance(name, str):
        raise InputError(f"{kind} '{name}'", f"there is no such {kind}", fix)
    raise InputError(kind, f"it is of type {type(name).__name__}, not a name", fix)


def one_of(names: Iterable[str], name: object, kind: str) -> str:
    """Return `name` if it is among `names`, or say what it could have been."""
    return choose({known: known for known in names}, name, kind)


def by_cause(errors: Iterable[InputError]) -> list[str]:
    """Write one message for each cause, which names the files that share it.

    >>> by_cause(InputError(f"s{n}.pt", "it is empty") for n in range(2))
    ['s0.pt: it is empty.', 's1.pt: it is empty.']
    >>> by_cause(InputError(f"s{n}.pt", "it is empty") for n in range(4))
    ['Each of s0.pt, s1.pt, s2.pt and s3.pt: it is empty.']
    """
    sources: dict[tuple[str, str], dict[str, None]] = {}
    for error in errors:
        sources.setdefault((error.problem, error.fix), {})[error.source] = None
    return [
        str(InputError(source, *cause))
        for cause, names in sources.items()
        for source in (names if len(names) <= _TOLD_APART else [f"Each of {series(names, most=8)}"])
    ]
