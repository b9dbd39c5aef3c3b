"""--clips, --ladder and --thumbnail, and what --manifest says of them."""

import array
import itertools
import re
from pathlib import Path

from harness import EMULATED
from numbered import Numbered


class Clips(Numbered):
    def lengths(self, frames, folder="out"):
        """Checks that the clips are whole, and hold each frame once."""
        clips = sorted(Path(folder).glob("*.mp4"))
        self.assertEqual([clip.name for clip in clips], [f"{n:04}.mp4" for n in range(len(clips))])
        numbers = [self.numbers(clip) for clip in clips]
        self.assertEqual(list(itertools.chain(*numbers)), list(frames))
        for clip in clips:
            first = self.describe(clip, "-select_streams v -show_packets")["packets"][0]
            self.assertEqual((first["flags"][0], float(first["pts_time"])), ("K", 0))
        return [len(clip) for clip in numbers]

    def test_clips_of_one_length_and_a_short_end(self):
        self.numbered("in.mp4", 100)
        for options, lengths in {
            "--clips 1": [30, 30, 30, 10],
            "--clips 1 --min-clip 0.5": [30, 30, 40],  # The fourth of the run before must go.
            "--clips 1 --min-clip 0.5 --max-clip 1.2": [30, 30, 30, 10],
            "--segment 2": [60, 40],
        }.items():
            self.vpipe("in.mp4 -o out/{clip}.mp4", options)
            self.assertEqual(self.lengths(range(100)), lengths, options)

    def test_a_short_clip_after_a_pause_runs_on_into_the_next(self):
        self.numbered("in.mkv", 120, "-vf select=not(between(n\\,45\\,86)) -vsync passthrough")
        for options, lengths in {"": [30, 15, 33], "--max-clip 1": [30, 15, 3, 30]}.items():
            self.vpipe("in.mkv -o out/{clip}.mp4 --clips 1 --min-clip 0.4", options)
            self.assertEqual(self.lengths([*range(45), *range(87, 120)]), lengths, options)

    def test_scenes_are_joined_and_divided_to_keep_their_bounds(self):
        self.numbered("in.y4m", 150, cuts=(20, 26, 60, 144))
        for options, lengths in {
            "--min-clip 0": [20, 6, 34, 84, 6],
            "--min-clip 0.5 --gop 25 --no-scene-cuts": [20, 40, 90],
            "--min-clip 0.5 --max-clip 2": [20, 40, 60, 30],
        }.items():
            self.vpipe(
                "in.y4m -o out/{clip}.mp4 --clips scenes --preset fast --qp 40 --manifest m.jsonl", options
            )
            self.assertEqual(self.lengths(range(150)), lengths, options)
        self.assertEqual([line["scene_cuts"] for line in self.manifest()], [0, 1, 0, 1])

    def test_random_scenes_hold_every_frame_once(self):
        cuts = tuple(itertools.accumulate(self.random.randint(3, 30) for _ in range(5)))
        self.numbered("in.y4m", 120, cuts=cuts)
        least, most = self.random.randint(2, 9), self.random.randint(20, 30)
        self.vpipe(
            f"in.y4m -o out/{{clip}}.mp4 --clips scenes --min-clip {least / 30} --max-clip {most / 30}",
            "--start 0.2 --preset ultrafast --qp 40",
        )
        lengths = self.lengths(range(6, 120))
        self.assertLessEqual(max(lengths), most)
        self.assertGreaterEqual(min(lengths[:-1]), least)
        for end, length in zip(itertools.accumulate(lengths[:-1]), lengths, strict=False):
            self.assertTrue(end + 6 in cuts or length == most, (cuts, lengths))

    def test_each_clip_has_exactly_its_own_sound_and_subtitles(self):
        Path("in.srt").write_text("1\n00:00:00,500 --> 00:00:02,200\nlong\n")
        self.clapper("pcm.mov", "-c:a pcm_s16le")
        self.clapper("aac.mp4")
        self.ffmpeg("-i aac.mp4 -i in.srt -c copy -c:s mov_text in.mp4")
        for source in ("pcm.mov", "in.mp4"):
            self.vpipe(source, "-o out/{clip}.mp4 --clips 1")
            for clip in sorted(Path("out").glob("*.mp4")):
                self.assert_in_sync(clip, 1)
                audio = self.describe(clip)["streams"][1]
                self.assertAlmostEqual(float(audio["start_time"]), 0, delta=0.001)
                self.assertAlmostEqual(float(audio["duration"]), 1, delta=0.003)
                # A reader that ignores timestamps hears the beep at the right sample too.
                samples = array.array("h", self.ffmpeg("-i", clip, "-map 0:a -f s16le -"))
                self.assertAlmostEqual(
                    next(i for i, s in enumerate(samples) if abs(s) > 8000), 19200, delta=48
                )
        cues = [re.findall(rb":(\d\d,\d+)", self.ffmpeg(f"-i out/000{n}.mp4 -f srt -")) for n in range(3)]
        self.assertEqual(cues, [[b"00,500", b"01,000"], [b"00,000", b"01,000"], [b"00,000", b"00,200"]])

    def test_the_manifest_describes_each_clip(self):
        moving = "nullsrc=size=256x64:rate=25:d=3,geq=lum=128+50*sin(X/7)+50*sin(X*X/400+Y/5):cb=128:cr=128"
        self.generate(
            "in.mkv", f"-f lavfi -i {moving},crop=128:64:4*max(n-50\\,0):0 -pix_fmt yuv420p10le -c:v ffv1"
        )
        self.vpipe("in.mkv -o out/{clip}.mp4 --start 1 --clips 1 --manifest m.jsonl -q --recon recon.y4m")
        still, panning = lines = self.manifest()
        for number, line in enumerate(lines):
            expected = {
                "source": "in.mkv",
                "output": f"out/000{number}.mp4",
                "clip": number,
                "start_s": 1 + number,
                "end_s": 2 + number,
                "width": 128,
                "height": 64,
                "fps": 25,
                "frames": 25,
                "bytes": Path(line["output"]).stat().st_size,
                "complete": True,
                "changes": ["10-bit samples are dithered to 8-bit"],
                "error": None,
            }
            self.assertEqual({key: line[key] for key in expected}, expected)
            self.assertTrue(30 < line["psnr_y"] < 70, line)
        self.assertEqual(still["motion"], 0)
        self.assertAlmostEqual(panning["motion"], 4, delta=0.8)

    def test_a_ladder_has_the_same_key_frames_in_each_rendition_and_a_master_playlist(self):
        self.numbered("cuts.y4m", 90, cuts=(17, 50))
        self.ffmpeg("-i cuts.y4m -f lavfi -i sine=d=3 in.mp4")
        self.vpipe(
            "in.mp4 -o hls/{name}.m3u8 -o {rendition}.mp4 --ladder 96p:600k,48p:100k --segment 1 --gop 20"
        )
        master = Path("hls/in.m3u8").read_text()
        variants = re.findall(
            r'INF:BANDWIDTH=(\d+),.*RESOLUTION=(\w+),.*CODECS="avc1.\w{6},mp4a.40.2"\n(.*)', master
        )
        self.assertEqual(
            [rest for _, *rest in variants], [["96x160", "in-96p.m3u8"], ["48x80", "in-48p.m3u8"]]
        )
        for bandwidth, size, name in variants:
            playlist = Path("hls", name)
            self.assertEqual(self.numbers(playlist), list(range(90)))
            frames = self.describe(playlist, "-select_streams v -show_frames")["frames"]
            self.assertEqual(f"{frames[0]['width']}x{frames[0]['height']}", size)
            self.assertEqual(
                [n for n, frame in enumerate(frames) if frame["key_frame"]], [0, 20, 30, 50, 60, 80]
            )
            segments = re.findall(r"EXTINF:(.*),\n(.*)", playlist.read_text())
            peak = max(8 * Path("hls", file).stat().st_size / float(seconds) for seconds, file in segments)
            self.assertAlmostEqual(int(bandwidth), peak, delta=peak / 100)
        self.assertGreater(int(variants[0][0]), int(variants[1][0]))
        self.assertEqual(self.codecs("hls/in.m3u8").count("h264"), 2)
        self.assertEqual(self.numbers("48p-0002.mp4"), list(range(60, 90)))


