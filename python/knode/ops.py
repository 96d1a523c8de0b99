"""Every op of the registry as a function, with the names that a job uses for its settings.

The first few arguments, in the order in which `knode ops` lists them, need no keyword. The settings
`in` and `from` are written `in_` and `from_`. An op with one result returns an Array, a statistic
returns a Cost, and an op with several results returns Ports.
"""

from . import _written_ops
from ._registry import OPS as _OPS

globals().update({name: op.function() for name, op in _OPS.items()})
globals().update({name: getattr(_written_ops, name) for name in _written_ops.__all__})
__all__ = list(_OPS)
