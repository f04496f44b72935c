"""The kind `sparse_vector`."""

from typing import TYPE_CHECKING

from ...kinds.kind import Kind
from ...lazy import lazily
from .runs import VERSIONS
from .settings import SparseVectorStudy

if TYPE_CHECKING:
    from . import analysis, compute, cube, figures
else:
    analysis, compute, cube, figures = lazily(__package__, "analysis", "compute", "cube", "figures")

KIND = Kind(
    "sparse_vector",
    SparseVectorStudy,
    VERSIONS,
    compute,
    cube,
    analysis,
    figures,
    order=3,
    topic="Equivariant estimators of a sparse vector",
    arxiv="2406.01552",
)
