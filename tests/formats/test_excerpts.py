"""--start, --duration, --fps, --crop and --fit, with FFmpeg's filters as the judge."""

import array
import itertools
import math
import re
from pathlib import Path

from harness import EMULATED, ProgramTest
from numbered import Numbered

X264 = "-c:v libx264 -preset veryfast -g 20 -sc_threshold 0"
# Frames last from one to four ticks of 1/60 s, in a pattern that does not repeat for long.
VARIABLE = "-vf settb=1/60,setpts=5*N/2+mod(N*N\\,7)/4 -vsync passthrough -enc_time_base 1/60"
SOURCES = {
    "b_frames.mp4": f"{X264} -bf 3 -b_strategy 0",
    "ntsc.mov": f"-vf setpts=N*1001/30000/TB -r 30000/1001 {X264}",
    "variable.mp4": f"{VARIABLE} {X264}",
    "variable.mkv": f"{VARIABLE} {X264}",
    "open_gops.mp4": f"{X264} -x264-params open-gop=1:bframes=3:b-adapt=0",
    "refresh.mkv": f"{X264} -x264-params intra-refresh=1",
    "stream.ts": f"{X264}",
    "mpeg2.mpg": "-c:v mpeg2video -bf 2 -g 12 -q:v 2",
    "mpeg4.avi": "-c:v mpeg4 -bf 2 -g 15 -q:v 2",
    "vp9.webm": "-c:v libvpx-vp9 -g 25 -deadline realtime",
    "hevc.mp4": "-c:v libx265 -preset ultrafast -x265-params keyint=25:log-level=none",
    "plain.y4m": "",
}


