"""Estimates over seeds, and the findings that are made of them."""
