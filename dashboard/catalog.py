"""What lies in the served folders. This is the only way from a URL to a file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from analysis import InputError, Study, load_study
from analysis.files import is_inside, walk
from analysis.study.formats import is_run_file
from analysis.study.loading import has_manifest


def bundled(name: str) -> Path:
    """`assets` or `samples`: inside the package once installed, and beside it in a checkout."""
    inside = Path(__file__).resolve().parent / name
    return inside if inside.is_dir() else inside.parent.parent / name


class Catalog:
    """A name is a path relative to a served folder, or a served folder's own name."""

    def __init__(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        self.served: dict[str, Path] = {}
        for path in paths:
            if not os.path.isdir(path):
                raise InputError(path, "there is no such folder")
            root = Path(path).resolve()
            if root not in self.served.values():
                name = root.name or "root"
                self.served[f"{name}~{len(self.served) + 1}" if name in self.served else name] = (
                    root
                )
        self.roots = list(self.served.values())

    def locate(self, name: str) -> Path:
        """The same message for every miss, so that it tells nothing of files elsewhere."""
        parts = PurePosixPath(name).parts
        if parts and "\0" not in name and not any(part.startswith((".", "/")) for part in parts):
            own = [self.served[parts[0]].joinpath(*parts[1:])] if parts[0] in self.served else []
            for path in (*own, *(root.joinpath(*parts) for root in self.roots)):
                if is_inside(Path(os.path.realpath(path)), self.roots) and os.path.exists(path):
                    return path
        raise InputError(
            name, "it is not in the served folders", "Home lists everything that is served."
        )

    def study(self, name: str, control: str | None = None) -> Study:
        path = self.locate(name)
        if not path.is_dir():
            raise InputError(name, "it is a file", "A study is a folder with one file per run.")
        return load_study(path, control=control, within=self.roots)

    def study_names(self) -> list[str]:
        """Folders with a manifest, and those with run files that belong to no study above."""
        found: dict[Path, str] = {}
        for served, folder, files in self._folders():
            inside_study = any(parent in found for parent in folder.parents)
            if has_manifest(files) or (not inside_study and any(map(is_run_file, files))):
                found.setdefault(folder, self._name(served, folder))
        return list(found.values())

    def _folders(self) -> Iterator[tuple[str, Path, list[str]]]:
        for served, root in self.served.items():
            for folder, _, files in walk(root, self.roots, []):
                yield served, folder, files

    def _name(self, served: str, path: Path) -> str:
        """The shortest name that leads back to `path`."""
        relative = path.relative_to(self.served[served])
        short = relative.as_posix()
        if relative.parts and self.locate(short) == path:
            return short
        return (served / relative).as_posix()
