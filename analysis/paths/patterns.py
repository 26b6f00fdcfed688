"""A pattern says which parts of a file's path give its run and its cell."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from ..names import without

NUMBER_FIELDS = ("seed", "version", "checkpoint", "epoch")
FIELDS = ("group", "condition", *NUMBER_FIELDS, "site", "slice", "part", "item")
_MOST_STARS = 3
LAYER = re.compile(
    r"(?<![^-_. /])(?:layers?|blocks?|hidden(?:_states?)?|slice|arr|h|l)[-_. /]?"
    r"[0-9]{1,4}(?:\.[0-9]{1,3})?(?![^-_. /])",
    re.IGNORECASE,
)
CHECKPOINT_WORDS = "global_step|step|checkpoint|ckpt|epoch|iter"
_NUMBERED_LAYER = re.compile(r"(?<![^./])(?<![0-9]\.)[0-9]{1,3}(?![^./])")


class PathFields(NamedTuple):
    """A path gives these fields. A `seed` of None is a fixed model, and "" is no group or site.

    The file may hold one `part` of the items, or only one `item`. `is_epoch` means that the
    checkpoint counts epochs, and `is_version` that the seed only numbers the runs of a condition.
    """

    condition: str
    seed: int | None
    group: str = ""
    checkpoint: int | None = None
    site: str = ""
    slice: str | None = None
    part: str | None = None
    item: str | None = None
    is_epoch: bool = False
    is_version: bool = False


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a manifest's pattern, in which `{field}` and `*` each stand for part of a name.

    It raises ValueError if the pattern is unsound.
    """
    pieces, seen = [], set()
    for number, piece in enumerate(re.split(r"(\{[^{}]*\}|\*+)", pattern)):
        field = piece.strip("{}")
        if number % 2 == 0:
            pieces.append(re.escape(piece))
        elif piece.startswith("*"):
            pieces.append("[^/]*?")
        elif field not in FIELDS:
            raise ValueError(f"{piece} is not one of {', '.join(FIELDS)}")
        else:
            text = "(?<![0-9])[0-9]{1,18}" if field in NUMBER_FIELDS else "[^/]+"
            pieces.append(f"(?P={field})" if field in seen else f"(?P<{field}>{text})")
            seen.add(field)
    if pattern.count("*") > _MOST_STARS:
        raise ValueError("it may hold at most three *")
    return re.compile("".join(pieces), re.IGNORECASE)


def parse_path(name: str, pattern: str, **constants: str) -> PathFields | None:
    """Read a path by a pattern. `constants` give the fields that the pattern lacks."""
    if not (match := compile_pattern(pattern).fullmatch(name)):
        return None
    text = constants | match.groupdict()
    seed, checkpoint = (
        text.get("seed", text.get("version")),
        text.get("checkpoint", text.get("epoch")),
    )
    return PathFields(
        text["condition"],
        None if seed is None else int(seed),
        text.get("group", ""),
        None if checkpoint is None else int(checkpoint),
        text.get("site", ""),
        text.get("slice"),
        text.get("part"),
        text.get("item"),
        is_epoch="epoch" in text,
        is_version="version" in text,
    )


@lru_cache(maxsize=65_536)
def site_and_layer(name: str) -> tuple[str, str | None]:
    """Split an array's name into its site and its layer, if it has one.

    >>> site_and_layer("model.layers.10.mlp"), site_and_layer("layer2"), site_and_layer("op2")
    (('model.mlp', 'layers.10'), ('', 'layer2'), ('op2', None))
    """
    for pattern in (LAYER, _NUMBERED_LAYER):
        if match := pattern.search(name):
            return without(name, match), match[0].replace("/", ".")
    return name, None
