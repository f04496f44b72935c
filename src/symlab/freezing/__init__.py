"""A user's function and all that it uses, as text with a digest. A job runs that text, and nothing else of theirs.

A file's unused functions are dropped, but a class is always kept. So is a function with a decorator that is not
symlab's, since the decorator may register it somewhere. Code that uses `globals`, `eval` or `exec` keeps its whole
file. Imports are followed even inside a function.

A notebook's function needs its source, and may not assign to a `global` or `nonlocal` variable. Paths from `__file__`,
and modules of the user's that are loaded with `importlib`, fail in a job.

An archive in `results/code/` has the modules under `modules/`, the functions of a notebook or a script under
`definitions/`, arrays under `arrays/`, and the other values and the packages' versions in `contents.json`. So that a
study opens without the user's code, its settings also hold `own_signature` for a function, or `own_layout` for a class.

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
