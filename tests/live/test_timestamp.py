"""--timestamp: the time in the picture is read back as a viewer would read it."""

import datetime
import os
import re
import time
from pathlib import Path

from harness import EMULATED, picture_bytes, y4m
from live_harness import LiveTest, Run

FONT = Path(__file__).resolve().parents[2] / "src" / "image" / "stamp.hpp"
WIDTH, HEIGHT = 128, 16
ZONE = datetime.timezone(datetime.timedelta(hours=9, minutes=30))


def text_in(picture):
    """A picture this small has one pixel for each dot of the font."""
    characters, *rows = re.findall(r'"(.*)"[;,]', FONT.read_text())
    shown = ["".join(".#"[picture[y * WIDTH + x] > 128] for x in range(1, WIDTH)) for y in range(1, 8)]

    def glyph(lines, index):
        return tuple(line[6 * index : 6 * index + 5] for line in lines)

    known = {glyph(rows, i): character for i, character in enumerate(characters)}
    return "".join(known.get(glyph(shown, i), "?") for i in range(19))


class Timestamp(LiveTest):
    def white_clip(self, frames):
        picture = bytes([235]) * (WIDTH * HEIGHT) + bytes([128]) * (WIDTH * HEIGHT // 2)
        Path("white.y4m").write_bytes(y4m(WIDTH, HEIGHT, [picture] * frames))

    def texts(self, name):
        video, size = self.decode(name), picture_bytes(WIDTH, HEIGHT)
        return [text_in(video[at : at + size]) for at in range(0, len(video), size)]

    def test_each_frame_shows_the_local_time_of_its_capture(self):
        self.white_clip(40)
        self.vpipe(
            "white.y4m --realtime --timestamp --qp 20 -o a.mp4 --stats stats.csv",
            env={**os.environ, "TZ": "XXX-9:30"},
        )
        steady_to_wall = time.time() - time.monotonic()
        texts = self.texts("a.mp4")
        self.assertGreater(len(set(texts)), 1)
        for text, row in zip(texts, self.stats(), strict=True):
            shown = datetime.datetime.strptime(text, "%Y-%m-%d %H:%M:%S").replace(tzinfo=ZONE).timestamp()
            taken = float(row["capture_us"]) / 1e6 + steady_to_wall
            self.assertAlmostEqual(shown + 0.5, taken, delta=0.6)

    def test_each_camera_has_its_own_choice(self):
        self.white_clip(3)
        tables = "[camera.a]\nurl = 'white.y4m'\n[camera.b]\nurl = 'white.y4m'\ntimestamp = false\n"
        Path("c.toml").write_text("output = '{name}.mp4'\ntimestamp = true\nqp = 20\n" + tables)
        self.assert_fails("--timestamp .* a .*--realtime", *self.command(), "--config c.toml", status=2)
        Run(self, "--config c.toml --realtime").end()
        self.assertRegex(self.texts("a.mp4")[0], r"\A\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\Z")
        self.assertEqual(self.texts("b.mp4")[0], "?" * 19)


class TimestampOnTheGpu(Timestamp):
    engine = EMULATED
