"""Pictures of fits, scans, intervals, toys, hypothesis tests and workspaces, on matplotlib axes.

Each function takes a result, or the path of an output file. It draws on the axes that it is
given, or else on a new figure of pyplot, in the style that is active, and returns the axes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "binned",
    "correlations",
    "distributions",
    "exclusion",
    "fit",
    "interval",
    "limit",
    "projection",
    "projection_map",
    "ranking",
    "scan",
    "toys",
    "yields",
]

if TYPE_CHECKING:
    from ._correlations import correlations
    from ._exclusion import exclusion
    from ._fits import binned, fit, projection
    from ._grids import interval, scan
    from ._limits import distributions, limit
    from ._maps import projection_map
    from ._ranking import ranking
    from ._toys import toys
    from ._yields import yields
else:
    _MODULES = {
        "binned": "._fits",
        "correlations": "._correlations",
        "distributions": "._limits",
        "exclusion": "._exclusion",
        "fit": "._fits",
        "interval": "._grids",
        "limit": "._limits",
        "projection": "._fits",
        "projection_map": "._maps",
        "ranking": "._ranking",
        "scan": "._grids",
        "toys": "._toys",
        "yields": "._yields",
    }

    def __getattr__(name: str) -> object:
        """Imports matplotlib at the first use, so that the command can report if it is missing."""
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
