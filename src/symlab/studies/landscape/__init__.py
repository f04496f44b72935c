"""Spurious minima of an equivariant network, and escape by relaxing its constraint (arXiv 2506.02269)."""
