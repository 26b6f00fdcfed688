"""Say how a folder of runs is read, which files are logs, and which are skipped and why."""

from __future__ import annotations

import argparse
import shlex
from collections import defaultdict
from pathlib import Path, PurePosixPath

from ..compare.logs.finding import Log, group_logs, logs_in
from ..conditions import is_usual_control
from ..errors import InputError
from ..names import alike_files
from ..prose import counted
from ..study.io.loading import load_study
from ..study.io.plan import UnansweredError
from ..study.model import Group
from ..study.text.facts import group_facts, seed_lines
from . import output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("path", type=Path, help="a folder of runs")
    add("--control", action="append", metavar="NAME", help="the control; repeat for other groups")
    add("--toml", action="store_true", help="print only the matching study.toml")


def run(options: argparse.Namespace) -> str:
    try:
        study = load_study(options.path, control=options.control)
    except InputError as error:
        # A folder of logs alone is no study, but it has its use.
        if isinstance(error, UnansweredError) or not options.path.is_dir():
            raise
        if not (logs := _logs_text(options, logs_in(options.path, None), None)):
            raise
        raise InputError(error.source, error.problem, f"{error.fix}\n\n{logs}") from None
    if options.toml:
        return study.manifest_text()
    states = {planned.file.name for planned in study.plan.files}
    found = {name: log for name, log in logs_in(study.folder, None).items() if name not in states}
    skipped = [f"  {line}" for line in (*study.plan.faults, *study.left_out(besides=found))]
    control = study.groups[0].control
    return output.as_text(
        [
            f"{study.title}: {counted(len(study.runs), 'run')}",
            *map(_group, study.groups),
            _logs_text(options, found, control.name if control else None),
            "\n".join(["Skipped", *skipped]) if skipped else "No file was skipped.",
        ]
    )


def _logs_text(options: argparse.Namespace, logs: dict[str, Log], control: str | None) -> str:
    """Say which files are training logs, and give the command that compares two conditions'."""
    if not logs:
        return ""
    by_condition: dict[str, list[str]] = defaultdict(list)
    for run, names in group_logs(options.path, logs).items():
        by_condition[run.condition] += names
    sides = ["A", "B"]
    if len(by_condition) > 1:
        first = min(by_condition, key=lambda c: (c != control, not is_usual_control(c)))
        second = next(condition for condition in by_condition if condition != first)
        a, b = (_covering(condition, by_condition) for condition in (first, second))
        a, b = ([str(options.path / name) for name in side] for side in (a, b))
        sides = [*a, *["--vs"] * (len(a) + len(b) > 2), *b]
    command = f"{options.program} compare {shlex.join(sides)}"
    lines = [
        *alike_files(logs),
        "These hold no states. This command compares their metrics:",
        f"  {command}",
    ]
    return "\n".join(["Training logs", *(f"  {line}" for line in lines)])


def _covering(condition: str, by_condition: dict[str, list[str]]) -> list[str]:
    """Name the fewest folders and files that hold a condition's logs, and no other's."""
    taken = {
        folder
        for other, names in by_condition.items()
        if other != condition
        for name in names
        for folder in PurePosixPath(name).parents
    }
    paths = map(PurePosixPath, by_condition[condition])
    highest = (next(p for p in (*path.parents[::-1], path) if p not in taken) for path in paths)
    return list(dict.fromkeys(map(str, highest)))


def _group(group: Group) -> str:
    facts = {"Control": group.control.name if group.control else "not chosen"} | group_facts(group)
    first, *others = seed_lines(group)
    rows = [("Conditions", first), *(("", line) for line in others), *facts.items()]
    rows += [("Warning", warning) for warning in group.warnings]
    return "\n".join([f"Group {group.name}", *(f"  {term:<15}{text}" for term, text in rows)])
