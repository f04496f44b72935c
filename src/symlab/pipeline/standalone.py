"""Does the driver's part when Snakemake is started directly."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import SymlabError
from ..store.results import Results
from .sweep import freeze


class Session:
    def __init__(self, config_files: Sequence[Path], options: dict[str, Any]) -> None:
        # Imported here, since cluster jobs parse the rules too, and never need a plan.
        from ..config.project import Project
        from . import preflight
        from .driver import available_cores
        from .plan import make_plan

        try:
            # Read afresh: Snakemake's own reading merges files, and lets duplicate keys pass.
            project = Project.load(Path(config_files[-1]) if config_files else None)
            self.studies = project.select([name for name in str(options.get("study", "")).split(",") if name])
            self.results = Results(Path(str(options.get("results", "results"))))
            preflight.check(self.results, self.studies, local=True)
            self.lock = self.results.lock()
            self.sweep = freeze(self.results, make_plan(self.results, self.studies), project.jobs, available_cores())
        except SymlabError as error:
            print(error, file=sys.stderr, flush=True)
            os._exit(1)  # Snakemake would wrap any exception in a traceback.

    def start(self) -> None:
        for name, study in self.studies.items():
            self.results.save_definition(name, study.definition())

    def finish(self) -> None:
        from .console import print_findings
        from .plan import make_plan

        plan = make_plan(self.results, self.studies)
        whole = all(Path(receipt).exists() for receipt in self.sweep.receipts_up_to("report"))
        shutil.rmtree(self.sweep.folder, ignore_errors=True)
        if whole and not print_findings(self.results, plan):
            sys.exit(1)