class Times(Numbered):
    def assert_agrees(self, source, start, duration, fps):
        trim = f"trim=start={start}" + (f":duration={duration}" if duration else "")
        graph = f"{trim},setpts=PTS-STARTPTS" + (f",fps={fps}" if fps else "")
        options = (
            f"--start {start} {f'--duration {duration}' if duration else ''} {f'--fps {fps}' if fps else ''}"
        )
        with self.subTest(source=source, options=options):
            self.vpipe(source, "-o out.mp4 --strict --preset ultrafast", options)
            ours, theirs = self.numbers("out.mp4"), self.numbers(source, graph)
            # FFmpeg lets a last frame that is followed by a pause run past the duration.
            if fps and duration and "variable" in source and len(theirs) > len(ours) >= duration * fps - 0.5:
                self.assertEqual(len(set(theirs[len(ours) :])), 1)
                theirs = theirs[: len(ours)]
            self.assertEqual(ours, theirs)

    def test_random_excerpts_and_rates_have_the_frames_of_trim_and_fps(self):
        sources = [self.numbered(name, 300, options) for name, options in SOURCES.items()]
        self.ffmpeg("-ss 0.5 -i b_frames.mp4 -c copy edit_list.mp4")
        self.ffmpeg("-itsoffset 0.7 -i b_frames.mp4 -f lavfi -i sine=d=12 -c:v copy late_video.mp4")
        for source in [*sources, "edit_list.mp4", "late_video.mp4"]:
            start, duration = (round(self.random.uniform(*span), 3) for span in ((5, 8), (0.3, 1.5)))
            self.assert_agrees(source, start, duration, None)
            start = self.random.choice([0, 1, round(self.random.uniform(0, 9), 2)])
            self.assert_agrees(
                source, start, self.random.choice([None, 0.8]), self.random.choice([7, 15, 24, 50])
            )

    def test_the_rate_is_constant_and_the_first_frame_is_at_time_zero(self):
        self.numbered("in.mkv", 60, SOURCES["variable.mkv"])
        self.vpipe("in.mkv -o out.mp4 --start 0.5 --frames 24 --fps 24")
        self.assertEqual(self.frame_times("out.mp4"), [round(n / 24, 3) for n in range(24)])
        self.numbered("steady.mkv", 300, X264)
        self.vpipe("steady.mkv -o out.mp4 --start 8.35 --duration 1")
        self.assertEqual(self.frame_times("out.mp4"), [round(n / 30, 3) for n in range(30)])

    def test_what_lies_before_the_start_is_neither_read_nor_decoded(self):
        for name in ("in.mp4", "in.mkv", "in.ts"):
            data = bytearray(Path(self.numbered(name, 600, X264)).read_bytes())
            places = [int(packet["pos"]) for packet in self.describe(name, "-show_packets")["packets"]]
            start = places[203] + (188 if name == "in.ts" else 30)  # The frame's headers stay.
            data[start : places[227]] = bytes(places[227] - start)
            Path(name).write_bytes(data)
            self.assertEqual(self.attempt(*self.command(), name, "-o out.mp4 --strict").returncode, 1, name)
            self.vpipe(name, "-o out.mp4 --strict --start 18")
            self.assertEqual(self.numbers("out.mp4"), list(range(540, 600)))

    def test_pipes_stills_and_bare_or_joined_streams_start_at_the_right_frame(self):
        stream = Path(self.numbered("in.ts", 300, X264)).read_bytes()
        self.vpipe("- -o out.mp4 --start 7 --duration 0.2", input=stream)
        self.assertEqual(self.numbers("out.mp4"), list(range(210, 216)))
        Path("twice.ts").write_bytes(stream * 2)
        for start, first in ((8, 240), (15, 150)):
            self.vpipe(f"twice.ts -o out.mp4 --start {start} --duration 0.2")
            self.assertEqual(self.numbers("out.mp4"), list(range(first, first + 6)))
        self.vpipe(self.numbered("in.h264", 60, X264), "-o out.mp4 --start 1 --duration 0.2")
        self.assertEqual(self.numbers("out.mp4"), list(range(30, 36)))
        self.numbered("%02d.png", 30, "")
        self.vpipe("%02d.png --input-rate 10 -o out.mp4 --start 2 --duration 0.5")
        self.assertEqual(self.numbers("out.mp4"), list(range(20, 25)))

    def test_audio_and_subtitles_are_cut_to_match(self):
        cues = [("01,000", "02,000"), ("03,000", "07,000"), ("07,500", "08,000"), ("09,000", "11,000")]
        Path("in.srt").write_text(
            "".join(f"{n + 1}\n00:00:{a} --> 00:00:{b}\ncue {n}\n\n" for n, (a, b) in enumerate(cues))
        )
        self.clapper("claps.mp4", X264, seconds=12)
        self.clapper("claps.mov", f"{X264} -c:a pcm_s16le", seconds=12)
        self.ffmpeg("-i claps.mp4 -i in.srt -c copy -c:s mov_text in.mp4")
        for source in ("claps.mov", "claps.mp4", "in.mp4"):
            self.vpipe(source, "-o out.mp4 --start 6.2 --duration 3")
            self.assert_in_sync("out.mp4", 3)
            self.assertAlmostEqual(self.claps("out.mp4")[0][0], 0.2)
            self.assertAlmostEqual(float(self.describe("out.mp4")["streams"][1]["duration"]), 3, delta=0.03)
        self.assertEqual(
            re.findall(
                r":(\d\d,\d+) --> 00:00:(.*)\n(?:<.*?>)?(cue \d)", self.ffmpeg("-i out.mp4 -f srt -").decode()
            ),
            [("00,000", "00,800", "cue 1"), ("01,300", "01,800", "cue 2"), ("02,800", "03,000", "cue 3")],
        )

    def test_a_start_past_the_end_is_named_and_writes_nothing(self):
        self.numbered("in.mp4", 300, X264)
        for start in (10, 500):
            reason = f"--start {start} is past the last frame of in.mp4, which ends at 10 s"
            self.assert_fails(
                reason, *self.command(), f"in.mp4 -o out/{{name}}/{{clip}}.mp4 --clips 1 --start {start}"
            )
        self.assertFalse(Path("out").exists())
        for option in ("--start -1", "--duration 0", "--fps 0/1", "--fps 2000"):
            self.assert_fails(option.split()[0], *self.command(), "in.mp4 -o out.mp4", option, status=2)

    def test_a_live_source_takes_a_duration_and_a_lower_rate(self):
        self.numbered("in.ts", 120, f"{X264} -bf 0")
        sender = self.start("ffmpeg -nostdin -v quiet -re -i in.ts -c copy -f mpegts -", stdout=-1)
        self.vpipe("- --live -o out.mp4 --fps 10 --duration 1", stdin=sender.stdout)
        steps = [b - a for a, b in itertools.pairwise(self.numbers("out.mp4"))]
        self.assertIn(len(steps), range(3, 10))  # A busy machine may drop some.
        self.assertEqual(min(steps), 3)


