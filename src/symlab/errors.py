"""Errors whose message is meant for the user, and needs no traceback."""


class SymlabError(Exception):
    """Something that the user can put right. The message says what and how."""


class SettingsError(SymlabError, ValueError):
    """A setting that is refused before any work starts."""


class MissingDataError(SymlabError):
    """A study needs data that is not on this machine."""


class UserCodeError(SymlabError):
    """An exception in a user's code. The message has the user's own file, line and source text."""


class UntrustedCodeError(SymlabError):
    """Stored code was about to run, and nobody had asked for that."""
