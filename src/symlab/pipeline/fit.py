"""The fit stage: adds the analysis to a collected cube, and puts the whole in place in one step."""

from dataclasses import asdict

from ..kinds import Study
from ..store.cubes import Cube, aligned, open_cube, write_linked
from ..store.results import Results
from ..store.stamps import Stamp
from .analyses import analyse
from .keys import code_key, fit_key, vouched


def analysed(study: Study, cube: Cube) -> Cube:
    findings = analyse(study, cube)
    root = (cube | findings.groups)[""].assign_attrs(
        settings=study.definition("plot"),
        tables=[table.stored() for table in findings.tables],
        plots=[plot.stored() for plot in findings.plots],
        claims=[asdict(claim) for claim in findings.claims],
        sentences=[findings.answer, *findings.sentences] if findings.answer else findings.sentences,
        answer=findings.answer,
        analysis_code=vouched(code_key()),
    )
    return aligned(cube | findings.groups | {"": root})


def run(results: Results, name: str, study: Study) -> None:
    key = fit_key(study, Stamp(results, name, "collect").key)
    files = write_linked(results, name, analysed(study, open_cube(results.collected(name))))
    Stamp(results, name, "fit").write(vouched(key), files, version=results.cube(name).resolve().name)
