"""Invariant targets that invariant networks fail to learn (arXiv 2401.01869)."""
