"""Which frames come out, and when: with libavcodec's encoder, which reorders them, and with ours."""

from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

from harness import EMULATED, ProgramTest

SECOND = 90_000
FRAME = SECOND // 25


def retimed(stream: bytes, change: Callable[[bool, int], int | None]) -> bytes:
    """An MPEG-TS with each timestamp replaced by `change(is_video, ticks since the first frame)`, or removed."""
    data = bytearray(stream)
    origin = None
    for start in range(0, len(data), 188):
        at = start + 4 + (1 + data[start + 4] if data[start + 3] & 0x20 else 0)
        if not data[start + 1] & 0x40 or data[at : at + 3] != b"\0\0\1":
            continue
        fields = [slice(at + 9 + 5 * n, at + 14 + 5 * n) for n in range(data[at + 7] // 64 - 1)]
        codes = [int.from_bytes(data[field], "big") for field in fields]
        times = [(c >> 33 & 7) << 30 | (c >> 17 & 0x7FFF) << 15 | c >> 1 & 0x7FFF for c in codes]
        origin = origin or times[0]
        new = change(data[at + 3] >= 0xE0, times[0] - origin)
        for field, code, time in zip(fields, codes, times, strict=True):
            t = (time - times[0] + origin + (new or 0)) % 2**33
            code = (
                code >> 36 << 36 | t >> 30 << 33 | (t >> 15 & 0x7FFF) << 17 | (t & 0x7FFF) << 1 | 0x100010001
            )
            data[field] = b"\xff" * 5 if new is None else code.to_bytes(5, "big")
        if new is None:
            data[at + 7] = 0
    return bytes(data)


class Frames(ProgramTest):
    def times(self, source: object) -> list[float]:
        self.vpipe(source, "-o out.mp4 --stats stats.csv")
        times = self.frame_times("out.mp4")
        self.assertEqual([round(float(row["pts"]), 3) for row in self.stats()], times)
        return times

    def test_an_edit_list_hides_frames(self) -> None:
        self.clapper("whole.mp4", seconds=2.4)
        self.ffmpeg("-ss 0.6 -i whole.mp4 -c copy cut.mp4")
        self.assertEqual(self.times("cut.mp4"), [n / 25 for n in range(45)])
        self.assert_in_sync("out.mp4", 1)
        for name in ("out.mkv", "out.ts"):
            self.vpipe("cut.mp4 -o", name)
            self.assert_in_sync(name, 1)

    def test_a_variable_rate_keeps_its_timestamps(self) -> None:
        steps = "-vf settb=1/1000,setpts=N*N*7+N*10 -vsync passthrough -enc_time_base 1:1000"
        for source in ("in.mkv", "in.mp4"):
            self.pattern(source, 40, options=steps)
            self.assertEqual(self.times(source), [(n * n * 7 + n * 10) / 1000 for n in range(40)])
        for name in ("out.mov", "out.mkv", "out.flv", "out.ts"):
            self.vpipe("in.mp4 -o", name)
            times = self.frame_times(name)
            self.assertEqual([round(t - times[0], 3) for t in times], self.frame_times("in.mp4"), name)

    def test_the_last_frame_lasts_and_milliseconds_do_not_unsettle_the_rate(self) -> None:
        for source in ("in.mp4", "in.mkv", "in.y4m"):
            with self.subTest(source):
                self.vpipe(self.pattern(source, options="-vf settb=1/30,setpts=N -r 30"), "-o out.mp4")
                stream = self.probe("out.mp4")
                figures = [
                    stream[key] for key in ("nb_read_frames", "duration", "avg_frame_rate", "r_frame_rate")
                ]
                self.assertEqual(figures, ["10", "0.333333", "30/1", "30/1"])
                self.assertAlmostEqual(
                    float(self.describe("out.mp4")["format"]["duration"]), 1 / 3, delta=0.001
                )

    def test_a_video_shorter_than_the_reordering_plays(self) -> None:
        for frames in (1, 2, 3):
            self.assertEqual(self.times(self.noise(frames)), [n / 25 for n in range(frames)])

    def test_the_rate_follows_the_timestamps_where_the_tag_is_wrong(self) -> None:
        for step, rate in ((2, "25/2"), (5, "5/1")):
            with self.subTest(step):
                self.pattern("in.mkv", 12, options=f"-vf setpts={step}*N -vsync passthrough -c:v ffv1")
                self.assertNotIn(b"warning", self.vpipe("in.mkv -o out.h264").stderr)
                self.assertEqual(self.probe("out.h264")["r_frame_rate"], rate)

    def test_a_variable_rate_keeps_its_length_or_is_warned_of(self) -> None:
        options = "-vf setpts=N+3*max(N-20\\,0) -vsync passthrough -c:v mpeg4"
        self.assertNotIn(
            b"warning", self.vpipe(self.pattern("in.mp4", 40, options=options), "-o out.h264").stderr
        )
        self.assertAlmostEqual(40 / Fraction(self.probe("out.h264")["r_frame_rate"]), 3.9, delta=0.15)
        done = self.vpipe(self.pattern("in.mkv", 40, options=options), "-o out.h264")
        self.assertIn(b"the input's 3.88 s will play in 1.60 s, at 25 fps", done.stderr)

    def test_a_pause_does_not_change_the_quality(self) -> None:
        def size(name: str, pause: int, options: str) -> int:
            retime = f"-vf setpts=N+{pause}*floor(N/29) -vsync passthrough -c:v mpeg4 -q:v 1"
            self.vpipe(self.pattern(name, 30, options=retime), "-o out.mp4 --summary summary.json", options)
            return int(self.summary()["video_bytes"])

        for options in ("", "--low-latency"):
            steady = size("steady.mp4", 0, options)
            for name in ("paused.mp4", "paused.mkv"):
                self.assertAlmostEqual(size(name, 700, options) / steady, 1, delta=0.1, msg=(name, options))

    def test_timestamps_that_jump_back_or_are_missing_still_rise(self) -> None:
        Path("twice.ts").write_bytes(self.pattern("once.ts").read_bytes() * 2)
        self.assertEqual(self.times("twice.ts"), [n / 25 for n in range(20)])
        self.assertEqual(self.times(self.pattern("raw.h264")), [n / 25 for n in range(10)])

    def test_frames_limits_the_count(self) -> None:
        self.assertEqual([len(self.times(f"{self.noise(9)} --frames {n}")) for n in (1, 4, 99)], [1, 4, 9])

    def test_frames_limits_the_audio_too(self) -> None:
        self.vpipe(self.clapper("in.ts", "-c:v libx264 -c:a aac"), "--frames 50 -o out.mp4")
        self.assertAlmostEqual(float(self.describe("out.mp4")["streams"][1]["duration"]), 2, delta=0.03)

    def test_whatever_the_timestamps_do_every_frame_comes_out_in_sync(self) -> None:
        def from_midway(shift: int, only_video: bool | None = None) -> Callable[[bool, int], int]:
            return lambda video, t: t + (shift if t >= 1.8 * SECOND and only_video in (None, video) else 0)

        changes: dict[str, Callable[[bool, int], int | None]] = {
            "missing": lambda _, t: None if SECOND < t < 2 * SECOND else t,
            "in pairs": lambda video, t: t - t % (2 * FRAME) if video and t > SECOND else t,
            "stuck": lambda video, t: 2 * SECOND if video and 2 * SECOND < t < 2.3 * SECOND else t,
            "one far ahead": lambda video, t: t + (5 * SECOND if video and t == 50 * FRAME else 0),
            "three far ahead": lambda video, t: t + (5 * SECOND if video and 50 <= t / FRAME < 53 else 0),
            "the first far ahead": lambda video, t: t + (5 * SECOND if video and t == 0 else 0),
            "some audio far ahead": lambda video, t: (
                t + (0 if video or abs(t - 2 * SECOND) > FRAME else 5 * SECOND)
            ),
            "audio stuck": lambda video, t: t if video else min(t, SECOND),
            "one far behind": lambda video, t: t - (SECOND if video and t == 50 * FRAME else 0),
            "both a little back": from_midway(-4 * FRAME),
            "audio a little back": from_midway(-4 * FRAME, False),
            "both back": from_midway(-SECOND),
            "both an hour on": from_midway(3600 * SECOND),
            "video back": from_midway(-SECOND, True),
            "audio back": from_midway(-SECOND, False),
            "audio an hour on": from_midway(3600 * SECOND, False),
            "wrap": lambda _, t: t - 3 * SECOND,
        }
        source = self.clapper("in.ts", "-c:v libx264 -bf 0 -c:a aac -pes_payload_size 0", seconds=4)
        stream = source.read_bytes()
        for name, change in changes.items():
            with self.subTest(name):
                source.write_bytes(retimed(stream, change))
                times = self.times(source)
                self.assertEqual((len(times), sorted(set(times))), (100, times))
                self.assertAlmostEqual(
                    times[-1], (95 if name == "both a little back" else 99) / 25, delta=0.001
                )
                self.assert_in_sync("out.mp4", 4)

    def test_recordings_joined_end_to_end_stay_in_sync(self) -> None:
        parts = [
            self.clapper("part.ts", "-c:v libx264 -c:a mp2", 1, audio_seconds).read_bytes()
            for audio_seconds in (1, 0.8, 1.3, 1, 1)
        ]
        Path("in.ts").write_bytes(b"".join(parts))
        for name in ("out.mp4", "out.mkv"):
            with self.subTest(name):
                self.vpipe("in.ts -o", name)
                self.assertEqual(len(self.frame_times(name)), 125)
                self.assert_in_sync(name, 5, self.audio_delay("part.ts"), within=0.021)

    def test_a_long_pause_with_sound_is_no_jump_and_counts_towards_the_length(self) -> None:
        for kept in ("lt(t\\,1)+gte(t\\,15)", "lt(t\\,1)+gte(n\\,399)", "eq(n\\,0)+gte(t\\,15)"):
            with self.subTest(kept):
                pause = f"-vf select={kept} -vsync passthrough -c:v libx264 -bf 0 -c:a aac"
                source = self.clapper("in.ts", pause, seconds=16)
                times = self.times(source)
                given = self.frame_times(source)
                self.assertEqual(times, [round(t - given[0], 3) for t in given])
                track = Path("out.mp4").read_bytes().split(b"mdhd")[1]
                self.assertEqual(
                    int.from_bytes(track[16:20], "big") / int.from_bytes(track[12:16], "big"), 16
                )
                self.assertAlmostEqual(float(self.probe("out.mp4")["duration"]), 16, delta=0.1)
                for name in ("out.m3u8", "out.flv"):
                    self.vpipe(source, "-o", name)
                    self.assertAlmostEqual(float(self.describe(name)["format"]["duration"]), 16, delta=0.2)

    def test_a_track_that_starts_late_still_does(self) -> None:
        self.clapper("both.mkv", "-c:v ffv1 -c:a pcm_s16le")
        for delay, maps in ((0.3, "-map 0:v -map 1:a"), (-0.3, "-map 1:v -map 0:a")):
            self.ffmpeg("-i both.mkv -itsoffset 0.3 -i both.mkv -c copy", maps, "in.mkv")
            for name in ("out.mp4", "out.mkv", "out.ts"):
                with self.subTest(name, delay=delay):
                    self.vpipe("in.mkv -o", name)
                    self.assert_in_sync(name, 3, self.audio_delay("in.mkv"))
                    self.assertAlmostEqual(self.audio_delay("in.mkv"), delay, delta=0.021)


class FramesOnTheGpu(Frames):
    engine = EMULATED
