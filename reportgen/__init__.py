"""Audit a regression for multicollinearity and report which claims the fit supports."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reportgen.errors import ReportgenError
from reportgen.version import __version__

if TYPE_CHECKING:
    from reportgen.api import Audit, audit, diff, load, register, verify

__all__ = ["Audit", "ReportgenError", "__version__", "audit", "diff", "load", "register", "verify"]


def __getattr__(name: str) -> Any:
    # The interface is imported on first use, so that `reportgen --help` loads no numeric library.
    if name in __all__:
        return getattr(import_module("reportgen.api"), name)
    raise AttributeError(f"module 'reportgen' has no attribute {name!r}")


def __dir__() -> list[str]:
    # For help() and tab completion, which would miss the names that are not yet imported.
    return sorted({*globals(), *__all__})
