"""What has changed in a study's own code, in sentences for a sweep, `--dry-run` and `status`."""

from collections.abc import Iterable, Iterator

from ..freezing import Frozen, code_in
from ..store.shards import read_header
from .currency import Standing


def _changes(frozen: Frozen, earlier: Iterable[Frozen]) -> str:
    return ", ".join(sorted({part for old in earlier for part in frozen.changes_since(old)}))


def _code_of_runs(standing: Standing) -> Iterator[Frozen]:
    """The code that computed each stored run. Under `version=`, only its shard remembers that."""
    for shard in filter(None, map(standing.store.find, standing.runs)):
        yield from code_in(read_header(shard.path)[0]["run"])


def edits(standing: Standing) -> Iterator[str]:
    code, last = standing.study.code(), code_in(standing.results.definition(standing.name))
    ran = list(_code_of_runs(standing)) if any(frozen.version is not None for frozen in code) else []
    for frozen in code:
        if stale := [old for old in ran if old.identity == frozen.identity and old != frozen]:
            yield (
                f"{standing.name}: {len(stale):,} of its runs are by other code of `{frozen.name}` (changed: "
                f"{_changes(frozen, stale)}). They are kept until you raise its version={frozen.version}."
            )
        elif frozen not in last and (changes := _changes(frozen, (old for old in last if old.name == frozen.name))):
            yield f"{standing.name}: the code of `{frozen.name}` is new since the last run (changed: {changes})."
