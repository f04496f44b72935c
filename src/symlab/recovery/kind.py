"""The kind `recovery`: the main study."""

from typing import TYPE_CHECKING

from ..engines.catalogue import ENGINE_VERSIONS
from ..kinds.kind import Kind
from ..lazy import lazily
from . import reuse, runs
from .settings import RecoveryStudy

if TYPE_CHECKING:
    from . import compute, cube
else:
    compute, cube = lazily(__package__, "compute", "cube")

KIND = Kind[RecoveryStudy](
    "recovery",
    RecoveryStudy,
    ENGINE_VERSIONS | {"problem": runs.PROBLEM_VERSION},
    compute,
    cube,
    order=0,
    topic="Tied, augmented and untied students",
    arxiv="2610.08420",
    unit="samples",
    job_label=runs.job_label,
    timed_with=runs.timed_with,
    cheap_inputs=True,
    version_check=runs.is_current,
    reuse=reuse,
    warm_up=lambda run: compute.warm_up(run),
)
