"""Import paths that keep working for programs that use them, though what they name lives elsewhere."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

MODULES = {
    "config.project": "project",
    "engines.ambient_compiled": "engines.compiled",
    "kernels.ambient": "_moved.ambient_kernel",
    "kinds.hardness.students": "nn.invariant_students",
    "kinds.hardness.targets": "nn.invariant_targets",
    "kinds.landscape.model": "nn.equivariant_relu",
    "kinds.sparse_vector.estimators": "nn.sparse_vector",
    "kinds.sparse_vector.tensors": "nn.tensors",
    "model.networks": "nn.students",
    "nn.cyclic": "nn.students",
    "pipeline.bundle": "bundle",
    "pipeline.text": "report.text",
    **{
        f"kinds.weight_space.{name}": f"nn.weight_space.{name}"
        for name in ("baselines", "linear", "magep", "monomial", "networks", "space")
    },
    **{f"pipeline.{name}": f"upkeep.{name}" for name in ("housekeeping", "publication", "verification")},
}
_STAND_IN = "_moved.stand_ins"
NAMES = {
    "engines.compiled": {"CompiledAmbientSGD": _STAND_IN},
    "engines.settings": {"ENGINE_VERSIONS": "engines.catalogue"},
    "kinds": dict.fromkeys(("load", "module_name"), _STAND_IN),
    "kinds.experiments": {"version_check": _STAND_IN},
    "kinds.findings": {"with_interval": _STAND_IN},
    "kinds.recovery.analysis": {"analyse": "kinds.recovery.analyses"},
    "kinds.recovery.analysis.claims": {"independent_sgd": _STAND_IN},
    "kinds.recovery.analysis.scaling": {"is_figure_1": _STAND_IN},
    "kinds.recovery.figures": {"draw": "kinds.recovery.analyses"},
    "kinds.recovery.resolution": dict.fromkeys(("MAX_AMBIENT_VALUES", "MIN_LEAPS"), "engines.catalogue"),
    "kinds.recovery.settings": dict.fromkeys(("MAX_CELLS", "Combination"), "kinds.recovery.design")
    | {"VERSIONS": _STAND_IN, "is_current": _STAND_IN},
    **{f"kinds.{kind}.settings": {"is_current": _STAND_IN} for kind in ("landscape", "sparse_vector", "weight_space")},
    "kinds.hardness.settings": {"VERSIONS": "kinds.hardness.runs", "is_current": _STAND_IN},
    "kinds.training": {"mlp": "nn.layers"},
    "pipeline.collect": {"collected_path": _STAND_IN},
    "pipeline.driver": {"available_cores": "pipeline.executors", "profile_location": "cluster.options"},
    "pipeline.keys": dict.fromkeys(("outcome_key", "report_stamp", "describes", "changed_versions"), _STAND_IN)
    | {"report_key": "pipeline.currency"},
    "pipeline.plan": {"StudyPlan": _STAND_IN},
    "pipeline.report": dict.fromkeys(("as_csv", "as_latex", "sorted_claims"), "report.page"),
    "upkeep.housekeeping": dict.fromkeys(("Merged", "merge"), "upkeep.merging"),
}
ATTRIBUTES: dict[str, dict[str, tuple[str, ...]]] = {
    "engines.settings": {"RunSettings": ("seconds_per_sample", "predicted_seconds", "predicted_megabytes")},
    "store.runs": {"RunStore": ("paths",)},
}


def _module(name: str) -> Any:
    return importlib.import_module(f"symlab.{name}")


class _Attribute:
    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type) -> Any:
        return self if instance is None else getattr(_module(_STAND_IN), self.name)(instance)


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = _module(MODULES[module.__name__.removeprefix("symlab.")])


class _WithNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        place = module.__name__.removeprefix("symlab.")

        def moved(name: str) -> Any:
            if name not in (homes := NAMES.get(place, {})):
                raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")
            return getattr(_module(homes[name]), name)

        vars(module)["__getattr__"] = moved
        super().exec_module(module)
        for owner, names in ATTRIBUTES.get(place, {}).items():
            for name in names:
                setattr(getattr(module, owner), name, _Attribute(name))


class _Finder(MetaPathFinder):
    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, name = fullname.partition(".")
        if package != "symlab":
            return None
        if name in MODULES:
            return ModuleSpec(fullname, _Alias())
        if name in NAMES | ATTRIBUTES and (spec := PathFinder.find_spec(fullname, path)) and spec.origin:
            spec.loader = _WithNames(fullname, spec.origin)
            return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Finder())
