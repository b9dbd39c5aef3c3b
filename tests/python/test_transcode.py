"""vpipe.transcode."""

import json
from pathlib import Path

import vpipe
from broadcast import mpeg2_captions, triplets_in
from clips import ModuleTest


class Transcode(ModuleTest):
    def test_it_keeps_the_sound_and_takes_the_programs_options(self):
        source = self.clapper("in.mkv", "-c:a pcm_s16le", seconds=1)
        with self.assertLogs("vpipe", "INFO") as log:
            summary = vpipe.transcode(source, "out.mp4", size=(16, 0), stats="stats.csv", recon="recon.y4m")
        self.assertIn("converted to AAC", "".join(log.output))
        self.assertEqual((summary.frames_out, summary.encoder, len(self.stats())), (25, "gpu", 25))
        self.assertEqual(self.decode("out.mp4"), self.recon())
        self.assertEqual(len(self.recon()), 25 * 16 * 24)
        self.assert_in_sync("out.mp4", 1)

        vpipe.transcode(source, "cpu.mkv", device="cpu", audio="none", frames=5)
        self.assertEqual((self.codecs("cpu.mkv"), len(self.frame_times("cpu.mkv"))), (["h264"], 5))

    def test_captions_fields_and_values_as_people_type_them(self):
        plain = self.pattern("plain.m2v", 3, "32x32", "-flags +ildct").read_bytes()
        Path("in.m2v").write_bytes(mpeg2_captions(plain, [b"\xfcHI"] * 3))
        typed = {"bitrate": "0.2 Mbps", "preset": "VeryFast", "size": "16p", "gpu_timeout_s": "10min"}
        summary = vpipe.transcode("in.m2v", "a.h264", deinterlace="Fields", device="CUDA", **typed)
        vpipe.transcode(
            "in.m2v", "b.h264", deinterlace="fields", bitrate=200_000, preset="fast", size=(0, 16)
        )
        self.assertEqual(Path("a.h264").read_bytes(), Path("b.h264").read_bytes())
        self.assertEqual((summary.frames_out, triplets_in(Path("a.h264").read_bytes())), (6, b"\xfcHI" * 3))
        self.refuses("may mean bytes", vpipe.transcode, "in.m2v", "a.mp4", bitrate="4MB/s")
        self.refuses("deinterlace is one of", vpipe.transcode, "in.m2v", "a.mp4", deinterlace="bob")

    def test_stills_are_a_folder_a_glob_or_a_list(self):
        Path("shots").mkdir()
        self.ffmpeg("-i", self.noise(3), "-start_number 9 shots/%d.png")
        names = [Path(f"shots/{number}.png") for number in (9, 10, 11)]
        videos = []
        for source in (Path("shots"), "shots/*.png", names, reversed(names)):
            vpipe.transcode(source, "out.mp4", input_rate="10fps", device="cpu")
            videos.append(Path("out.mp4").read_bytes())
        self.assertEqual([video == videos[0] for video in videos], [True, True, True, False])
        self.assertEqual(self.probe("out.mp4")["duration"], "0.300000")
        self.refuses("is an input", vpipe.transcode, names, names[1], format="mp4", error=vpipe.Error)
        self.refuses("empty list", vpipe.transcode, [], "out.mp4")

    def test_mistakes_are_named(self):
        source = self.pattern("in.mp4", 2)
        self.refuses("it is the input", vpipe.transcode, source, source, error=vpipe.Error)
        self.refuses("No such file", vpipe.transcode, "gone.mp4", "out.mp4", error=vpipe.Error)
        self.refuses("even size", vpipe.transcode, source, "out.mp4", size=(15, 0))
        self.refuses("audio is one of", vpipe.transcode, source, "out.mp4", audio=False)
        self.refuses("file's name", vpipe.transcode, source, "")
        self.refuses("list of videos", vpipe.transcode, [source, source], "out.mp4")
        self.refuses("`duration` must be", vpipe.transcode, source, "out.mp4", duration=0)

    def test_tags_segments_and_damage(self):
        source = self.pattern(
            "in.mp4", 10, "32x32", "-movflags faststart -metadata location=+48.8577+002.2950/"
        )
        for options, has_location in (({}, False), ({"metadata": "all"}, True)):
            self.assertIs(vpipe.transcode(source, "out.mp4", segment=0.2, **options).complete, True)
            self.assertEqual("location" in self.describe("out-0001.mp4")["format"]["tags"], has_location)
        source.write_bytes(source.read_bytes()[:-20])
        with self.assertLogs("vpipe", "WARNING"):
            self.refuses("incomplete", vpipe.transcode, source, "out.mp4", strict=True, error=vpipe.Error)
            self.assertIs(vpipe.transcode(source, "out.mp4").complete, False)


