"""PyTorch layers with symmetries, for any project. Nothing here imports the store, the studies or the pipeline."""

VERSION = 1
"""Part of the digest of a user's code that imports these layers. Raise it whenever their numbers change."""
