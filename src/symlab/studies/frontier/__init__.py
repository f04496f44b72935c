"""Larger sizes, and the questions that the paper leaves open."""
