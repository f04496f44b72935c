"""Is a result current? The planner, the rules, `status`, the report and `open_study` all ask here."""

from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Any

from .. import bundle
from ..kinds import Study, kind_named
from ..kinds.reuse import ReusingStore
from ..store.files import digest, file_checksum, read_json
from ..store.ownership import cube_attributes
from ..store.results import Results
from ..store.runs import Run
from ..store.stamps import Stamp
from . import keys
from .definitions import parse_stored, settled


class Flaw(Enum):
    """Why a stored cube is not what its study would give today."""

    UNREADABLE = auto()  # it is absent, or not what the last fit wrote
    OTHER_SETTINGS = auto()
    UNFINISHED = auto()
    OTHER_ANALYSIS = auto()  # the code that fitted it has changed
    OTHER_ENGINE = auto()  # an engine's version has


def flaws_of(attrs: dict[str, Any], study: Study | None = None) -> set[Flaw]:
    """What a cube's own attributes tell."""
    found = {
        Flaw.OTHER_SETTINGS: study and parse_stored(attrs["settings"]).definition("plot") != study.definition("plot"),
        Flaw.UNFINISHED: attrs["runs"]["pending"] or attrs["runs"]["failed"],
        Flaw.OTHER_ANALYSIS: attrs.get("analysis_code") != keys.code_key(),
        Flaw.OTHER_ENGINE: attrs["versions"].items() - kind_named(attrs["kind"]).versions.items(),
    }
    return {flaw for flaw, present in found.items() if present}


def is_shipped(cube: Path) -> bool:
    """Whether a file is one of symlab's own published cubes. Its tests hold those to today's analysis code."""
    entries = read_json(bundle.RESULTS / "published/manifest.json") or {}
    return cube.is_file() and file_checksum(cube) in (entry["files"].get(cube.name) for entry in entries.values())


class _Settled:
    """A study with the runs of its rounds so far, and what the store has of each."""

    def __init__(self, study: Study, store: ReusingStore) -> None:
        self.study, self.store, self.runs = study, store, study.runs()

    @cached_property
    def outcomes(self) -> list[str]:
        return [self.store.outcome(run) for run in self.runs]


class Standing:
    """One study against one results folder. It writes nothing, and reads only what a question needs."""

    def __init__(
        self, results: Results, name: str, study: Study, given_up: Collection[str] = (), decisions: dict | None = None
    ) -> None:
        """`given_up` holds the hashes of runs that are not to be tried again. `decisions` are the driver's own."""
        self.results, self.name, self.study, self.given_up, self._decisions = results, name, study, given_up, decisions
        self.store = ReusingStore(results.root)
        self.stamps = {stage: Stamp(results, name, stage) for stage in keys.STUDY_STAGES}

    @cached_property
    def _settled(self) -> _Settled:
        """To replay a study's rounds is to read all their shards, so it is skipped where the outcome is known."""
        if self.study.goes_in_rounds and self._decisions:
            return _Settled(self.study.as_collected(self._decisions), self.store)
        if self.study.goes_in_rounds and not self.flaws:
            stored = _Settled(self.study.as_collected(cube_attributes(self.cube)), self.store)
            if self.stamps["collect"].key == keys.collect_key(self.study, stored.outcomes):
                return stored
        return _Settled(settled(self.results, self.name, self.study, self.store), self.store)

    @property
    def decisions(self) -> dict[str, Any]:
        return self._settled.study.decisions

    @property
    def runs(self) -> list[Run]:
        return self._settled.runs

    @property
    def _outcomes(self) -> list[str]:
        return self._settled.outcomes

    @cached_property
    def missing(self) -> list[Run]:
        outcomes = zip(self.runs, self._outcomes, strict=True)
        return [run for run, outcome in outcomes if outcome in ("pending", "failed") and run.hash not in self.given_up]

    @property
    def is_provisional(self) -> bool:
        """Whether its missing runs are a round, after which it may ask for more."""
        return self.study.goes_in_rounds and not all(map(self.store.failure, self.missing))

    @cached_property
    def missing_inputs(self) -> list[Run]:
        needs = {need.hash: need for run in self.missing for need in run.needs}
        return [need for need in needs.values() if need.hash not in self.given_up and not self.store.find(need)]

    @cached_property
    def stages(self) -> list[str]:
        """The stages after training that are out of date."""
        collected = keys.collect_key(self.study, self._outcomes)
        fitted, stages = keys.fit_key(self.study, collected), list(keys.STUDY_STAGES)
        for place, key in enumerate((collected, fitted, keys.plot_key(self.study, fitted))):
            if self.missing or not self.stamps[stages[place]].is_current(key):
                return stages[place:]
        return []

    @property
    def cube_has_every_outcome(self) -> bool:
        """Whether collecting and fitting now would give the stored cube. It may have failed runs."""
        return self.stamps["fit"].is_current(keys.fit_key(self.study, keys.collect_key(self.study, self._outcomes)))

    @property
    def cube(self) -> Path:
        return self.stamps["fit"].cube_folder

    @cached_property
    def flaws(self) -> set[Flaw]:
        """The stored cube's flaws. This reads no shard, so a cube outlives the runs that it was made from."""
        if not self.stamps["fit"].key or self.stamps["fit"].altered_files():
            return {Flaw.UNREADABLE}
        return flaws_of(cube_attributes(self.cube), self.study)

    @property
    def is_reportable(self) -> bool:
        """Whether the figures show the stored cube, and that is of these settings. It may have failed runs."""
        plot = self.stamps["plot"]
        drawn = plot.content.cube == self.stamps["fit"].key and not plot.altered_files()
        return drawn and self.flaws <= {Flaw.UNFINISHED, Flaw.OTHER_ANALYSIS}


def report_key(results: Results) -> str:
    studies = [[name, results.definition(name), Stamp(results, name, "plot").key] for name in results.studies()]
    template = (Path(__file__).parents[1] / "report/report.html.jinja").read_text(encoding="utf-8")
    return digest([studies, keys.code_key(), template])


def report_is_current(results: Results) -> bool:
    return Stamp.of_report(results).is_current(report_key(results))
