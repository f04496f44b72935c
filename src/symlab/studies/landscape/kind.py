"""The kind `landscape`."""

from typing import TYPE_CHECKING

from ...kinds.kind import Kind
from ...lazy import lazily
from .settings import VERSIONS, LandscapeStudy

if TYPE_CHECKING:
    from . import analysis, compute, cube, figures
else:
    analysis, compute, cube, figures = lazily(__package__, "analysis", "compute", "cube", "figures")

KIND = Kind(
    "landscape",
    LandscapeStudy,
    VERSIONS,
    compute,
    cube,
    analysis,
    figures,
    order=1,
    topic="Where symmetry hurts: spurious minima",
    arxiv="2506.02269",
)
