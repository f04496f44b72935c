"""What a dry run says of a run: which engine trains it, and whether its cost grows with d."""

import numpy as np

from ..freezing import Frozen
from . import catalogue
from .catalogue import Engine, engine_for
from .settings import RunSettings
from .spellings import in_papers_terms

_WAYS = {
    catalogue.SEED_LANES: "side by side in seed lanes",
    catalogue.BLOCKS: "in the compiled network kernel",
    catalogue.UNCOMPRESSED: "in the compiled network kernel",
    catalogue.WITHOUT_INPUTS: "by steps without inputs, in torch",
    catalogue.LITERAL_STEPS: "by literal steps, in torch",
}
"""What tells apart the engines that share the name `reduced`. The others of them are the paper's chains."""


def _why_d_counts(run: RunSettings, engine: Engine) -> str | None:
    if engine.has_weights:
        return "that engine forms each input in R^d"
    if run.data:
        return "`data` is a set of inputs in R^d"
    if isinstance(run.optimiser, Frozen):
        return "your optimiser steps in R^d, unless it says that it commutes with rotations"
    if run.optimiser.name in ("adam", "sign"):
        return f"{run.optimiser.name} does not commute with rotations, so each step is taken in R^d"
    if engine is catalogue.UNCOMPRESSED:
        return "this kernel keeps a local student in R^d"
    if engine is catalogue.LITERAL_STEPS:
        return "`repeats` needs each input again" if run.repeats > 1 else "at this d, steps in R^d are the cheaper ones"
    if run.covariance is not None:
        variances = run.variances
        if (shells := len(np.unique(variances))) > max(len(variances) / (run.orbits + run.moving_vectors + 2), 1):
            return f"`covariance` has {shells} different variances, and only channels of equal variance can be merged"
    return None


def explanation(run: RunSettings) -> str:
    """The end of a sentence that begins "These runs go to"."""
    engine = engine_for(in_papers_terms(run) or run)
    called = engine.called
    if run.engine == "reduced" and run.exact:
        called += ", " + _WAYS.get(engine, "in the kernels of the paper's model")
    why = _why_d_counts(run, engine)
    return f"{called}. A step's cost " + (f"grows with d: {why}." if why else "does not grow with d.")