class ClipsOnTheGpu(Clips):
    engine = EMULATED


class Usage(Numbered):
    def test_a_thumbnail_is_the_middle_frame_in_true_colours(self):
        self.numbered("in.mp4", 41)
        for name in ("a.jpg", "a.png"):
            self.vpipe("in.mp4 -o out.mp4 --thumbnail", name)
            self.assertEqual(self.numbers(name), [20])
            paint = "color=0x30b060:size=64x48:d=0.1,format=rgb24,scale=out_color_matrix=bt709,format=yuv420p,setsar=2"
            self.generate("green.mp4", f"-f lavfi -i {paint} -colorspace bt709")
            self.vpipe("green.mp4 -o out.mp4 --thumbnail", name)
            pixels = self.ffmpeg(f"-i {name} -pix_fmt rgb24 -f rawvideo -")
            self.assertEqual(len(pixels), 128 * 48 * 3)
            for ours, true in zip(pixels, (0x30, 0xB0, 0x60), strict=False):
                self.assertAlmostEqual(ours, true, delta=3)

    def test_sound_that_outlasts_the_clips_is_named_as_lost(self):
        for seconds, changes in ((1, []), (3, ["the sound after the last frame is left out of the clips"])):
            self.clapper("in.mp4", seconds=1, audio_seconds=seconds)
            self.vpipe("in.mp4 -o {clip}.mp4 --clips 1 --manifest m.jsonl")
            self.assertEqual(self.manifest()[0]["changes"], changes)

    def test_names_get_a_number_and_keep_their_text(self):
        self.numbered("100%d_{x}.mp4", 40)
        self.vpipe("100%d_{x}.mp4 -o 5%/{name}.mp4 --clips 1")
        self.assertEqual(
            sorted(path.name for path in Path("5%").glob("*.mp4")),
            ["100%d_{x}-0000.mp4", "100%d_{x}-0001.mp4"],
        )

    def test_what_cannot_work_is_refused_at_once(self):
        self.numbered("in.mp4", 5)
        for options, reason in {
            "-o {clip}.mp4": "needs --clips",
            "-o {clip}/a.mp4 --clips 1": "not of a folder",
            "-o a.m3u8 --clips 1": "playlist",
            "-o - --format mp4 --clips 1": "pipe",
            "-o a.mp4 --clips 0": "at least 0.1",
            "-o a.mp4 --clips often": "seconds",
            "-o a.mp4 --clips 1 --segment 1": "only one",
            "-o a.mp4 --min-clip 1": "need --clips",
            "-o a.mp4 --clips scenes --min-clip 3 --max-clip 2": "--min-clip cannot be above --max-clip",
            "-o a.mp4 --clips 1 --realtime": "is for files",
            "-o {rendition}.mp4": "needs --ladder",
            "-o a.mp4 --ladder 720": "as in 1080p:6M",
            "-o a.mp4 --ladder 720p,720p": "720p twice",
            "-o a.mp4 --ladder 720p --size 360p": "only one",
            "-o a.mp4 --ladder 720p:1M --qp 20": "--qp",
            "-o a.mp4 --ladder 720p --clips scenes": "other cuts",
            "-o a.mp4 --thumbnail a.gif": r"\.jpg or \.png",
        }.items():
            self.assert_fails(reason, *self.command(), "in.mp4", options, status=2)
