"""Equivariant tensor functions, and the recovery of a sparse vector from a subspace (arXiv 2406.01552)."""
