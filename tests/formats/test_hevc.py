"""HEVC in each container, from libx265 and from our encoder."""

import json
import re
from pathlib import Path

from broadcast import mpeg2_captions, sei_messages
from harness import EMULATED, ProgramTest, picture_bytes

HEVC = "--codec hevc --preset fast"
PARAMETER_SETS = {32, 33, 34}
# D.2.16, with its type and size. It ends with the flag that makes it persist, and one for the aspect ratio.
HEVC_SIDE_BY_SIDE = bytes([45, 6, 0x81, 0x81, 0, 0, 0, 0b10])


def sample_unit_types(samples):
    """The types of NAL units that each follow their length in four bytes."""
    types, at = set(), 0
    while at < len(samples):
        types.add(samples[at + 4] >> 1)
        at += 4 + int.from_bytes(samples[at : at + 4], "big")
    return types


class Hevc(ProgramTest):
    def assert_is_hvc1(self, name):
        self.assertEqual(self.probe(name)["codec_tag_string"], "hvc1")
        types = sample_unit_types(self.ffmpeg("-i", name, "-map 0:v -c copy -f data -"))
        self.assertTrue(types & {19, 20})
        self.assertFalse(types & PARAMETER_SETS)

    def test_each_container_holds_the_reconstruction(self):
        names = [f"out.{kind}" for kind in ("mp4", "mov", "mkv", "ts", "m3u8", "hevc", "h265", "265", "bin")]
        self.vpipe(self.pattern("in.y4m"), HEVC, "--gop 4 --recon recon.y4m", *(f"-o {n}" for n in names))
        for name in names[:6]:
            with self.subTest(name):
                self.assertEqual(self.probe(name)["codec_name"], "hevc")
                self.assertEqual(self.decode(name), self.recon())
        self.assertEqual(len({Path(name).read_bytes() for name in names[5:]}), 1)
        for name in ("out.mp4", "out.mov", "out.m3u8"):
            self.assert_is_hvc1(name)

    def test_a_raw_name_a_format_or_a_configuration_chooses_the_codec(self):
        source = self.pattern("in.y4m", 3)
        Path("vpipe.toml").write_text('codec = "H.265"\n')
        self.vpipe(source, "-o named.hevc")
        self.vpipe(source, "--config vpipe.toml -o configured.bin")
        piped = self.vpipe(source, "--format hevc -o -").stdout
        self.assertEqual(self.probe("named.hevc")["codec_name"], "hevc")
        self.assertEqual({Path("named.hevc").read_bytes(), Path("configured.bin").read_bytes()}, {piped})

    def test_the_default_quality_is_crf_28(self):
        source = self.pattern("in.y4m", 3)
        plain, crf28, crf23 = (
            self.vpipe(source, HEVC, q, "-o -").stdout for q in ("", "--crf 28", "--crf 23")
        )
        self.assertEqual(plain, crf28)
        self.assertGreater(len(crf23), len(plain))

    def test_a_video_shorter_than_its_reordering_starts_at_zero(self):
        for frames in (1, 2, 3):
            self.vpipe(self.pattern("in.y4m", 3), HEVC, "--frames", frames, "-o out.mp4")
            self.assertEqual(self.frame_times("out.mp4"), [0, 0.04, 0.08][:frames])

    def test_segments_and_clips_stand_alone(self):
        source = self.pattern("in.y4m", 10)
        self.vpipe(source, HEVC, "--segment 0.2 -o part{clip}.mp4 --recon recon.y4m")
        self.assertEqual(b"".join(map(self.decode, sorted(Path().glob("part*.mp4")))), self.recon())
        self.vpipe(source, HEVC, "--clips 0.2 -o clip{clip}.mkv --manifest clips.jsonl")
        lines = [json.loads(line) for line in Path("clips.jsonl").read_text().splitlines()]
        sizes = [len(self.decode(line["output"])) for line in lines]
        self.assertEqual(sizes, [5 * picture_bytes(64, 48)] * 2)

    def test_hls_is_fragmented_mp4_with_its_sound_in_time(self):
        for source in (
            self.clapper("in.mp4"),
            self.clapper("adts.ts", "-c:a aac"),
            self.clapper("ac3.mkv", "-c:a ac3"),
        ):
            with self.subTest(source):
                self.vpipe(source, HEVC, "--segment 1 -o out.m3u8")
                text = Path("out.m3u8").read_text()
                self.assertIn("#EXT-X-VERSION:6\n", text)
                self.assertEqual(re.findall('#EXT-X-MAP:URI="(.*)"', text), ["out.hls0.mp4"])
                parts = ["out.hls0.mp4", *re.findall(r"^out.*\.m4s$", text, re.MULTILINE)]
                self.assertEqual([Path(part).read_bytes()[4:8] for part in parts], [b"ftyp"] + [b"moof"] * 3)
                self.assert_in_sync("out.m3u8", 3, self.audio_delay(source))

    def test_hls_keeps_uneven_frame_times(self):
        pauses = "-vf setpts=N+3*floor(N/4) -vsync passthrough"
        source = self.pattern("in.mkv", 16, options=pauses)
        self.vpipe(source, HEVC, "--segment 0.3 -o out.m3u8")
        times = self.frame_times("out.m3u8")
        self.assertEqual([round(time - times[0], 3) for time in times], self.frame_times(source))

    def test_a_playlist_of_one_codec_replaces_all_files_of_the_other(self):
        source = self.pattern("in.y4m", 3)
        for codec, parts in (("h264", ["ts"]), ("hevc", ["m4s", "mp4"]), ("h264", ["ts"])):
            self.vpipe(source, "--preset fast --codec", codec, "-o out.m3u8")
            self.assertEqual(sorted(map(str, Path().glob("out.hls*"))), [f"out.hls0.{p}" for p in parts])

    def test_a_master_playlist_names_the_profile_and_the_level(self):
        self.vpipe(self.pattern("in.y4m", 3), HEVC, "--ladder 48p,32p -o out.m3u8")
        stated = re.findall(r'CODECS="hvc1\.1\.6\.L(\d+)\.[9B]0"\n(.*)', Path("out.m3u8").read_text())
        self.assertEqual(len(stated), 2)
        for level, name in stated:
            self.assertEqual(self.probe(name)["level"], int(level))

    def test_captions_and_a_stereo_layout_are_carried(self):
        triplets = [bytes([0xFC, 0x41 + n, 0x42]) for n in range(4)]
        plain = self.pattern("plain.m2v", 4).read_bytes()
        Path("in.m2v").write_bytes(mpeg2_captions(plain, triplets))
        self.vpipe("in.m2v", HEVC, "-o out.mp4")
        self.ffmpeg("-i out.mp4 -c:v libx264 -bf 0 again.h264")
        messages = sei_messages(Path("again.h264").read_bytes())
        self.assertEqual([payload[10:-1] for kind, payload in messages if kind == 4], triplets)

        self.vpipe(self.pattern("in.h264", 2, options="-x264-params frame-packing=3"), HEVC, "-o out.hevc")
        self.assertIn(b"side by side", self.succeed("ffmpeg -i out.hevc -vf showinfo -f null -").stderr)
        self.assertIn(HEVC_SIDE_BY_SIDE, Path("out.hevc").read_bytes().replace(b"\0\0\3", b"\0\0"))

    def test_a_live_recording_and_live_hls_are_hvc1(self):
        outputs = "-o out.mp4 -o out.m3u8 -o out.ts --recon recon.y4m"
        self.vpipe(self.pattern("in.y4m", 8), HEVC, "--realtime --gop 4", outputs)
        for name in ("out.mp4", "out.m3u8", "out.ts"):
            self.assertEqual(self.decode(name), self.recon())
        self.assert_is_hvc1("out.mp4")
        self.assert_is_hvc1("out.m3u8")

    def test_what_cannot_carry_the_codec_is_refused_at_once(self):
        source = self.pattern("in.y4m", 3)
        for reason, arguments in (
            ("FLV carries only H.264; give --codec h264", "--codec hevc -o out.flv"),
            ("RTMP carries only H.264", "--codec hevc -o rtmp://127.0.0.1:1/live"),
            (r"\.h264 stands for raw H.264, and the video is HEVC", "--codec hevc -o out.h264"),
            ("give --codec hevc, or use .bin, .h264", "--codec h264 -o out.hevc"),
            (r"\.h264 stands for raw H.264", "-o out.hevc -o out.h264"),
            (r"--codec takes h264\|hevc, not 'av1'", "--codec av1 -o out.mp4"),
        ):
            with self.subTest(arguments):
                self.assert_fails(reason, *self.command(), source, arguments, status=2)
        self.assert_fails("for HEVC, its name must end", *self.command(), source, HEVC, "-o out.webm")