class Library(ModuleTest):
    def test_the_options_give_the_bytes_that_the_program_does(self):
        self.pattern("in.mp4", 60)
        cut = {
            "start": "0.4s",
            "duration": 1.5,
            "fps": 10,
            "crop": (40, 40, 8, 4),
            "size": "32x16",
            "fit": "cover",
        }
        flags = "--start 0.4 --duration 1.5 --fps 10 --crop 40x40+8+4 --size 32x16 --fit cover"
        for name, options, words in (
            ("{clip}.mp4", {**cut, "clips": 0.6, "min_clip": 0.4}, f"{flags} --clips 0.6 --min-clip 0.4"),
            ("{name}.m3u8", {"ladder": ["32p:200k", "16p"]}, "--ladder 32p:200k,16p"),
        ):
            vpipe.transcode("in.mp4", f"ours/{name}", thumbnail="ours/{name}.png", device="cpu", **options)
            self.vpipe(f"in.mp4 -o theirs/{name} --thumbnail theirs/{{name}}.png", words)
        ours, theirs = ({p.name: p.read_bytes() for p in Path(side).iterdir()} for side in ("ours", "theirs"))
        self.assertEqual(ours, theirs)
        self.assertLessEqual({"0001.mp4", "in-16p.m3u8", "in.png"}, set(ours))

    def test_a_folder_goes_on_past_a_bad_file_and_resumes(self):
        Path("raw/x").mkdir(parents=True)
        for name in ("raw/a.y4m", "raw/x/b.y4m"):
            self.noise(3).rename(name)
        Path("raw/bad.mp4").touch()
        job = {"recursive": True, "skip_existing": True, "manifest": "m.jsonl"}
        with (
            self.assertLogs("vpipe", "ERROR"),
            self.assertRaisesRegex(vpipe.Error, "1 of 3 files failed.*bad.mp4"),
        ):
            vpipe.transcode("raw", "out/{path}.mp4", **job)
        self.pattern("raw/bad.mp4", 5)
        summary = vpipe.transcode("raw", "out/{path}.mp4", **job)
        self.assertEqual((summary.files, summary.files_skipped, summary.frames_out), (1, 2, 5))
        self.assertEqual(vpipe.transcode("raw", "out/{path}.mp4", **job).files, 0)
        lines = [json.loads(line) for line in Path("m.jsonl").read_text().splitlines()]
        self.assertCountEqual([line["output"] for line in lines], ["out/a.mp4", "out/x/b.mp4", "out/bad.mp4"])

    def test_braces_are_text_unless_they_are_a_placeholder(self):
        vpipe.transcode(self.noise(2), "{x}}.mp4")
        vpipe.transcode(["noise.y4m"], "{{name}}-{name}.mp4")
        self.assertCountEqual(self.files(), ["noise.y4m", "{x}}.mp4", "{name}-noise.mp4"])

    def test_wrong_options_are_named_and_write_nothing(self):
        source = self.noise(2)
        for options, reason in (
            ({"start": 5}, "past the last frame"),
            ({"crop": (40, 8, 0, 0)}, "outside the picture"),
            ({"min_clip": 1}, "need clips"),
            ({"fit": "cover"}, "needs the `size`"),
            ({"clipz": 1}, "no option 'clipz'"),
            ({"jobs": 0}, "at least 1"),
        ):
            with self.assertRaisesRegex(vpipe.Error, reason):
                vpipe.transcode(source, "out/{name}.mp4", **options)
            self.assertEqual(list(Path().iterdir()), [source])
