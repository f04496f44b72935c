"""What is checked, and said, before a sweep does any work."""

import logging
import os

from ..errors import SettingsError
from ..kinds import Study
from ..store.ownership import refuse_foreign, warn_of_edited
from ..store.results import Results

log = logging.getLogger("symlab")


def check(results: Results, studies: dict[str, Study], *, local: bool, dry_run: bool = False) -> None:
    """`local` says whether this machine is to train. It always fits and draws."""
    for name, study in studies.items():
        if stored := [frozen.name for frozen in study.code() if not frozen.is_trusted]:
            raise SettingsError(f'{name} names `{stored[0]}` by its digest. Name its file, as "mine.py:{stored[0]}".')
        study.check_data()
        study.check_plot()
        if study.definition() != results.definition(name):  # A rerun is spared the import of the analyses.
            from . import analyses

            analyses.check(name, study)
        try:
            if local:
                study.check_machine()
        except SettingsError as error:
            if not dry_run:
                raise
            log.warning("%s cannot run on this machine: %s", name, error)
    refuse_foreign(results, list(studies))
    warn_of_edited(results, list(studies))
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    for name, study in studies.items():
        for warning in study.warnings():
            log.warning("%s: %s", name, warning)
        if (needed := study.analysis_megabytes() / 1e3) > gigabytes:
            remedy = "Lower fit.resamples or plot.dpi, or split the study."
            log.warning("%s: its fits or figures may need %.0f GB, of %.0f here. %s", name, needed, gigabytes, remedy)
