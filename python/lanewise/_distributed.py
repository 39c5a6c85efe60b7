"""Registers the sharding rules once DTensor is imported, which is too slow to do up front."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

_DTENSOR = "torch.distributed.tensor"
_RULES = "lanewise._sharding"


class _LoadsRulesAfterwards(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        import_module(_RULES)


class _Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target) if name == _DTENSOR else None
        if spec is not None and spec.origin is not None:
            spec.loader = _LoadsRulesAfterwards(name, spec.origin)
        return spec


def register_with_dtensor() -> None:
    if _DTENSOR in sys.modules:
        import_module(_RULES)
    else:
        sys.meta_path.insert(0, _Finder)
