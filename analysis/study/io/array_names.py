"""A few names say what an array or a column holds. Whether it is states rests on its shape."""

from __future__ import annotations

import re


def _named(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


def _word(words: str) -> re.Pattern[str]:
    """Match a name that has one of these words anywhere in it."""
    return _named(rf"(?:.*[^a-z])?(?:{words})(?:[^a-z].*)?")


_IDS = r"(?:(?:item|sample|example|stim|stimulus|image|sentence)[_ ]?)?ids?|item"
IDS = _named(_IDS)
IDS_FILE = _named(
    rf"(?:.*(?:/|[0-9][-_. ]))?(?:{_IDS})(?:[-_](?:shard|part|rank)?[-_]?[0-9]+)?\.\w+"
)
ROW_NUMBERS = _named(r"|index|idx|unnamed: 0")
LABELS = _named(r"(?:.*[./])?(?:labels?|targets?|class(?:es)?|y)")
DISTANCES = _word("rdms?|dists?|distances?|dissim[a-z]*")
SIMILARITIES = _word("rsms?|sims?|similarit[a-z]*")
WEIGHTS_FILE = _named(
    r"(?:(?:best|last|latest|final|model|net|ckpt|checkpoint|state_dict|weights)[-_]?)+"
    r"(?:(?:epoch|step)?[-_]?#)?\.pth?"
)
# These are not states even where they have a row per item. The last part of the name decides.
NOT_STATES = _named(
    r"(?:.*[./])?(?:(?:\w+_)?(?:weight|bias)\w*|exp_avg\w*|momentum_buffer|running_(?:mean|var)"
    r"|(?:attention_)?mask|labels?|targets?|class|(?:input|token_type|position)_ids"
    r"|optimizer|scheduler|rng_state|training_args|metrics)"
)
