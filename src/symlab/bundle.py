"""Finds the rules, the default config and the published results: in an installed package, or else in its checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]

SNAKEFILE = _ROOT / "Snakefile"
CONFIG = _ROOT / "config.yaml"
PROFILES = _ROOT / "workflow" / "profiles"
RESULTS = _ROOT / "results"
STARTER = _ROOT / "workflow" / "starter"
