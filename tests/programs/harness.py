"""What the programs' tests share: a folder for each test, generated videos, and FFmpeg as the judge."""

import csv
import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("VPIPE_BUILD_DIR", Path(__file__).resolve().parents[2] / "build"))
SEED = int(os.environ.get("VPIPE_TEST_SEED", "1"))
HANG_SECONDS = 60
EMULATED = ("vpipe-emulated", "--device cuda")
Done = subprocess.CompletedProcess[bytes]

# Starting FFmpeg costs more than most of its work here, so it is not asked the same thing twice.
GENERATED: dict[tuple[str, ...], bytes] = {}
DESCRIBED: dict[tuple[str, str, bytes], bytes] = {}


def program(name: str) -> Path:
    """Skips the test if that program was not built."""
    if not (BUILD / name).exists():
        raise unittest.SkipTest(f"{name} was not built")
    return BUILD / name


def picture_bytes(width: int, height: int) -> int:
    return width * height + 2 * ((width + 1) // 2) * ((height + 1) // 2)


def y4m(width: int, height: int, pictures: list[bytes]) -> bytes:
    header = f"YUV4MPEG2 W{width} H{height} F25:1 Ip C420mpeg2\n".encode()
    return header + b"".join(b"FRAME\n" + picture for picture in pictures)


def stands_alone(name: object) -> bool:
    """Whether it is a file that holds a whole video, unlike a playlist, a numbered picture, a pipe or a URL."""
    path = Path(str(name))
    return path.is_file() and path.suffix in (
        ".mp4",
        ".mov",
        ".mkv",
        ".ts",
        ".flv",
        ".h264",
        ".hevc",
        ".y4m",
        ".raw",
    )


def words(*arguments: object) -> list[str]:
    """Strings are split at spaces; paths and numbers are single words."""
    return [word for item in arguments for word in (item.split() if isinstance(item, str) else [str(item)])]


class ProgramTest(unittest.TestCase):
    """Each test runs in an empty folder, with `self.random` seeded by VPIPE_TEST_SEED."""

    # The CPU's, even where there is a GPU. A subclass runs the same tests with ours.
    engine = ("vpipe", "--device cpu")

    @classmethod
    def setUpClass(cls) -> None:
        if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
            raise unittest.SkipTest("ffmpeg and ffprobe are not installed")

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(folder.name)
        self.random = random.Random(SEED)

    def attempt(self, *command: object, **options: Any) -> Done:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.run(words(*command), timeout=HANG_SECONDS, check=False, **options)

    def succeed(self, *command: object, **options: Any) -> Done:
        done = self.attempt(*command, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def python_with(self, module: str) -> Path:
        """This Python or the system's. Skips the test if neither has that module."""
        for python in filter(Path.exists, (Path(sys.executable), Path("/usr/bin/python3"))):
            if self.attempt(python, f"-c __import__('{module}')").returncode == 0:
                return python
        self.skipTest(f"{module} is not installed")

    def start(self, *command: object, **options: Any) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(words(*command), **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + HANG_SECONDS
        while not condition():
            self.assertLess(time.monotonic(), deadline, "vpipe hangs")
            time.sleep(0.01)

    def command(self) -> tuple[object, ...]:
        return (program(self.engine[0]), self.engine[1])

    def vpipe(self, *arguments: object, **options: Any) -> Done:
        return self.succeed(*self.command(), *arguments, **options)

    def assert_fails(self, reason: str, *command: object, status: int = 1, **options: Any) -> None:
        """It says one line that matches `reason`, and leaves the folder's files as they were."""
        before = self.files()
        done = self.attempt(*command, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertRegex(done.stderr.decode(), rf"\Avpipe: error: .*({reason}).*\n\Z")
        self.assertFalse(done.stdout)
        self.assertEqual(self.files(), before)

    def files(self) -> dict[str, bytes]:
        return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    def ffmpeg(self, *arguments: object) -> bytes:
        return self.succeed("ffmpeg -nostdin -v error -y", *arguments).stdout

    def rd_point(self, stream: str, source: str) -> tuple[float, float]:
        """The size of a raw stream, and its PSNR against the source."""
        graph = "[0]settb=1,setpts=N[a];[1]settb=1,setpts=N[b];[a][b]psnr"
        log = self.succeed(f"ffmpeg -i {stream} -i {source} -lavfi", graph, "-f null -").stderr
        return Path(stream).stat().st_size, float(re.findall(rb"average:(\S+)", log)[0])

    def generate(self, name: str, *arguments: object) -> Path:
        """The file that FFmpeg makes with these arguments."""
        command = tuple(words(*arguments, name))
        if command in GENERATED:
            Path(name).write_bytes(GENERATED[command])
            return Path(name)
        self.ffmpeg(*arguments, name)
        if command.count("-i") == command.count("lavfi") and stands_alone(name):
            GENERATED[command] = Path(name).read_bytes()
        return Path(name)

    def pattern(self, name: str, frames: int = 10, size: str = "64x48", options: str = "") -> Path:
        return self.generate(name, f"-f lavfi -i testsrc2=size={size}:rate=25 -frames:v {frames}", options)

    def noise(self, frames: int = 10, width: int = 32, height: int = 32) -> Path:
        """Far quicker than starting FFmpeg."""
        pictures = [self.random.randbytes(picture_bytes(width, height)) for _ in range(frames)]
        Path("noise.y4m").write_bytes(y4m(width, height, pictures))
        return Path("noise.y4m")

    def decode(self, name: object) -> bytes:
        """The samples of every frame, unconverted. Any damage fails the test."""
        return self.ffmpeg("-xerror -err_detect explode -i", name, "-vsync passthrough -f rawvideo -")

    def describe(self, name: object, what: str = "-show_streams -show_format -show_chapters") -> Any:
        command = ("ffprobe -v error -count_frames -of json", what, name)
        if not stands_alone(name):
            return json.loads(self.succeed(*command).stdout)
        key = (what, str(name), hashlib.sha256(Path(str(name)).read_bytes()).digest())
        if key not in DESCRIBED:
            DESCRIBED[key] = self.succeed(*command).stdout
        return json.loads(DESCRIBED[key])

    def probe(self, name: object) -> dict[str, Any]:
        stream: dict[str, Any] = self.describe(name)["streams"][0]
        return stream

    def codecs(self, name: object) -> list[str]:
        return [s["codec_name"] for s in self.describe(name)["streams"] if s["codec_type"] != "data"]

    def frame_times(self, name: object) -> list[float]:
        frames = self.describe(name, "-select_streams v -show_frames")["frames"]
        return [round(float(frame["best_effort_timestamp_time"]), 3) for frame in frames]

    def clapper(self, name: str, options: str = "", seconds: float = 3, audio_seconds: float = 0) -> Path:
        """25 fps. From 0.4 s on, it flashes and beeps once a second."""
        video = f"color=size=32x32:rate=25:duration={seconds},geq=lum=255*between(mod(N\\,25)\\,10\\,12):cb=128:cr=128"
        audio = (
            f"aevalsrc=sin(6000*t)*between(mod(t\\,1)\\,0.4\\,0.52)/2:s=48000:d={audio_seconds or seconds}"
        )
        return self.generate(name, "-f lavfi -i", video, "-f lavfi -i", audio, options)

    def claps(self, name: object) -> tuple[list[float], list[float]]:
        """When each flash and each beep starts."""
        light = "-vf scale=1:1,format=gray -vsync passthrough -f rawvideo -"
        sound = "-vn -af silencedetect=n=0.1:d=0.2 -f null -"
        done = self.succeed("ffmpeg -nostdin -copyts -i", name, light, sound)
        levels = b"\0" + done.stdout
        flashes = [t for n, t in enumerate(self.frame_times(name)) if levels[n] < 128 <= levels[n + 1]]
        ends = [float(end) for end in re.findall(rb"silence_end: (\S+)", done.stderr)]
        return flashes, ends[:-1]  # The file's end is no beep.

    def assert_in_sync(self, name: object, claps: int, audio_delay: float = 0, within: float = 0.012) -> None:
        flashes, beeps = self.claps(name)
        self.assertEqual((len(flashes), len(beeps)), (claps, claps), (flashes, beeps))
        for flash, beep in zip(flashes, beeps, strict=True):
            self.assertAlmostEqual(beep - flash, audio_delay, delta=within, msg=(flashes, beeps))

    def audio_delay(self, name: object) -> float:
        """Some containers cannot say how late an audio codec is, so an input may not be exactly in sync."""
        flashes, beeps = self.claps(name)
        return beeps[0] - flashes[0]

    def recon(self, name: str = "recon.y4m") -> bytes:
        header, body = Path(name).read_bytes().split(b"\n", 1)
        tags = {word[:1]: word[1:] for word in header.split()}
        step = len(b"FRAME\n") + picture_bytes(int(tags[b"W"]), int(tags[b"H"]))
        return b"".join(body[at : at + step].removeprefix(b"FRAME\n") for at in range(0, len(body), step))

    def stats(self, name: str = "stats.csv") -> list[dict[str, str]]:
        """In display order."""
        rows = csv.DictReader(Path(name).read_text().splitlines())
        return sorted(rows, key=lambda row: int(row["frame"]))

    def summary(self, name: str = "summary.json") -> dict[str, Any]:
        figures: dict[str, Any] = json.loads(Path(name).read_text())
        return figures
