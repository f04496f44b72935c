"""The kind `experiment`: a study whose runs a user's function or class computes."""

import logging
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from ..config.sections import key_of, setting
from ..config.values import text
from ..errors import SettingsError, UserCodeError
from ..freezing import Frozen, blamed_on_user, freeze
from ..kinds import Computation
from ..kinds.stacking import OutcomeOf
from ..store.runs import Run
from ..store.shards import Record
from .functions import Signature, start_function
from .grid import Experiment, cube_of
from .layouts import Layout
from .outputs import Checked
from .runs import escaped, with_inputs
from .study import ExperimentStudy

if TYPE_CHECKING:
    from ..store.cubes import Cube

log = logging.getLogger("symlab")


def _as_laid_out(run: Run) -> Run:
    """A run as its class made it, so that it can pass the settings or the options on by keyword."""
    settings, options = ({key: own[key] for key in own if key != "code"} for own in (run.settings, run.options))
    return replace(run, settings=settings, options=options)


def _is_study(code: Any) -> bool:
    return isinstance(code, type) and issubclass(code, ExperimentStudy)


class UserStudy(ExperimentStudy):
    """Its definition holds all that planning and opening need, so that only jobs run the user's code."""

    topic = "Your own experiments"

    experiment: Frozen = setting(..., freeze, 'A function or a class of your own, as "mine.py:name".')
    own_settings: dict[str, Any] = setting({}, dict, "The values of its keys. A definition has them at its top.")
    own_signature: Signature | None = setting(None, lambda value: value, "What symlab read of a function.")
    own_layout: str | None = setting(None, text, "What symlab read of a class.")

    @classmethod
    def _read(cls, code: Frozen, data: dict[str, Any], where: str) -> dict[str, Any]:
        """The study's keys, with what must be copied from its code."""
        if not _is_study(own := code.load()):
            return data | {"experiment": code, "own_signature": Signature.of(own, cls.known_keys())}
        if taken := sorted(set(own.model_fields) & set(cls.model_fields) - set(ExperimentStudy.model_fields)):
            raise ValueError(f"its key `{taken[0]}` is one of symlab's own. Rename it.")
        for method in ("lay_out", "start"):
            if getattr(own, method) is getattr(ExperimentStudy, method):
                raise ValueError(f"it must define `{method}`.")
        study = own.parse({key: value for key, value in data.items() if key != "experiment"}, where)
        code = replace(code, version=vars(own).get("version"))  # A parent's version says nothing of this code.
        return study.definition() | {"experiment": code, "own_layout": Layout.packed(study)}

    @classmethod
    def parse(cls, data: Any, where: str = "") -> Self:
        """Keys that are not symlab's go to the user's code. An argument's name may have capitals."""
        keys, place = cls.known_keys(), f"{where}.experiment".lstrip(".")
        data = {key_of(key) if key_of(key) in keys else key: value for key, value in data.items()}
        data["kind"] = "experiment"
        try:
            code = freeze(data.get("experiment"))
        except SettingsError as error:
            raise SettingsError(f"{place}: {error}") from None
        try:
            if "own_signature" not in data and "own_layout" not in data:
                with blamed_on_user():
                    data = cls._read(code, data, where)
            signature = Signature.model_validate(data["own_signature"]) if "own_layout" not in data else None
        except SettingsError:
            raise
        except (ValueError, UserCodeError) as error:
            raise SettingsError(f"{place} = {code.name}: {error}") from None
        own = {key: data.pop(key) for key in list(data) if key not in keys}
        if signature:
            own = signature.parse(own, ExperimentStudy.known_keys(), where)
        return super().parse(data | {"own_settings": own}, where)

    def definition(self, *without: str) -> dict[str, Any]:
        return super().definition("own_settings", *without) | self.own_settings

    @cached_property
    def _layout(self) -> Layout:
        if self.own_signature is None:
            return Layout.unpacked(self.own_layout or "")
        experiment = self.own_signature.experiment(self.experiment.name, self.own_settings, self.run_options)
        return Layout({"": experiment}, {}, {}, exact=False, shapes_results=False)

    def results_to_plot(self) -> None:
        return None

    def lay_out(self) -> dict[str, Experiment]:
        return self._layout.experiments

    @cached_property
    def _code(self) -> dict[str, Any]:
        return asdict(self.experiment)

    def _owned(self, run: Run) -> Run:
        code, label = self.experiment, run.label
        if self.own_layout:  # Each class has a folder of its own, as each function does.
            label = label.replace("/", f"/{escaped(code.name)}/", 1)
        settings, options = run.settings | {"code": code.identity}, run.options | {"code": self._code}
        return super()._owned(replace(run, settings=settings, options=options, label=label))

    @staticmethod
    def _timed_with(run: Run) -> list[str]:
        """The forecast is the user's guess, so its error says nothing of other code, or of a new guess."""
        return [f"{run.label.rpartition('/')[0]} at {run.cost.seconds}"]

    @staticmethod
    def start(run: Run, inputs: list[Record], saved: Record | None, /) -> Computation:
        code = freeze(run.options["code"])
        if not _is_study(own := code.load()):
            return start_function(code, run, saved)
        return Checked(own.start(with_inputs(_as_laid_out)(run), inputs, saved), run, code.name, ())

    def assemble(self, outcome_of: OutcomeOf) -> "Cube":
        layout, own = self._layout, ExperimentStudy
        if layout.shapes_results and self.experiment.is_trusted:
            own = self.experiment.load()
        elif layout.shapes_results:
            message = "Opening results runs none of `%s`, so its runs appear as they are stored, until `symlab run`."
            log.warning(message, self.experiment.name)

        def results(run: Run, record: Record) -> dict:
            return own.results(_as_laid_out(run), record)

        cube = cube_of(self.groups, outcome_of, results, layout.labels, layout.headlines, exact=layout.exact)
        cube = own.completed(cube)
        if self.own_signature:
            cube[""] = cube[""].assign_coords(self.own_signature.single_labels(self.own_settings))
        return cube
