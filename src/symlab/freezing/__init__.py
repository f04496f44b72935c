"""A user's function and all that it uses, as text with a digest. A job runs that text, and nothing else of theirs."""

from .blame import blamed_on_user
from .frozen import Frozen, freeze, trust
from .trees import function_digest, tree_digest

__all__ = ["Frozen", "blamed_on_user", "freeze", "function_digest", "tree_digest", "trust"]
