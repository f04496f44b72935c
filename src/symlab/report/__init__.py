"""Findings as a web page, CSV and LaTeX."""
