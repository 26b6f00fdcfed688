"""A study that was loaded from a folder also knows its files, and how they were read."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ...files import Stamp
from ...names import alike_files
from ...prose import series
from ..model import Study
from .manifest import Manifest
from .plan import Plan, Question
from .plan_text import manifest_text


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class StoredStudy(Study):
    """`inputs` name the files of `folder` that it is read from, and `file_names` each run's.

    `manifest` is the folder's, with any answers added. `questions` are all that were asked, and
    those still open are also in `plan.questions`. `stamps` say which version of each file was read.
    """

    manifest: Manifest
    plan: Plan
    questions: tuple[Question, ...]
    folder: Path
    inputs: tuple[str, ...]
    file_names: Mapping[str, Mapping[str, tuple[str, ...]]]
    stamps: Mapping[str, Stamp]

    @property
    def paths(self) -> tuple[Path, ...]:
        """These are the study's own files, which no output may replace."""
        return tuple(self.folder / name for name in self.inputs)

    @property
    def ignored(self) -> list[InputError]:
        """These files or arrays are not states, each with the reason."""
        return self.plan.ignored

    def run_table(self) -> pd.DataFrame:
        """Return one row per run, with its metadata and its files. No states are read."""
        files = [series(self.file_names[g.name][run.label]) for g in self.groups for run in g.runs]
        return super().run_table().assign(file=files)

    def manifest_text(self) -> str:
        """Write the study.toml that reads the folder as it is read now."""
        return manifest_text(self.manifest, self.plan, self.groups, self.name)

    def left_out(self, besides: Container[str] = ()) -> list[str]:
        """List what is not read as states, by cause, with one name for files that are alike."""
        names: dict[str, list[str]] = defaultdict(list)
        for error in self.ignored:
            if error.source not in besides:
                names[error.problem].append(error.source)
        return [f"{series(alike_files(own), most=8)}: {cause}." for cause, own in names.items()]
