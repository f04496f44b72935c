"""The studies that a results folder remembers."""

from ..errors import SettingsError
from ..kinds import Study, parse_study
from ..store.files import DamagedFileError
from ..store.ownership import cube_attributes
from ..store.results import Results
from ..store.runs import RunStore
from ..store.stamps import Stamp


def stored_study(results: Results, name: str) -> Study:
    """The study as it was last run here."""
    try:
        return parse_study(results.definition(name))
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