class OurHevc(Hevc):
    engine = EMULATED


class Libx265(ProgramTest):
    def test_it_is_named_and_prints_nothing_itself(self):
        log = self.vpipe(self.pattern("in.y4m", 3), "-o out.hevc").stderr.decode()
        self.assertRegex(log, r"\Avpipe: 3 frames .*; libx265 on the CPU\n\Z")

    def test_it_takes_the_structure_and_the_rate(self):
        source = self.pattern("in.y4m", 50, "128x128")
        for options, longest_run in (
            ("--low-latency", 0),
            ("--bframes 1", 1),
            ("--bframes 16 --rc-lookahead 0", 16),
        ):
            self.vpipe(source, options, "--gop 20 --no-scene-cuts --qp 30 --stats stats.csv -o out.hevc")
            types = "".join(row["type"] for row in self.stats())
            self.assertEqual([at for at, kind in enumerate(types) if kind == "I"], [0, 20, 40])
            self.assertEqual("B" in types, longest_run > 0)
            self.assertNotIn("B" * (longest_run + 1), types)
            self.assertEqual({row["qp"] for row in self.stats() if row["type"] == "P"}, {"30"})
        self.vpipe(source, "--bitrate 60k --maxrate 60k -o out.hevc")
        self.assertAlmostEqual(Path("out.hevc").stat().st_size * 8 / 2, 60_000, delta=20_000)

    def test_an_encoder_of_the_other_codec_is_refused(self):
        arguments = (*self.command(), self.pattern("in.y4m", 3), "-o out.mp4 --encoder")
        self.assert_fails("libx265 writes HEVC, so it needs --codec hevc", *arguments, "libx265", status=2)
        self.assert_fails("libx264 writes H.264", *arguments, "libx264 --codec hevc", status=2)
