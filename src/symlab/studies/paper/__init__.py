"""The claims of arXiv 2610.08420, each held against the runs."""
