"""What each derived result depends on: settings, shards, and the source of the stage that makes it."""

import ast
from functools import cache
from pathlib import Path

from ..kinds import Study
from ..store.files import digest

STUDY_STAGES = {"collect": "cube", "fit": "analysis", "plot": "figures"}
"""Each stage after training, with the module or package of a kind that does its work."""

AFTER_COLLECTING = ("description", "analyses", "fit", "plot")
"""Settings that no run and no collected cube depends on."""

_PACKAGE = Path(__file__).parents[1]


def _source_file(stem: Path) -> Path | None:
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _imported_by(path: Path) -> set[Path]:
    """The package's files that one file always imports, so not the lazy ones. All such imports are relative."""
    found = set()
    for node in ast.parse(path.read_bytes()).body:
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            found |= {_source_file(module / alias.name) or _source_file(module) for alias in node.names}
    return set(filter(None, found))


@cache
def code_key(*stems: str, without: str = "") -> str:
    """A hash of some modules' source, and of all that they import from this package, but for one subpackage."""
    waiting = set(filter(None, (_source_file(_PACKAGE / stem) for stem in stems)))
    sources: dict[Path, str] = {}
    while waiting:
        path = waiting.pop()
        sources[path] = path.read_text(encoding="utf-8")
        waiting |= {file for file in _imported_by(path) if file.parent.name != without} - set(sources)
    return digest([sources[path] for path in sorted(sources)])


def stage_code(kind: str, stage: str, without: str = "") -> str:
    return code_key(f"pipeline/{stage}", f"kinds/{kind}/kind", f"kinds/{kind}/{STUDY_STAGES[stage]}", without=without)


def analysis_code(kind: str) -> str:
    return stage_code(kind, "fit", without="store")  # How a cube is stored changes none of its findings.


def collect_key(study: Study, outcomes: list[str]) -> str:
    return digest([study.definition(*AFTER_COLLECTING), outcomes, stage_code(study.kind, "collect")])


def fit_key(study: Study, collected: str | None) -> str:
    return digest([study.definition("plot"), collected, stage_code(study.kind, "fit")])


def plot_key(study: Study, fitted: str | None) -> str:
    return digest([study.plot.model_dump(), fitted, stage_code(study.kind, "plot")])
