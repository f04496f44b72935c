"""Compiled inner loops. They take bare arrays and know nothing of labels or files."""
