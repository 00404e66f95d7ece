"""The `lithoscope` command."""

import glob
import signal
import sys

from . import _native


def main() -> None:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = sys.argv[1:]
    if sys.platform == "win32":
        words = [name for word in words for name in sorted(glob.glob(word)) or [word]]
    sys.exit(_native.command(["lithoscope", *words]))


if __name__ == "__main__":
    main()
