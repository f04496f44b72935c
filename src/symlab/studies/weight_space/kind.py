"""The kind `weight_space`."""

from typing import TYPE_CHECKING

from ...kinds.kind import Kind
from ...lazy import lazily
from .runs import VERSIONS
from .settings import WeightSpaceStudy

if TYPE_CHECKING:
    from . import analysis, compute, cube, figures
else:
    analysis, compute, cube, figures = lazily(__package__, "analysis", "compute", "cube", "figures")

KIND = Kind(
    "weight_space",
    WeightSpaceStudy,
    VERSIONS,
    compute,
    cube,
    analysis,
    figures,
    order=4,
    topic="Networks that read networks",
    arxiv="2410.04213",
)
