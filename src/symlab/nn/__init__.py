"""PyTorch layers with symmetries, for any project. Nothing here imports the store, the studies or the pipeline."""
