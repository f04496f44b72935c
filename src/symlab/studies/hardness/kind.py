"""The kind `hardness`."""

from typing import TYPE_CHECKING

from ...kinds.kind import Kind
from ...lazy import lazily
from .runs import VERSIONS
from .settings import HardnessStudy

if TYPE_CHECKING:
    from . import analysis, compute, cube, figures
else:
    analysis, compute, cube, figures = lazily(__package__, "analysis", "compute", "cube", "figures")

KIND = Kind(
    "hardness",
    HardnessStudy,
    VERSIONS,
    compute,
    cube,
    analysis,
    figures,
    order=2,
    topic="Where symmetry does not help: hard invariant targets",
    arxiv="2401.01869",
)
