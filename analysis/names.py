"""One rule finds the seed in a name, whether that is a file's or a run's."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .prose import counted

SEPARATORS = "-_. /,"


def numbered(words: str) -> re.Pattern[str]:
    """Match one of `words`, given as `a|b`, with the number that follows it as the only group."""
    return re.compile(
        rf"(?<![^{SEPARATORS}])(?:{words})[-_= ]?([0-9]{{1,18}})(?![^{SEPARATORS}])", re.IGNORECASE
    )


SEED_WORDS = "seed|s"
SEED = numbered(SEED_WORDS)


def without(name: str, match: re.Match[str]) -> str:
    """Cut a matched part out of a name, with the separator before it."""
    return (name[: match.start()].rstrip(SEPARATORS) + name[match.end() :]).strip(SEPARATORS)


def without_seed(name: str) -> str:
    """Return what the names of one condition's seeds have in common.

    >>> without_seed("control-s43.drift"), without_seed("seed7_control"), without_seed("bs32-s2s")
    ('control.drift', 'control', 'bs32-s2s')
    """
    while match := SEED.search(name):
        name = without(name, match)
    return name.strip(SEPARATORS)


def kind_of(name: str) -> str:
    """Return what a numbered series of names has in common, as a manifest writes it.

    >>> kind_of("blocks.10.mlp")
    'blocks.#.mlp'
    """
    return re.sub("[0-9]+", "#", name)


def file_kind(path: str) -> str:
    """Return what files have in common that differ only in their folders and numbers."""
    return kind_of(path.rpartition("/")[2])


def alike_files(names: Iterable[str]) -> list[str]:
    """Give one phrase to the files of each kind.

    >>> alike_files(["a/log1.csv", "b/log2.csv", "notes.txt"])
    ['a/log1.csv and 1 file like it', 'notes.txt']
    """
    kinds: dict[str, list[str]] = {}
    for name in names:
        kinds.setdefault(file_kind(name), []).append(name)
    return [
        first + f" and {counted(len(others), 'file')} like it" * bool(others)
        for first, *others in kinds.values()
    ]
