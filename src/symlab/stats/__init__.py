"""Estimators. A censored run is +inf and always counts; NaN means no result, and spoils what it enters."""
