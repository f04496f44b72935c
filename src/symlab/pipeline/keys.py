"""What each derived result depends on: settings, shards, and the code of the stage that makes it."""

import ast
import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import platformdirs

from .. import loaded
from ..freezing import tree_digest
from ..kinds import Study
from ..store.files import StoreError, digest, read_json, write_json

STUDY_STAGES = {"collect": "cube", "fit": "analysis", "plot": "figures"}
"""Each stage after training, with the module or package of a kind that does its work."""

AFTER_COLLECTING = ("description", "analyses", "fit", "plot")
"""Settings that a collected cube does not depend on, but through the runs that they ask for."""

EDITED = "edited"
"""Stands in for a key if the code changed while it ran. It equals no key, so the result is made again."""

_PACKAGE = Path(loaded.PACKAGE)


class _Module(NamedTuple):
    digest: str
    imports: list[tuple[int, str, str]]  # the level, module and name of each relative import that always runs


@cache
def _parsed(source: bytes) -> _Module:
    """Parsing a stage's files would double the time of a rerun with nothing to do, so the user's cache remembers."""
    path = platformdirs.user_cache_path("symlab") / "modules" / hashlib.sha256(source).hexdigest()[:32]
    if (module := read_json(path, _Module)) is None:
        tree = ast.parse(source)
        relative = (node for node in tree.body if isinstance(node, ast.ImportFrom) and node.level)
        imports = [(node.level, node.module or "", alias.name) for node in relative for alias in node.names]
        module = _Module(tree_digest(tree), imports)
        with suppress(StoreError):
            write_json(path, module, durable=False)
    return module


@cache
def _source_file(stem: Path) -> Path | None:
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _digests(stems: tuple[str, ...], without: str, _state: frozenset[tuple[str, int, int]]) -> dict[Path, str]:
    waiting = set(filter(None, (_source_file(_PACKAGE / stem) for stem in stems)))
    digests: dict[Path, str] = {}
    while waiting:
        path = waiting.pop()
        digests[path], imports = _parsed(path.read_bytes())
        for level, module, name in imports:
            stem = path.parents[level - 1].joinpath(*module.split("."))
            file = _source_file(stem / name) or _source_file(stem)
            if file and file not in digests and file.parent.name != without:
                waiting.add(file)
    return digests


class Code:
    """Some modules as they are on disk, with all that they import from this package, but for one subpackage."""

    def __init__(self, *stems: str, without: str = "") -> None:
        self._digests = _digests(stems, without, loaded.state_on_disk())
        self.key = digest([self._digests[path] for path in sorted(self._digests)])

    @classmethod
    def of_stage(cls, kind: str, stage: str, without: str = "") -> "Code":
        return cls(f"pipeline/{stage}", f"kinds/{kind}/kind", f"kinds/{kind}/{STUDY_STAGES[stage]}", without=without)

    @classmethod
    def of_analysis(cls, kind: str) -> "Code":
        return cls.of_stage(kind, "fit", without="store")  # How a cube is stored changes none of its findings.

    def vouch(self, key: str) -> str:
        """The key for what this process has just made, unless it may have run other code than the disk holds."""
        return EDITED if loaded.edited_files() & set(map(str, self._digests)) else key


def collect_key(study: Study, outcomes: list[str]) -> str:
    return digest([study.definition(*AFTER_COLLECTING), outcomes, Code.of_stage(study.kind, "collect").key])


def fit_key(study: Study, collected: str | None) -> str:
    return digest([study.definition("plot"), collected, Code.of_stage(study.kind, "fit").key])


def plot_key(study: Study, fitted: str | None) -> str:
    return digest([study.plot.model_dump(), fitted, Code.of_stage(study.kind, "plot").key])
