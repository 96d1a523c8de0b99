"""`python -m knode convert` converts ROOT files. All other commands go to the program `knode`."""

import sys

from . import _programs


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["convert"]:
        from . import _convert

        if _convert.is_for_root(arguments[1:]):
            return _convert.main(arguments[1:])
    _programs.run("knode", arguments)


if __name__ == "__main__":
    sys.exit(main())
