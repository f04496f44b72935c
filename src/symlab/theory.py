"""For analyses to use: what theory predicts, the premises under which it does, and the times of the flow."""

from .engines.recorder import check_of
from .estimates.needs import Need, Premise, includes, listed, only, single
from .model.theory import ESCAPE_FACTOR, overlap_scale, predicted_exponent
from .recovery.fit import log_corrected, log_factor
from .recovery.flows import against_flow, flow_controls, flow_samples, to_escape, to_recovery
from .recovery.premises import (
    COVERED_LINK,
    DIRECTIONAL,
    EVIDENCE,
    FIGURE_1,
    HAS_A_THEOREM,
    HAS_CONTROL,
    HERMITE,
    LOW_RANK,
    NOISY,
    PAPERS_MODEL,
    PAPERS_SGD,
    QUADRATIC,
    SEVERAL_SHIFTS,
    SHARING,
    THEOREM,
    THEORY,
    is_luck,
)

__all__ = [
    "COVERED_LINK",
    "DIRECTIONAL",
    "ESCAPE_FACTOR",
    "EVIDENCE",
    "FIGURE_1",
    "HAS_A_THEOREM",
    "HAS_CONTROL",
    "HERMITE",
    "LOW_RANK",
    "NOISY",
    "PAPERS_MODEL",
    "PAPERS_SGD",
    "QUADRATIC",
    "SEVERAL_SHIFTS",
    "SHARING",
    "THEOREM",
    "THEORY",
    "Need",
    "Premise",
    "against_flow",
    "check_of",
    "flow_controls",
    "flow_samples",
    "includes",
    "is_luck",
    "listed",
    "log_corrected",
    "log_factor",
    "only",
    "overlap_scale",
    "predicted_exponent",
    "single",
    "to_escape",
    "to_recovery",
]
