"""The collect stage: shards to a cube. It also works on an unfinished study, outside any sweep."""

from collections import Counter

from ..errors import SymlabError
from ..kinds import Study, kind_named
from ..kinds.reuse import ReusingStore
from ..store.cubes import Cube, write_zipped
from ..store.files import FORMAT_VERSION
from ..store.provenance import commit, package_versions
from ..store.results import Results
from ..store.runs import Run
from ..store.shards import Record
from ..store.stamps import Stamp
from ..terminal import counted
from . import keys
from .definitions import settled


def assemble(results: Results, name: str, study: Study) -> tuple[Cube, str]:
    """The cube as the shards stand now, and its key."""
    store, outcomes, platforms = ReusingStore(results.root), {}, set()

    def outcome_of(run: Run) -> Record | str:
        if not (shard := store.find(run)):
            outcomes[run.hash, run.budget] = status = "failed" if store.failure(run) else "pending"
            return status
        outcomes[run.hash, run.budget], record = shard.checksum, store.read(run, shard)
        platforms.add(record.attrs["platform"])
        return record

    kind, study = kind_named(study.kind), settled(results, name, study, store)
    cube = kind.cube.assemble(study, outcome_of)
    found = [outcomes[run.hash, run.budget] for run in study.runs()]
    tally = Counter(found)
    cube[""].attrs.update(
        format_version=FORMAT_VERSION,
        study=name,
        kind=study.kind,
        settings=study.definition("plot"),
        runs={"total": len(found), "pending": tally["pending"], "failed": tally["failed"]},
        versions=dict(kind.versions),
        platforms=sorted(platforms),
        packages=package_versions(),
        commit=commit(),
    )
    return cube, keys.collect_key(study, found)


def run(results: Results, name: str, study: Study) -> None:
    cube, key = assemble(results, name, study)
    if pending := cube[""].attrs["runs"]["pending"]:  # No rule downstream may take such a cube for finished.
        raise SymlabError(f"{name} has lost {counted(pending, 'run')} since the sweep began. Run it again.")
    write_zipped(results.collected(name), cube)
    Stamp(results, name, "collect").write(keys.vouched(key), [results.collected(name)])
