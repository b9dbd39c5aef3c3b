"""What television and DVDs bring: captions, stereo layouts, film with pulldown, and fields."""

import itertools
from pathlib import Path

from broadcast import h264_pulldown, mpeg2_captions, mpeg2_pulldown, triplets_in
from harness import EMULATED, SEED, ProgramTest

FIELD = 1.001 / 60
NTSC = "-f lavfi -i testsrc2=size=32x32:rate=30000/1001 -frames:v"
# The light rises by 8 from each field to the next.
INTERLACED = (
    "-f lavfi -i color=size=32x32:rate=50,geq=lum=32+8*N:cb=128:cr=128,interlace=lowpass=0:scan={} "
    "-frames:v 10 -c:v mpeg2video -q:v 1 -bf 2 -flags +ildct+ilme"
)


class BroadcastTest(ProgramTest):
    def mux(self, name: str, stream: bytes, raw: str = "raw.m2v") -> str:
        """FFmpeg times the frames by their flags."""
        Path(name if name.endswith(raw[-4:]) else raw).write_bytes(stream)
        if not name.endswith(raw[-4:]):
            self.ffmpeg("-fflags +genpts -i", raw, "-c copy", name)
        return name

    def packets(self, name: str) -> list[tuple[float, bytes]]:
        """Of an output, in display order and as Annex B."""
        found = self.describe(name, "-select_streams v -show_packets")["packets"]
        stream = self.ffmpeg("-i", name, "-c copy -bsf:v h264_metadata=aud=insert -f h264 -")
        units = stream.split(b"\0\0\1\x09")[1:]
        return sorted((float(packet["pts_time"]), unit) for packet, unit in zip(found, units, strict=True))

    def steps(self, name: str) -> list[float]:
        """In fields of NTSC."""
        times = sorted(float(p["pts_time"]) for p in self.describe(name, "-show_packets")["packets"])
        return [round((later - time) / FIELD, 1) for time, later in itertools.pairwise(times)]


class Captions(BroadcastTest):
    def triplets(self, count: int) -> bytes:
        """A pair of CEA-608 for each field, and then CEA-708. No byte is 0, which could make a start code."""
        kinds = itertools.islice(itertools.chain([0xFC, 0xFD, 0xFF], itertools.repeat(0xFE)), count)
        return b"".join(bytes([kind, *self.random.choices(range(1, 256), k=2)]) for kind in kinds)

    def test_each_frame_keeps_its_own_through_reordering(self) -> None:
        captions = [self.triplets(self.random.choice([0, 2, 20, 31])) for _ in range(12)]
        plain = self.generate("plain.m2v", NTSC, 12, "-bf 2").read_bytes()
        source = self.mux("in.ts", mpeg2_captions(plain, captions))
        runs = (
            (f"{source} --bframes 2", "h264.ts"),
            ("h264.ts", "out.mp4"),
            (f"{source} --bitrate 100k --maxrate 100k --low-latency", "out.mkv"),
            ("- --live --look-ahead", "live.ts"),
        )
        for arguments, output in runs:
            with self.subTest(arguments, seed=SEED):
                self.vpipe(arguments, "-o", output, input=Path(source).read_bytes())
                found = [triplets_in(packet) for _, packet in self.packets(output)]
                self.assertEqual(b"".join(found), b"".join(captions))
                if "--live" not in arguments:  # A live run may drop frames.
                    self.assertEqual(found, captions)

    def test_a_file_played_as_a_feed_keeps_them(self) -> None:
        captions = [self.triplets(2) for _ in range(6)]
        self.mux("in.m2v", mpeg2_captions(self.generate("plain.m2v", NTSC, 6).read_bytes(), captions))
        self.assertEqual(triplets_in(self.vpipe("in.m2v --realtime -o -").stdout), b"".join(captions))

    def test_deinterlacing_gives_each_once(self) -> None:
        captions = [self.triplets(20) for _ in range(10)]
        plain = self.generate("plain.m2v", INTERLACED.format("tff")).read_bytes()
        source = self.mux("in.m2v", mpeg2_captions(plain, captions))
        halves = [half for own in captions for half in (own[:3] + own[6:33], own[3:6] + own[33:])]
        for mode, wanted in (("frames", captions), ("fields", halves)):
            self.vpipe(source, "-o out.mp4 --deinterlace", mode)
            self.assertEqual([triplets_in(packet) for _, packet in self.packets("out.mp4")], wanted)

    def test_a_stereo_layout_is_stated_at_our_key_frames_too(self) -> None:
        for kind in (0, 3, 4, 5):
            self.generate("in.h264", NTSC, 6, f"-x264-params frame-packing={kind}")
            self.vpipe("in.h264 --gop 3 -o out.h264")
            wanted, shown = (
                [
                    [side for side in frame.get("side_data_list", []) if "3D" in side["side_data_type"]]
                    for frame in self.describe(name, "-show_frames")["frames"]
                ]
                for name in ("in.h264", "out.h264")
            )
            self.assertTrue(wanted[0])
            self.assertEqual(shown, wanted[:1] * 6)
            layouts = [
                self.succeed("ffmpeg -nostdin -i", name, "-vf showinfo -f null -").stderr.split(b"type - ")[1]
                for name in ("in.h264", "out.h264")
            ]
            self.assertEqual(layouts[0].splitlines()[0], layouts[1].splitlines()[0])


