"""What each derived result depends on: settings, shards, and the source of the stage that makes it."""

import ast
from functools import cache
from pathlib import Path
from typing import Any

from ..kinds import Study, load, module_name, parse_study
from ..store.files import digest
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..store.stamps import Stamp

STUDY_STAGES = {"collect": "cube", "fit": "analysis", "plot": "figures"}
"""Each stage after training, with the module of a kind that does its work."""

AFTER_COLLECTING = ("description", "analyses", "fit", "plot")
"""Settings that no run and no collected cube depends on."""

_PACKAGE = Path(__file__).parents[1]


def _source_file(stem: Path) -> Path | None:
    return next((path for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()), None)


@cache
def _imported_by(path: Path) -> set[Path]:
    """The package's files that one file imports. All imports within the package are relative."""
    found = set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.level:
            module = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            found |= {_source_file(module / alias.name) or _source_file(module) for alias in node.names}
    return set(filter(None, found))


@cache
def code_key(*modules: str) -> str:
    """A hash of some modules' source, and of all that they import from this package."""
    waiting = set(filter(None, (_source_file(_PACKAGE.joinpath(*name.split(".")[1:])) for name in modules)))
    sources: dict[Path, str] = {}
    while waiting:
        path = waiting.pop()
        sources[path] = path.read_text(encoding="utf-8")
        waiting |= _imported_by(path) - set(sources)
    return digest([sources[path] for path in sorted(sources)])


def stage_code(kind: str, stage: str) -> str:
    return code_key(f"symlab.pipeline.{stage}", module_name(kind, STUDY_STAGES[stage]))


def outcome_key(store: RunStore, run: Run) -> str:
    """The checksum of the run's shard, or else its status."""
    shard = store.find(run)
    return shard.checksum if shard else "failed" if store.failure(run) else "pending"


def collect_key(study: Study, outcomes: list[str]) -> str:
    return digest([study.definition(*AFTER_COLLECTING), outcomes, stage_code(study.kind, "collect")])


def fit_key(study: Study, collected: str | None) -> str:
    return digest([study.definition("plot"), collected, stage_code(study.kind, "fit")])


def plot_key(study: Study, fitted: str | None) -> str:
    return digest([study.plot.model_dump(), fitted, stage_code(study.kind, "plot")])


def report_key(results: Results) -> str:
    studies = [[name, results.definition(name), Stamp(results, name, "plot").key] for name in results.studies()]
    template = Path(__file__).with_name("report.html.jinja").read_text(encoding="utf-8")
    return digest([studies, code_key("symlab.pipeline.report"), template])


def report_stamp(results: Results) -> Stamp:
    return Stamp(results, ".all", "report")  # No study can have this name.


def describes(attrs: dict[str, Any], study: Study) -> bool:
    """Whether a cube with these attributes was made from this study's settings."""
    return parse_study(attrs["settings"]).definition("plot") == study.definition("plot")


def changed_versions(attrs: dict[str, Any]) -> list[str]:
    """The engines whose version differs from the one that a cube was made with."""
    current = load(attrs["kind"], "settings").VERSIONS
    return [engine for engine, version in attrs["versions"].items() if current.get(engine) != version]
