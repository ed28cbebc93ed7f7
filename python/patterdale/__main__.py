"""The `patterdale` command."""

import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["patterdale", *sys.argv[1:]], sys.executable, _native.__file__)


if __name__ == "__main__":
    sys.exit(main())