class CaptionsWithOurEncoder(Captions):
    engine = EMULATED


class Telecine(BroadcastTest):
    def mpeg2(self, name: str, fields: list[int], rate: str = "") -> str:
        plain = self.generate("plain.m2v", NTSC, len(fields), "-bf 2", rate).read_bytes()
        return self.mux(name, mpeg2_pulldown(plain, fields))

    def h264(self, name: str, fields: list[int], options: str = "") -> str:
        plain = self.generate("plain.h264", NTSC, len(fields), "-bf 0 -x264-params pic-struct=1" + options)
        return self.mux(name, h264_pulldown(plain.read_bytes(), fields), "raw.h264")

    def assert_film(self, source: str, frames: int, options: str = "") -> None:
        self.assertNotIn(b"interlaced", self.vpipe(source, options, "-o out.mp4").stderr)
        self.assertEqual(self.steps("out.mp4"), [2.5] * (frames - 1))
        self.assertEqual(self.probe("out.mp4")["r_frame_rate"], "24000/1001")
        self.assertAlmostEqual(float(self.probe("out.mp4")["duration"]), frames * 2.5 * FIELD, delta=0.001)

    def test_film_is_even_in_every_container(self) -> None:
        for name in ("in.vob", "in.ts", "in.mkv", "in.m2v"):
            with self.subTest(name):
                self.assert_film(self.mpeg2(name, [3, 2] * 15), 30)
        for name in ("in.h264", "in.ts", "in.vob"):
            with self.subTest(name):
                self.assert_film(self.h264(name, [2, 3] * 15), 30)

    def test_film_that_is_coded_as_fields_is_not_deinterlaced(self) -> None:
        self.assert_film(self.h264("in.ts", [2, 3] * 8, ":tff=1"), 16, "--deinterlace fields")

    def test_film_at_60_frames_a_second(self) -> None:
        self.assert_film(self.mpeg2("in.ts", [4, 6] * 8, "-r 60000/1001"), 16)

    def test_raw_output_states_the_films_rate(self) -> None:
        self.vpipe(self.mpeg2("in.m2v", [3, 2] * 15), "-o out.h264")
        self.vpipe("out.h264 -o out.mp4")
        self.assertEqual(self.probe("out.mp4")["r_frame_rate"], "24000/1001")

    def test_video_between_film_keeps_its_own_steps(self) -> None:
        fields = [3, 2] * 15 + [2] * 10 + [3, 2] * 5
        for source in (self.mpeg2("in.vob", fields), self.h264("in.h264", fields)):
            self.vpipe(source, "-o out.mp4")
            self.assertEqual(self.steps("out.mp4"), [2.5] * 30 + [2] * 9 + [2.5] * 10)

    def test_a_live_stream_is_even_too(self) -> None:
        stream = Path(self.mpeg2("in.ts", [3, 2] * 6)).read_bytes()
        self.vpipe("- --live -o out.ts", input=stream)
        self.assertEqual({step % 2.5 for step in self.steps("out.ts")}, {0})

    def test_a_stated_rate_overrules_the_flags(self) -> None:
        self.vpipe(self.h264("in.h264", [2, 3] * 15), "--input-rate 30000/1001 -o out.mp4")
        self.assertEqual(set(self.steps("out.mp4")), {2})


class Fields(BroadcastTest):
    def test_each_field_is_a_frame_at_its_own_time(self) -> None:
        for scan in ("tff", "bff"):
            source = self.generate("in.ts", INTERLACED.format(scan), f"-top {int(scan == 'tff')}")
            self.vpipe(source, "--deinterlace fields --qp 5 -o out.mp4")
            self.assertEqual(self.frame_times("out.mp4"), [round(n / 50, 3) for n in range(20)])
            stream = self.probe("out.mp4")
            self.assertEqual((stream["r_frame_rate"], stream["duration"]), ("50/1", "0.400000"))
            pictures = self.decode("out.mp4")
            for number in range(1, 19):
                luma = pictures[number * 1536 :][:1024]
                self.assertAlmostEqual(sum(luma) / 1024, 32 + 8 * number, delta=2)

    def test_a_configuration_and_a_live_stream(self) -> None:
        Path("a.toml").write_text('deinterlace = "fields"')
        source = self.generate("in.ts", INTERLACED.format("tff"))
        for arguments, rate in (("in.ts --no-deinterlace", "25/1"), ("- --live", "50/1")):
            Path("out.h264").write_bytes(
                self.vpipe(arguments, "--config a.toml -o -", input=source.read_bytes()).stdout
            )
            self.vpipe("out.h264 -o out.mp4")
            self.assertEqual(self.probe("out.mp4")["r_frame_rate"], rate)

    def test_progressive_video_stays_as_it_is(self) -> None:
        source = self.noise(4)
        self.assertEqual(
            self.vpipe(source, "--deinterlace fields -o -").stdout, self.vpipe(source, "-o -").stdout
        )
