"""The report stage: every current study in a results folder."""

from ..report.page import Chapter, render
from ..store.files import DamagedFileError, write_bytes
from ..store.ownership import cube_attributes
from ..store.results import Results
from ..store.stamps import Stamp
from .currency import Standing, report_key
from .definitions import stored_study
from .keys import vouched


def _chapter(results: Results, name: str) -> Chapter | None:
    try:
        standing = Standing(results, name, stored_study(results, name))
    except DamagedFileError:
        return None
    captions = standing.stamps["plot"].content.captions.items()
    figures = {figure: (caption, results.figures(name) / f"{figure}.png") for figure, caption in captions}
    return Chapter(cube_attributes(standing.cube), figures) if standing.is_reportable else None


def run(results: Results) -> None:
    key, found = report_key(results), {name: _chapter(results, name) for name in results.studies()}
    page = render(list(filter(None, found.values())), [name for name, chapter in found.items() if not chapter])
    write_bytes(results.report, page.encode())
    Stamp.of_report(results).write(vouched(key), [results.report])
