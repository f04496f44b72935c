"""Errors whose message is meant for the user, and needs no traceback."""


class SymlabError(Exception):
    """Something that the user can put right. The message says what and how."""


class SettingsError(SymlabError, ValueError):
    """A setting that is refused before any work starts."""


class MissingDataError(SymlabError):
    """A study needs data that is not on this machine."""
