"""The collect stage: shards to a cube. It also works on an unfinished study, outside any sweep."""

from collections import Counter

from ..errors import SymlabError
from ..kinds import Study, kind_named
from ..store.cubes import Cube, write_zipped
from ..store.files import FORMAT_VERSION
from ..store.provenance import commit, package_versions, platform_of
from ..store.results import Results
from ..store.runs import Run, RunStore
from ..store.shards import Record, read_shard
from ..store.stamps import Stamp
from . import keys


def assemble(results: Results, name: str, study: Study) -> tuple[Cube, str]:
    """The cube as the shards stand now, and its key."""
    store, outcomes, platforms = RunStore(results.root), {}, set()

    def outcome_of(run: Run) -> Record | str:
        if not (shard := store.find(run)):
            outcomes[run.hash, run.budget] = status = "failed" if store.failure(run) else "pending"
            return status
        outcomes[run.hash, run.budget], record = shard.checksum, read_shard(shard.path)
        platforms.add(platform_of(record.attrs))
        return record

    kind, study = kind_named(study.kind), study.settled(store)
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
        raise SymlabError(f"{name} has lost {pending} runs since the sweep began. Run it again.")
    write_zipped(results.collected(name), cube)
    Stamp(results, name, "collect").write(key, [results.collected(name)])
