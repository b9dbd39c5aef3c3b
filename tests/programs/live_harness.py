"""What the tests of live work share. All servers are on loopback, and nothing waits for a fixed time."""

import contextlib
import itertools
import re
import signal
import socket
import threading
from pathlib import Path

from harness import HANG_SECONDS, ProgramTest

PATIENT = "--timeout 600"  # Whatever ends sooner than the test does has not timed out.
HTTP_OK = b"HTTP/1.0 200 OK\r\n\r\n"


def free_port(even=False):
    """For TCP and UDP. RTP takes an even one, and the next."""
    while True:
        with socket.socket() as tcp, contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            tcp.bind(("127.0.0.1", 0))
            port = tcp.getsockname()[1] & (~1 if even else ~0)
            for number in range(port, port + 1 + even):
                stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("127.0.0.1", number))
            return port


class Run:
    """A vpipe that goes on until it is stopped, with its log and its metrics in files."""

    numbers = itertools.count()

    def __init__(self, test, *arguments, **options):
        self.test = test
        self.log_file, self.metrics_file = (
            Path(f"run{next(self.numbers)}.{kind}") for kind in ("log", "prom")
        )
        with self.log_file.open("wb") as log:
            self.process = test.start(
                *test.command(), *arguments, "--metrics", self.metrics_file, stderr=log, **options
            )

    def log(self):
        return self.log_file.read_text()

    def metrics(self, name):
        """A value for each stream, or output."""
        text = self.metrics_file.read_text() if self.metrics_file.exists() else ""
        return [float(value) for value in re.findall(rf"^vpipe_{name}{{.*}} (\S+)$", text, re.MULTILINE)]

    def metric(self, name, index=0):
        values = self.metrics(name)
        return values[index] if values else 0

    def wait_until(self, condition):
        try:
            self.test.wait_until(lambda: condition() or self.test.assertIsNone(self.process.poll()))
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{self.log()}") from None

    def await_log(self, pattern, times=1):
        self.wait_until(lambda: len(re.findall(pattern, self.log())) >= times)

    def await_frames(self, count=10, stream=0):
        goal = self.metric("frames_out_total", stream) + count
        self.wait_until(lambda: self.metric("frames_out_total", stream) >= goal)

    def end(self, status=0):
        self.test.assertEqual(self.process.wait(HANG_SECONDS), status, self.log())

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        self.end()


class LiveTest(ProgramTest):
    def serve(self, handle, port=0):
        """Calls `handle(connection, number)` for one connection after another. Returns the port."""
        listener = socket.create_server(("127.0.0.1", port))

        def accept():
            for number in itertools.count():
                try:
                    connection, _ = listener.accept()
                except OSError:
                    return
                with connection, contextlib.suppress(OSError):
                    handle(connection, number)

        threading.Thread(target=accept, daemon=True).start()
        self.addCleanup(listener.close)
        self.addCleanup(listener.shutdown, socket.SHUT_RDWR)
        return listener.getsockname()[1]

    def serve_silence(self):
        def swallow(connection, _):
            while connection.recv(4096):
                pass

        return self.serve(swallow)

    def long_clip(self, name="long.y4m", rate=25):
        """Ten minutes of a few tiny pictures, which cost next to nothing."""
        pictures = [b"FRAME\n" + bytes([level]) * 256 + bytes([128]) * 128 for level in range(60, 120, 3)]
        Path(name).write_bytes(b"YUV4MPEG2 W16 H16 F%d:1 C420mpeg2\n" % rate + b"".join(pictures) * 30 * rate)
        return Path(name)

    def packets(self, name, stream="v"):
        return self.describe(name, f"-select_streams {stream} -show_packets")["packets"]

    def assert_rising(self, values):
        self.assertGreater(len(values), 1)
        self.assertTrue(all(a < b for a, b in itertools.pairwise(values)), values)

    def assert_returns_on_key_frames(self, rows, returns):
        """Times rise, and each gap in them ends on an I picture."""
        for column in ("pts", "capture_us"):
            self.assert_rising([float(row[column]) for row in rows])
        gaps = sorted(
            itertools.pairwise(rows), key=lambda pair: float(pair[0]["pts"]) - float(pair[1]["pts"])
        )
        self.assertEqual([after["type"] for _, after in gaps[:returns]], ["I"] * returns)
