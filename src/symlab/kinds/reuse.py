"""A store in which a run that has no shard is answered, or started off, by another that its kind accepts for it."""

from collections.abc import Iterator
from pathlib import Path

from ..store.runs import Run, RunStore, Shard
from ..store.shards import Record, peek_identity, read_shard
from .kind import kind_named


class ReusingStore(RunStore):
    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._identities: dict[Path, tuple[dict, int] | None] = {}

    def stand_ins(self, run: Run) -> Iterator[Shard]:
        """The intact shards of other runs that may know something of this one."""
        if (reuse := kind_named(run.kind).reuse) is None:
            return
        for path in self.namesakes(run):
            if path not in self._identities:
                self._identities[path] = peek_identity(path)
            settings, version = self._identities[path] or ({}, None)
            if version == run.version and reuse.may_stand_in(settings, run) and (shard := self.intact(path)):
                yield shard

    def _derived(self, run: Run, shard: Shard) -> Record | None:
        reuse = kind_named(run.kind).reuse
        record = reuse.standing_in(read_shard(shard.path), run) if reuse else None
        return record if record and run.is_within(record.attrs["progress"]) else None

    def find(self, run: Run) -> Shard | None:
        if own := super().find(run):
            return own
        for shard in self.stand_ins(run):
            record = self._derived(run, shard)
            if record and (record.attrs["finished"] or record.attrs["progress"] >= run.budget):
                return shard
        return None

    def read(self, run: Run, shard: Shard) -> Record:
        derived = None if run.hash in shard.path.name else self._derived(run, shard)
        return derived or read_shard(shard.path)

    def furthest(self, run: Run) -> Record | None:
        states = [super().furthest(run), *(self._derived(run, shard) for shard in self.stand_ins(run))]
        usable = (state for state in states if state and (state is states[0] or not state.attrs["finished"]))
        return max(usable, key=lambda state: state.attrs["progress"], default=None)
