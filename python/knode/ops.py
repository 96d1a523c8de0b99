"""Every op of the registry as a function, with the names that a job uses for its settings.

The arguments come in the order in which `knode ops` lists them, and `in` and `from` are written
`in_` and `from_`. An op with one result returns an Array, a statistic returns a Cost, and an op
with several results returns Ports.
"""

from ._registry import OPS as _OPS
from ._written_ops import formula, generate, unbinned_nll

globals().update({name: op.function() for name, op in _OPS.items()})
globals().update(formula=formula, generate=generate, unbinned_nll=unbinned_nll)
__all__ = list(_OPS)