class Frames(ProgramTest):
    def source(self, turn, aspect="1"):
        """It is smooth, so that two scalers agree on it, and no part of it is like another."""
        planes = "lum=128+60*sin(X/5)+60*sin(Y/4+X*X/900):cb=128+X-Y:cr=60+X+Y"
        self.generate("flat.mp4", f"-f lavfi -i color=size=96x64:d=0.08,geq={planes},setsar={aspect} -qp 0")
        self.ffmpeg(f"-i flat.mp4 -c copy -metadata:s:v rotate={turn} in.mp4")
        return (64, 96) if turn % 180 else (96, 64)

    def assert_like(self, options, graph, least_psnr):
        with self.subTest(options=options):
            self.vpipe("in.mp4 -o out.mp4 --qp 1", options)
            ours = array.array("B", self.decode("out.mp4"))
            theirs = array.array("B", self.ffmpeg(f"-i in.mp4 -vf {graph} -pix_fmt yuv420p -f rawvideo -"))
            error = sum((a - b) ** 2 for a, b in zip(ours, theirs, strict=True)) / len(ours)
            self.assertGreater(10 * math.log10(255**2 / max(error, 1e-9)), least_psnr)
            self.assertEqual(self.probe("out.mp4").get("sample_aspect_ratio", "1:1"), "1:1")

    def test_random_crops_and_fits_agree_with_crop_scale_and_pad(self):
        for turn in (0, 90, 180, 270):
            whole = self.source(turn)
            width, height = (2 * self.random.randint(10, side // 2) for side in whole)
            left, top = (
                2 * self.random.randint(0, (a - b) // 2) for a, b in zip(whole, (width, height), strict=True)
            )
            self.assert_like(
                f"--crop {width}x{height}+{left}+{top}", f"crop={width}:{height}:{left}:{top}", 50
            )
            self.assert_like(f"--crop {width}x{height}", f"crop={width}:{height}", 50)
            wide, high = (2 * self.random.randint(16, 60) for _ in range(2))
            ratio = min(wide / whole[0], high / whole[1])
            inner = ":".join(str(2 * round(side * ratio / 2)) for side in whole)
            scale = f"scale={wide}:{high}:flags=lanczos"
            for fit, graph in {
                "stretch": scale,
                "cover": f"{scale}:force_original_aspect_ratio=increase,crop={wide}:{high}",
                "contain": f"scale={inner}:flags=lanczos,pad={wide}:{high}:(ow-iw)/2:(oh-ih)/2",
            }.items():
                self.assert_like(f"--size {wide}x{high} --fit {fit}", graph, 42)
        self.assert_like(
            "--crop 40:60:8:4 --size 30x30 --fit cover", "crop=40:60:8:4,scale=30:45,crop=30:30", 42
        )

    def test_wide_pixels_are_fitted_by_the_shape_that_is_shown(self):
        self.source(0, "2")
        self.assert_like("--size 96x64 --fit contain", "scale=96:32:flags=lanczos,pad=96:64:0:16", 42)
        self.assert_like("--size 64x64 --fit cover", "scale=192:64:flags=lanczos,crop=64:64", 42)

    def test_the_short_side_is_reduced_and_never_enlarged(self):
        for turn, size, expected in ((0, "32p", (48, 32)), (90, "32p", (32, 48)), (90, "720p", (64, 96))):
            self.source(turn)
            self.vpipe("in.mp4 -o out.mp4 --size", size)
            self.assertEqual((self.probe("out.mp4")["width"], self.probe("out.mp4")["height"]), expected)

    def test_a_crop_outside_the_upright_picture_is_named_and_writes_nothing(self):
        self.source(90)
        for crop in ("66x20+0+0", "20x20+46+0", "20x20+0+77", "2000000000x2+2000000000+0"):
            reason = re.escape(f"--crop {crop} lies outside the picture of in.mp4, which is 64x96")
            self.assert_fails(reason, *self.command(), "in.mp4 -o out.mp4 --crop", crop)
        for options in ("--crop 0x4", "--crop 4x4+1", "--crop 4x4+-1+0", "--fit cover", "--fit middle"):
            self.assert_fails(options.split()[0], *self.command(), "in.mp4 -o out.mp4", options, status=2)


class FramesOnTheGpu(Frames):
    engine = EMULATED
