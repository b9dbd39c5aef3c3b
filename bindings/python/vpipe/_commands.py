"""The commands that pip installs. Each hands its process over to a program inside the package."""

import os
import signal
import sys
from pathlib import Path


def _become(name: str) -> None:
    path = Path(__file__).with_name("bin") / name
    if not path.exists():
        sys.exit(f"{name}: this package was built without it; install libffmpeg-nvenc-dev, and build again")
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(path, [str(path), *sys.argv[1:]])


def vpipe() -> None:
    _become("vpipe")


def vpipe_run() -> None:
    _become("vpipe-run")
