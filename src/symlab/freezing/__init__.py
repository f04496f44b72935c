"""A user's function and all that it uses, as text with a digest. A job runs that text, and nothing else of theirs.

A file's unused functions are dropped, but a class is always kept. So is a function with a decorator that is not
symlab's, since the decorator may register it somewhere. Code that uses `globals`, `eval` or `exec` keeps its whole
file. Imports are followed even inside a function.

A job checks the digest and the packages' versions before it runs the code. `symlab gc` lists a stored archive once no
study names it, and no run that stays was computed by it.
"""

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
