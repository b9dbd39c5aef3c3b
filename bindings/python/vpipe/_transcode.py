from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from . import _native
from ._engines import choose_engine
from ._errors import Error
from ._jobs import Jobs, TranscodeOptions
from ._log import forward_log, logger
from ._options import Path
from ._results import Summary

if TYPE_CHECKING:
    from typing_extensions import Unpack

# An input that has sent nothing yet cannot be interrupted. Its thread tidies up when it does, or at exit.
_SECONDS_TO_STOP = 2


def transcode(
    input: Path | Iterable[Path] | None, output: Path, **options: Unpack[TranscodeOptions]
) -> Summary:
    """Does what `vpipe INPUT -o OUTPUT` does, with the program's options as keywords: see `TranscodeOptions`.

    If `output` has {name} or {path}, `input` may be a folder, a glob or a list of videos. One that fails does
    not stop the others, and is raised at the end. Otherwise a folder or a glob is one video of stills in
    natural order, and a list is one in the list's order. Ctrl-C leaves no unfinished file.
    """
    try:
        jobs = Jobs(input, output, options)
        choose_engine(jobs.options.engine)
        run = _Run(jobs)
        run.wait()
        jobs.end()
    except Error as error:
        _reword(error)
        raise
    finally:
        forward_log()
    if run.first_error is not None and len(jobs.all) == 1:
        raise run.first_error
    if run.first_error is not None:
        raise Error(f"{run.failed} of {len(jobs.pending)} files failed; the first: {run.first_error}")
    skipped = len(jobs.all) - len(jobs.pending)
    return Summary(**run.transcoder.summary(), files=len(jobs.pending), files_skipped=skipped)


def _reword(error: Exception) -> None:
    """The library's names for these options end with their unit."""
    if isinstance(error, Error):
        error.args = (re.sub(r"`(start|duration|segment)_s`", r"`\1`", str(error)),)


class _Run:
    """The jobs run on other threads, so that the caller's hears Ctrl-C."""

    def __init__(self, jobs: Jobs) -> None:
        self.transcoder = _native.Transcoder(jobs.options)
        self.first_error: Exception | None = None
        self.failed = 0
        self._jobs = jobs.all
        self._left = jobs.pending[::-1]
        self._changed = threading.Condition()
        self._working = 0
        self._threads = min(len(self._left), 1)
        if len(self._left) > 1:
            self._threads = min(jobs.at_once or self.transcoder.usual_jobs(), len(self._left))
            self.transcoder.set_jobs(self._threads)

    def wait(self) -> None:
        try:
            for _ in range(self._threads):
                threading.Thread(target=self._work, name="vpipe transcode", daemon=True).start()
            while not self._ends_within(0.1):
                forward_log()
        finally:
            self._left.clear()
            self.transcoder.cancel()
            self._ends_within(_SECONDS_TO_STOP)

    def _ends_within(self, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._left and not self._working, seconds)

    def _work(self) -> None:
        while True:
            with self._changed:
                try:
                    number = self._left.pop()
                except IndexError:
                    return
                self._working += 1
            error = self._attempt(number)
            with self._changed:
                self._working -= 1
                self.failed += error is not None
                self.first_error = self.first_error or error
                self._changed.notify_all()

    def _attempt(self, number: int) -> Exception | None:
        try:
            self.transcoder.run(self._jobs.job(number))
        except Exception as error:  # noqa: BLE001 - the caller raises it
            _reword(error)
            if len(self._jobs) > 1:
                logger.error("vpipe: %s failed: %s", os.fsdecode(self._jobs.shown(number)), error)
            return error
        return None
