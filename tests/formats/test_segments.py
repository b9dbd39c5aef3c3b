"""A file is no camera: it keeps every segment, and gives the same ones each time."""

import os
import re
import subprocess
from pathlib import Path

from harness import EMULATED, picture_bytes
from live_harness import LiveTest


class Segments(LiveTest):
    def test_they_start_at_time_0_and_hold_every_frame_and_sound_once(self):
        self.clapper("100%d.mkv", "-c:v ffv1 -c:a aac", seconds=3)
        for kind in ("mp4", "mkv", "ts", "h264"):
            with self.subTest(kind):
                self.vpipe(f"100%d.mkv --bframes 3 --segment 1 --recon recon.y4m -o {kind}/{{name}}.{kind}")
                segments = sorted(Path(kind).glob("1*"))
                self.assertEqual([one.name for one in segments], [f"100%d-000{n}.{kind}" for n in range(3)])
                self.assertEqual(b"".join(map(self.decode, segments)), self.recon())
                if kind == "h264":
                    continue
                self.assertEqual(
                    sum(len(self.packets(one, "a")) for one in segments), len(self.packets("100%d.mkv", "a"))
                )
                self.assert_in_sync(segments[1], 1, self.audio_delay("100%d.mkv"))
        self.assertEqual(self.frame_times("mp4/100%d-0002.mp4"), [round(n / 25, 3) for n in range(25)])

    def test_hls_has_six_seconds_at_any_rate_and_each_segment_stands_alone(self):
        for rate, options in ((1, ""), (10, "--gop 7"), (12, "--intra-refresh --gop 5")):
            with self.subTest(rate=rate, options=options):
                self.vpipe(
                    self.long_clip(rate=rate), f"--frames {14 * rate} -o v.m3u8 --recon recon.y4m", options
                )
                playlist = Path("v.m3u8").read_text()
                self.assertEqual(
                    re.findall(r"(?:EXTINF|DURATION):(\d+(?:\.\d\d)?)", playlist),
                    ["6", "6.00", "6.00", "2.00"],
                )
                self.assertIn("INDEPENDENT-SEGMENTS", playlist)
                self.assertEqual(
                    b"".join(
                        self.ffmpeg(f"-xerror -f mpegts -i v.hls{n}.ts -vsync passthrough -f rawvideo -")
                        for n in range(3)
                    ),
                    self.recon(),
                )


class SegmentsOnTheGpu(Segments):
    engine = EMULATED


class Names(LiveTest):
    def test_a_second_run_replaces_its_own_segments_and_no_other_file(self):
        os.utime(self.noise(75), (86_400, 86_400))
        names = {
            "a.ts": ["a-0000.ts", "a-0001.ts", "a-0002.ts"],
            "b%02d.ts": ["b00.ts", "b01.ts", "b02.ts"],
            "%F/%S.ts": ["1970-01-02/00.ts", "1970-01-02/01.ts", "1970-01-02/02.ts"],
        }
        for pattern, (first, second, third) in names.items():

            def run(options="", pattern=pattern):
                self.vpipe("noise.y4m --segment 1 -o", pattern, options, env={**os.environ, "TZ": "UTC"})
                return {name: content for name, content in self.files().items() if name[0] != "."}

            with self.subTest(pattern):
                earlier = run()
                self.assertLessEqual({first, second, third}, earlier.keys())
                self.assertEqual(run(), earlier)
                Path(second).write_text("mine")
                left = run("--frames 50")
                self.assertEqual((left[second], third in left), (b"mine", False))
                self.assertEqual(left[second.replace(".ts", "-1.ts")], earlier[second])

    def test_hls_keeps_every_segment_and_passes_over_other_files(self):
        Path("v.m3u8").write_text("#EXTM3U\n#EXTINF:1,\nholiday.ts\n")
        for name in ("holiday.ts", "v.hls1.ts", "v.hls40.ts"):
            Path(name).write_text("mine")
        for frames in (400, 300):
            self.vpipe(self.noise(frames), "-o v.m3u8 --segment 0.4 --metrics m.prom")
            self.assertEqual(len(self.decode("v.m3u8")), frames * picture_bytes(32, 32))
            self.assertEqual(list(self.files().values()).count(b"mine"), 3)
            self.assertEqual(len(list(Path().glob("*.ts"))), frames // 10 + 3)
            self.assertIn(
                f'vpipe_frames_out_total{{stream="0",input="noise.y4m"}} {frames}', Path("m.prom").read_text()
            )

    def test_a_segment_that_someone_has_changed_is_theirs(self):
        self.vpipe(self.noise(30), "-o v.m3u8 --segment 0.4")
        theirs = self.random.randbytes(Path("v.hls2.ts").stat().st_size)
        Path("v.hls2.ts").write_bytes(theirs)
        self.vpipe("noise.y4m -o v.m3u8")
        self.assertEqual(self.files().keys(), {"noise.y4m", "v.m3u8", "v.hls0.ts", "v.hls2.ts"})
        self.assertEqual(Path("v.hls2.ts").read_bytes(), theirs)
        self.assert_fails(
            "a video's name", *self.command(), "noise.y4m -o a.ts --segment 1 --stats a-0001.ts", status=2
        )
        self.assert_fails("write %%", *self.command(), "noise.y4m -o 100%.ts --segment 1", status=2)

    def test_a_subtitle_is_shown_in_each_segment_that_it_lasts_into(self):
        Path("a.srt").write_text(
            "1\n00:00:00,200 --> 00:00:00,400\nOne\n\n2\n00:00:00,800 --> 00:00:02,400\nTwo\n"
        )
        self.ffmpeg("-i", self.noise(200), "-i a.srt -c:v ffv1 a.mkv")
        self.vpipe("a.mkv --low-latency --segment 1 -o b.mkv -o b.mp4")
        for kind in ("mkv", "mp4"):
            cues = [
                [
                    (round(float(cue["pts_time"]), 2), round(float(cue["duration_time"]), 2))
                    for cue in self.packets(f"b-000{n}.{kind}", "s")
                    if int(cue["size"]) > 2
                ]
                for n in range(4)
            ]
            self.assertEqual(cues, [[(0.2, 0.2), (0.8, 0.2)], [(0, 1)], [(0, 0.4)], []], kind)

    def test_the_segments_of_a_pipe_replace_nothing(self):
        for _ in range(2):
            self.vpipe("- -o cam.ts --segment 1", input=self.noise(50).read_bytes())
        self.assertEqual(len(list(Path().glob("cam-*.ts"))), 4)

    def test_jobs_bounds_the_inputs_that_are_open(self):
        data = self.noise(5).read_bytes()
        for name in "abc":
            os.mkfifo(name)
        process = self.start(
            *self.command(), "a b c --jobs 1 --segment 1 --metrics m -o {name}.ts", stderr=subprocess.DEVNULL
        )
        for number, name in enumerate("abc"):
            with Path(name).open("wb") as pipe:
                for later in "abc"[number + 1 :]:
                    with self.assertRaises(OSError):  # Nothing reads it yet.
                        os.open(later, os.O_WRONLY | os.O_NONBLOCK)
                pipe.write(data)
        self.assertEqual(process.wait(), 0)
        self.assertEqual(len(re.findall(r"frames_out_total\{.*\} 5\n", Path("m").read_text())), 3)
