"""A user's function and all that it uses, as text with a digest. A job runs that text, and nothing else of theirs."""

from .archive import read_archive
from .blame import blamed_on_user, users_line
from .frozen import Frozen, code_in
from .jobs import run_stored_code
from .parser import digest_of, freeze
from .trees import function_digest, tree_digest
from .trust import never_running_code

__all__ = [
    "Frozen",
    "blamed_on_user",
    "code_in",
    "digest_of",
    "freeze",
    "function_digest",
    "never_running_code",
    "read_archive",
    "run_stored_code",
    "tree_digest",
    "users_line",
]
