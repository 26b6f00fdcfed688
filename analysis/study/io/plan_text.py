"""A plan is written out as a study.toml, which reads the folder in the same way."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import tomli_w

from ...conditions import dose_in
from ...names import kind_of
from ...paths.patterns import compile_pattern
from ..model import Group
from .manifest import MANIFEST, Manifest, PathRule
from .plan import Plan, PlannedFile


def manifest_text(manifest: Manifest, plan: Plan, groups: Sequence[Group], top: str) -> str:
    """Write a manifest with all that was inferred or chosen. `top` names the folder's own group."""
    table: dict[str, Any] = manifest.model_dump(mode="json", exclude_defaults=True)
    _add_controls(table, groups, top)
    for group in groups:
        for condition in group.conditions:
            if condition.dose is not None and condition.dose == dose_in(condition.name):
                section = table.setdefault("conditions", {}).setdefault(condition.name, {})
                section["dose"] = condition.dose
    used = [planned.file.name for planned in plan.files]
    strays = [p for p in dict.fromkeys(plan.strays.values()) if _matches_none(p, used)]
    if strays:
        table.setdefault("files", {})["ignore"] = [*manifest.files.ignore, *strays]
    rules = dict.fromkeys(rule for planned in plan.files for rule in planned.rules.values())
    for key, added in (("paths", _path_rules(plan.files)), ("arrays", rules)):
        entries = [*table.pop(key, ()), *(rule.model_dump(exclude_defaults=True) for rule in added)]
        if entries:
            table[key] = list({repr(entry): entry for entry in entries}.values())
    return f"# Save this as {MANIFEST} in the study's folder.\n{tomli_w.dumps(table)}"


def _add_controls(table: dict[str, Any], groups: Sequence[Group], top: str) -> None:
    """The key `control` serves every group that names none, so it is used only where safe."""
    settled = all(group.control for group in groups) and not table.get("groups")
    for group in groups:
        if group.control and settled and (len(groups) == 1 or group.name == top):
            table["control"] = group.control.name
        elif group.control:
            section = table.setdefault("groups", {}).setdefault(group.name, {})
            if "conditions" in section:
                section["conditions"] = [condition.name for condition in group.conditions]
            section["control"] = group.control.name


def _matches_none(pattern: str, names: Iterable[str]) -> bool:
    try:
        return not any(map(compile_pattern(pattern).fullmatch, names))
    except ValueError:
        return False


def _path_rules(files: Sequence[PlannedFile]) -> list[PathRule]:
    """Give a rule for each layout: one for all conditions, wherever that reads them the same."""
    layouts: dict[tuple[str, str, str, str], PlannedFile] = {}
    others: dict[tuple[str, str], PlannedFile] = {}
    for planned in files:
        fields = planned.fields
        if planned.pattern:
            layouts.setdefault(
                (planned.pattern, fields.group, fields.condition, fields.site), planned
            )
        elif planned.rules:  # It is inferred again, and so no rule may take it for another.
            others.setdefault((kind_of(planned.file.name), fields.condition), planned)

    def is_true(rule: PathRule) -> bool:
        """Tell whether a rule misreads none of the layouts."""
        held = (*layouts.values(), *others.values())
        return all(rule.read(p.file.name) in (None, p.fields) for p in held)

    general: dict[PathRule, list[PathRule]] = defaultdict(list)
    for (pattern, group, condition, site), planned in layouts.items():
        try:
            exact = wider = PathRule(pattern=pattern, group=group, condition=condition, site=site)
        except ValueError:  # The path has too many stamps for a pattern, and is inferred again.
            continue
        if planned.fields.seed is not None and pattern.count(condition) == 1:
            candidate = pattern.replace(condition, "{condition}")
            if candidate.count("{") == pattern.count("{") + 1 and _matches_none(candidate, ()):
                wider = PathRule(pattern=candidate, group=group, site=site)
        if exact.read(planned.file.name) == planned.fields:
            general[wider].append(exact)
    return [
        rule
        for wider, exact in general.items()
        for rule in ([wider] if len(exact) > 1 and is_true(wider) else filter(is_true, exact))
    ]
