"""The studies that a results folder remembers."""

from collections.abc import Iterable

from ..errors import SettingsError
from ..kinds import Study, parse_study
from ..store.files import DamagedFileError
from ..store.results import Results
from ..store.runs import RunStore


def stored_study(results: Results, name: str) -> Study:
    """The study as it was last run here."""
    try:
        return parse_study(results.definition(name))
    except SettingsError:
        raise DamagedFileError(
            f"{results.definition_path(name)} is damaged. `symlab run {name}` writes it again, and "
            f"`symlab gc --forget {name}` gives the study up."
        ) from None


def hashes_used(studies: Iterable[Study], results: Results | None = None) -> set[str]:
    """A study that goes in rounds needs the `results` in which they ran."""
    settled = (study.settled(RunStore(results.root)) if results else study for study in studies)
    return {each.hash for study in settled for run in study.runs() for each in (run, run.model, *run.needs) if each}
