"""The studies that a results folder remembers."""

from typing import Any

from ..errors import SettingsError, UntrustedCodeError
from ..freezing import never_running_code
from ..kinds import Study, parse_study
from ..store.files import DamagedFileError, write_bytes
from ..store.ownership import cube_attributes
from ..store.results import Results
from ..store.runs import RunStore
from ..store.stamps import Stamp


def save_study(results: Results, name: str, study: Study) -> None:
    """Store a study's code and then its definition, which is all that its jobs read of the user's."""
    for frozen in study.code():
        path, content = results.code(frozen.digest), frozen.zipped()
        if not path.is_file() or path.read_bytes() != content:  # New comments keep the digest, and move the lines.
            write_bytes(path, content)
    results.save_definition(name, study.definition())


def parse_stored(settings: Any) -> Study:
    """The study with some stored settings. They may be anyone's, so no code that they name is run."""
    try:
        with never_running_code():
            return parse_study(settings)
    except UntrustedCodeError as error:
        raise SettingsError(str(error)) from None


def stored_study(results: Results, name: str) -> Study:
    """The study as it was last run here."""
    try:
        return parse_stored(results.definition(name))
    except SettingsError:
        raise DamagedFileError(
            f"{results.definition_path(name)} is damaged. `symlab run {name}` writes it again, and "
            f"`symlab gc --forget {name}` gives the study up."
        ) from None


def settled(results: Results, name: str, study: Study, store: RunStore) -> Study:
    """The study with the runs of all its rounds so far."""
    if not study.goes_in_rounds:
        return study
    return study.settled(store, cube_attributes(Stamp(results, name, "fit").cube_folder))
