"""The fit stage: adds the analysis to a collected cube, and puts the whole in place in one step."""

from dataclasses import asdict

from ..kinds import Study, load
from ..store.cubes import Cube, open_cube, write_linked
from ..store.results import Results
from ..store.stamps import Stamp
from . import keys
from .collect import collected_path


def analysed(study: Study, cube: Cube) -> Cube:
    findings = load(study.kind, "analysis").analyse(study, cube)
    root = cube[""].assign_attrs(
        settings=study.definition("plot"),
        tables=[asdict(table) for table in findings.tables if table.rows],
        claims=[asdict(claim) for claim in findings.claims],
        sentences=findings.sentences,
        analysis_code=keys.stage_code(study.kind, "fit"),
    )
    return cube | findings.groups | {"": root}


def run(results: Results, name: str, study: Study) -> None:
    key = keys.fit_key(study, Stamp(results, name, "collect").key)
    cube = analysed(study, open_cube(collected_path(results, name)))
    Stamp(results, name, "fit").write(key, write_linked(results, name, cube))
