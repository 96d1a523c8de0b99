"""`python -m knode convert`: writes the branches of a TTree or an RNTuple as HDF5 datasets.

The file is read twice, in pieces. The first pass applies the cuts and keeps one bit for each entry.
The second copies one branch after another into datasets that have their final size from the start.
"""

from ._command import is_for_root, main

__all__ = ["is_for_root", "main"]
