"""What each derived result depends on: settings, shards, and symlab's own code."""

import ast
import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from .. import loaded
from ..freezing import tree_digest
from ..kinds import Study
from ..store.files import StoreError, digest, read_json, write_json

STUDY_STAGES = ("collect", "fit", "plot")
"""The stages after training."""

AFTER_COLLECTING = ("description", "analyses", "predictions", "fit", "plot")
"""Settings that a collected cube does not depend on, but through the runs that they ask for."""

EDITED = "edited"
"""Stands in for a key if the code changed while it ran. It equals no key, so the result is made again."""


@cache
def _digest_of(state: frozenset[tuple[str, int, int]]) -> str:
    """Parsing every file would double the time of a rerun with nothing to do, so the user's cache remembers."""
    sources = [Path(path).read_bytes() for path, *_ in sorted(state)]
    path = platformdirs.user_cache_path("symlab") / "code" / hashlib.sha256(b"\0".join(sources)).hexdigest()[:32]
    if (key := read_json(path, str)) is None:
        key = digest([tree_digest(ast.parse(source)) for source in sources])
        with suppress(StoreError):
            write_json(path, key, durable=False)
    return str(key)


def code_key() -> str:
    """A digest of symlab's code as it is on disk, without its comments. A needless refit costs only seconds."""
    return _digest_of(loaded.state_on_disk())


def vouched(key: str) -> str:
    """The key for what this process has just made, unless it may have run other code than the disk holds."""
    return EDITED if loaded.edited_files() else key


def collect_key(study: Study, outcomes: list[str]) -> str:
    return digest([study.definition(*AFTER_COLLECTING), outcomes, code_key()])


def fit_key(study: Study, collected: str | None) -> str:
    return digest([study.definition("plot"), collected, code_key()])


def plot_key(study: Study, fitted: str | None) -> str:
    return digest([study.plot.model_dump(), fitted, code_key()])
