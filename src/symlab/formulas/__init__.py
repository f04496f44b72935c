"""The small language in which any key can be written. A user's text is parsed, and is never evaluated as Python."""

from .formula import Formula
from .functions import CONSTANTS, FUNCTIONS
from .tokens import FormulaError

__all__ = ["CONSTANTS", "FUNCTIONS", "Formula", "FormulaError"]
