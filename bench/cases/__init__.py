"""The cases. Each module here covers one area, and lists its own in CASES."""

import importlib
import pkgutil

from bench.case import Case
from bench.scale import ScaleCase
from bench.viewer import ViewerCase


def all_cases() -> list[Case | ScaleCase | ViewerCase]:
    modules = [
        importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)
    ]
    return [case for module in modules for case in module.CASES]
