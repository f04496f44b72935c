"""Which stored runs can stand in for another: those on the same path, since thresholds never change a path."""

from typing import Any

import numpy as np

from ..engines.settings import RunSettings
from ..store.runs import Run
from ..store.shards import Record

_OF_THE_RECORDER = {"rho": None, "lasting": None}


def may_stand_in(stored: dict[str, Any], run: Run) -> bool:
    """Whether a run with these settings looks for all of this run's thresholds, on the same path."""
    same_path = stored | _OF_THE_RECORDER == run.settings | _OF_THE_RECORDER and not run.is_input
    if not (same_path and set(run.settings["rho"]) <= set(stored["rho"]) and stored.keys() <= run.settings.keys()):
        return False
    return not RunSettings.read(run.settings).closes_its_curves  # Its last point is that of its own end.


def standing_in(record: Record, run: Run) -> Record | None:
    """What a run would have recorded so far, by the record of one that may stand in for it."""
    from ..engines.hindsight import at_thresholds, awaiting_checks  # It loads Numba, which planning does without.

    stored, wanted = RunSettings.read(record.attrs["run"]["settings"]), RunSettings.read(run.settings)
    arrays = at_thresholds(record.arrays, stored, [stored.rho.index(rho) for rho in wanted.rho])
    needs_its_end = wanted.keep_overlaps or (run.overshoot < np.inf and wanted.engine == "ambient")
    if "state" not in arrays and needs_its_end:
        return None
    if wanted.lasting and not stored.lasting:
        if "state" not in arrays or not (continued := awaiting_checks(arrays)):
            return None
        arrays = continued
    finished = bool(arrays["diverged"][1] or arrays["recovery_samples"][1].max() < np.inf)
    state = {"finished": finished, "progress": float(arrays["samples_used"][1])}
    return Record(arrays, record.attrs | {"hash": run.hash, "run": run.to_json()} | state)
