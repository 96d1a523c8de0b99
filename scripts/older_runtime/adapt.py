"""Rewrites a shared library so that it loads without some symbol versions of the system's runtimes.

The symbols of those versions then come from the library SUPPLEMENT, which must lie beside it.

usage: adapt.py LIBRARY SUPPLEMENT VERSION...
"""

import sys
from pathlib import Path

import lief


def adapt(path: Path, supplement: Path, too_new: set[str]) -> None:
    library, supplier = lief.ELF.parse(path), lief.ELF.parse(supplement)
    if library is None or supplier is None:
        sys.exit(f"{path} or {supplement} is not a shared library")
    supplied = {symbol.name for symbol in supplier.exported_symbols}
    missing = []
    for symbol in library.imported_symbols:
        version = symbol.symbol_version
        needed = version.symbol_version_auxiliary if version else None
        if version and needed and str(needed.name) in too_new:
            version.as_global()
            if symbol.name not in supplied:
                missing.append(str(symbol.name))
    if missing:
        sys.exit(" ".join(missing))
    for requirement in library.symbols_version_requirement:
        for name in too_new:
            requirement.remove_aux_requirement(name)
    library.add_library(supplement.name)
    library.add(lief.ELF.DynamicEntryRunPath("$ORIGIN"))
    library.write(str(path))


if __name__ == "__main__":
    adapt(Path(sys.argv[1]), Path(sys.argv[2]), set(sys.argv[3:]))
