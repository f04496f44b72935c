"""Which stored runs some studies may use. A run counts as unused only if that is certain."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..freezing import Frozen
from ..kinds import Study
from ..kinds.reuse import ReusingStore
from ..pipeline.definitions import settled
from ..store.results import SHARD_NAME, Results


@dataclass
class Usage:
    hashes: set[str] = field(default_factory=set)
    code: set[Frozen] = field(default_factory=set)
    open_folders: set[str] = field(default_factory=set)  # in which a later round may ask for any run
    unsettled: list[str] = field(default_factory=list)  # the studies whose later rounds are not known

    def add(self, results: Results, name: str, study: Study) -> "Usage":
        store = ReusingStore(results.root)
        runs = settled(results, name, study, store).runs()
        named = [each for run in runs for each in (run, run.model, *run.needs) if each]
        self.hashes |= {run.hash for run in named}
        self.code |= set(study.code())
        for run in runs:
            others = list(store.stand_ins(run))
            if others and not ((answer := store.find(run)) and answer not in others):
                self.hashes |= {found["hash"] for shard in others if (found := SHARD_NAME.fullmatch(shard.path.name))}
        if study.goes_in_rounds and not all(map(store.find, runs)):
            self.open_folders |= {str(PurePosixPath(run.label).parent) for run in named}
            self.unsettled.append(name)
        return self

    def covers(self, run_hash: str, folder: Path) -> bool:
        """Whether a file may be in use. `folder` is its own, relative to the results."""
        if folder.as_posix() in ("checkpoints", "failures") and self.unsettled:  # Their names tell no settings.
            return True
        return run_hash in self.hashes or folder.as_posix() in self.open_folders
