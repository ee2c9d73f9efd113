"""One page about how a team's calls run. Calling this package writes it, as `page.write_report` does."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from turntrack.core.errors import require_extra


class _CallablePackage(ModuleType):
    """`turntrack_training.report` is a function of the Python API, and a package path that must go on importing."""

    def __call__(self, *arguments: Any, **options: Any) -> None:
        require_extra("train", "torch", __name__)
        import_module(f"{__name__}.page").write_report(*arguments, **options)


sys.modules[__name__].__class__ = _CallablePackage
