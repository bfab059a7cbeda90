"""The exact high-dimensional error of regularized M-estimators: equations, digits and LaTeX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.api.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that `spo --help` need not wait for SymPy."""
    if not name.startswith("__") or name == "__all__":
        public = import_module("derive.api.public")
        if name == "__all__" or name in public.__all__:
            globals()[name] = getattr(public, name)
            return globals()[name]
    raise AttributeError(f"module 'derive' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__getattr__("__all__"))
