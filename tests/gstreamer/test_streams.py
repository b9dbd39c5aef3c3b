"""What the element makes of its properties and caps."""

from pathlib import Path

import gst
from pipelines import BYTE_STREAM, FRAME, LIVE, SIDE, ElementTest, field, keys, nal_types, picture, raw_caps

RED, GREEN, BLUE = 200, 120, 40
# That colour in BT.709, as ITU-R defines it.
LUMA = 0.2126 * RED + 0.7152 * GREEN + 0.0722 * BLUE
Y, U, V = (
    round(16 + LUMA * 219 / 255),
    round(128 + (BLUE - LUMA) / 1.8556 * 224 / 255),
    round(128 + (RED - LUMA) / 1.5748 * 224 / 255),
)


def words_of(shift, *values):
    return [byte for value in values for byte in (value << shift).to_bytes(2, "little")]


# For each plane: the bytes that repeat, the pixels that they span, and the picture's rows for one of its own.
LAYOUTS = {
    "I420": [([Y], 1, 1), ([U], 2, 2), ([V], 2, 2)],
    "YV12": [([Y], 1, 1), ([V], 2, 2), ([U], 2, 2)],
    "NV12": [([Y], 1, 1), ([U, V], 2, 2)],
    "NV21": [([Y], 1, 1), ([V, U], 2, 2)],
    "YUY2": [([Y, U, Y, V], 2, 1)],
    "UYVY": [([U, Y, V, Y], 2, 1)],
    "Y42B": [([Y], 1, 1), ([U], 2, 1), ([V], 2, 1)],
    "Y444": [([value], 1, 1) for value in (Y, U, V)],
    "I420_10LE": [(words_of(2, Y), 1, 1), (words_of(2, U), 2, 2), (words_of(2, V), 2, 2)],
    "I422_10LE": [(words_of(2, Y), 1, 1), (words_of(2, U), 2, 1), (words_of(2, V), 2, 1)],
    "Y444_10LE": [(words_of(2, value), 1, 1) for value in (Y, U, V)],
    "P010_10LE": [(words_of(8, Y), 1, 1), (words_of(8, U, V), 2, 2)],
    "RGBP": [([value], 1, 1) for value in (RED, GREEN, BLUE)],
    "BGRP": [([value], 1, 1) for value in (BLUE, GREEN, RED)],
    "GBR": [([value], 1, 1) for value in (GREEN, BLUE, RED)],
    "GRAY8": [([round(LUMA)], 1, 1)],
} | {
    name: [([{"R": RED, "G": GREEN, "B": BLUE}.get(letter, 0) for letter in name], 1, 1)]
    for name in ("RGB", "BGR", "RGBx", "RGBA", "BGRx", "BGRA", "xRGB", "ARGB", "xBGR", "ABGR")
}


def padded(name, side):
    """That colour, with other bytes round each plane and row, and the meta that says where."""
    data, offsets, strides = b"", [], []
    for pattern, across, down in LAYOUTS[name]:
        row = bytes(pattern) * (side // across) + b"\xff" * 12
        data += b"\xff" * 20
        offsets.append(len(data))
        strides.append(len(row))
        data += row * (side // down)
    return data, (name, side, side, offsets, strides)


class Streams(ElementTest):
    def test_b_frames_keep_their_times_and_come_within_the_latency(self):
        pipeline = self.play("speed-preset=veryfast bframes=2 key-int-max=12 pass=qual")
        self.feed(pipeline, [0])
        self.assertTrue(pipeline.wait_for(gst.LATENCY))
        frames = pipeline.latency() // FRAME + 3
        self.feed(pipeline, range(1, frames))
        packets = [pipeline.pull() for _ in range(3)] + pipeline.finish()
        self.assertLess(frames, 40)

        times = [packet.pts for packet in packets]
        self.assertNotEqual(times, sorted(times))
        self.assertEqual(sorted(times), [number * FRAME for number in range(frames)])
        self.assertEqual({packet.duration for packet in packets}, {FRAME})
        self.assert_decodable_in_time(packets)
        self.assertEqual(keys(packets), list(range(0, frames, 12)))
        self.assert_close(self.decode(self.save(packets)), b"".join(map(picture, range(frames))), 3)

    def test_every_raw_format_is_read_by_its_meta(self):
        side = 16
        pipeline = self.play(LIVE)
        for number, name in enumerate(LAYOUTS):
            is_yuv = name[0] in "IYNUP"
            pipeline.set(pipeline.source, "caps", raw_caps(side, side, name, ",colorimetry=bt709" * is_yuv))
            data, meta = padded(name, side)
            pipeline.push(data, number * FRAME, FRAME, meta)
        shown, area = self.decode(self.save(pipeline.finish())), side * side
        for number, name in enumerate(LAYOUTS):
            planes = zip((Y, 128, 128) if name == "GRAY8" else (Y, U, V), (area, area // 4, area // 4))
            wanted = b"".join(bytes([value]) * size for value, size in planes)
            with self.subTest(name):
                self.assert_close(shown[number * len(wanted) :][: len(wanted)], wanted, 1)

    def test_colours_and_shape_reach_the_stream_and_the_caps(self):
        tags = ("width", "height", "sample_aspect_ratio", "color_range", "color_space", "color_transfer")
        for caps, stream, colorimetry in (
            (
                raw_caps(more=",colorimetry=1:4:5:1,pixel-aspect-ratio=4/3"),
                [SIDE, SIDE, "4:3", "pc", "smpte170m", "bt709"],
                "1:4:5:1",
            ),
            (raw_caps(31, 17, "RGB"), [32, 18, "1:1", "tv", "bt709", "iec61966-2-1"], "2:3:7:1"),
        ):
            (packet,) = self.play(LIVE, caps, source="videotestsrc num-buffers=1").rest()
            found = self.probe(self.save([packet]))
            self.assertEqual([found[tag] for tag in tags], stream)
            self.assertEqual([int(field(packet, side)) for side in ("width", "height")], stream[:2])
            self.assertEqual(field(packet, "colorimetry"), colorimetry)

    def test_hdr_is_tone_mapped_from_its_stated_peak_unless_it_is_kept(self):
        def shown(properties, peak):
            caps = raw_caps(
                16, 16, "P010_10LE", f",colorimetry=bt2100-pq,content-light-level=(string){peak}:200"
            )
            pipeline = self.play(f"{LIVE} {properties}", caps)
            pipeline.push(bytes(words_of(6, 724) * 256 + words_of(6, 512) * 128), 0, FRAME)  # 1,010 cd/m2.
            (packet,) = pipeline.finish()
            name = self.save([packet])
            tags = self.probe(name)["color_transfer"], field(packet, "colorimetry")
            return self.decode(name)[0], *tags, "content-light-level" in packet.caps

        self.assertEqual(shown("", 1000), (235, "bt709", "bt709", False))
        self.assertIn(shown("", 10000)[0], range(205, 230))
        self.assertEqual(shown("hdr=keep", 1000), (181, "smpte2084", "bt2100-pq", True))

    def test_alpha_shows_the_background_if_there_is_one_or_it_has_a_plane(self):
        clear_black = bytes([16] * 256 + [128] * 128 + [0] * 256)
        for pixels, data, properties, luma in (
            ("RGBA", bytes(1024), "", 16),
            ("RGBx", bytes(1024), "background=white", 16),
            ("ARGB", bytes(1024), "background=white", 235),
            ("A420", clear_black, "", 235),
            ("A420", clear_black, "background=#808080", 126),
        ):
            pipeline = self.play(f"{LIVE} {properties}", raw_caps(16, 16, pixels))
            pipeline.push(data, 0, FRAME)
            self.assertEqual(self.decode(self.save(pipeline.finish()))[0], luma, (pixels, properties))

    def test_downstream_chooses_the_profile_and_may_raise_the_level(self):
        for properties, wanted, profile, profile_idc in (
            ("", "", "high", 100),
            ("", ",profile=main", "main", 77),
            ("bframes=2", ",profile=constrained-baseline", "constrained-baseline", 66),
            ("", ",profile=baseline,level=(string)4", "baseline", 66),
            ("cabac=false", "", "constrained-baseline", 66),
        ):
            (packet,) = self.encode(f"speed-preset=ultrafast {properties}", downstream=BYTE_STREAM + wanted)
            sps = packet.data.split(b"\0\0\1\x67")[1]
            self.assertEqual((field(packet, "profile"), sps[0]), (profile, profile_idc))
            self.assertEqual(float(field(packet, "level")), 4 if "level" in wanted else sps[2] / 10)

    def test_both_stream_formats_hold_the_same_units(self):
        plain = self.encode(f"{LIVE} byte-stream=true", 2, downstream="video/x-h264")
        self.assertEqual([nal_types(packet) for packet in plain], [[9, 7, 8, 5], [9, 1]])
        self.assertNotIn("codec_data", plain[0].caps)
        _, sps, pps, *slices = b"".join(packet.data for packet in plain).split(b"\0\0\0\1")[1:]

        avc = self.encode(f"{LIVE} aud=false", 2, downstream="video/x-h264")
        self.assertEqual(
            [packet.data for packet in avc], [len(u).to_bytes(4, "big") + u for u in slices[::2]]
        )
        sets = bytes([0xE1, 0, len(sps)]) + sps + bytes([1, 0, len(pps)]) + pps
        self.assertEqual(field(avc[0], "codec_data"), f"01{sps[1:4].hex()}ff{sets.hex()}fdf8f800")

    def test_the_quantizer_and_the_bitrate_set_the_size(self):
        noise = [self.random.randbytes(len(picture(0))) for _ in range(6)]

        def bits(properties, frames):
            packets = self.step(self.play(f"{LIVE} {properties}"), range(frames), noise.__getitem__)
            return 8 * sum(len(packet.data) for packet in packets)

        for mode in ("quant", "qual"):
            self.assertGreater(
                bits(f"pass={mode} quantizer=15", 1), 1.5 * bits(f"pass={mode} quantizer=40", 1)
            )
        # The buffer starts nine tenths full, and five frames' time follows.
        most = 100_000 * (0.9 * 0.08 + 5 / 25)
        for mode in ("pass=cbr", "pass=qual quantizer=5"):
            self.assertTrue(most / 2 < bits(f"{mode} bitrate=100 vbv-buf-capacity=80", 6) <= most, mode)

    def test_an_mp4_holds_its_b_frames(self):
        self.succeed(
            f"gst-launch-1.0 videotestsrc num-buffers=6 pattern=ball ! {raw_caps()} ! tee name=t ! queue !",
            "vpipeh264enc device=cuda speed-preset=faster pass=quant quantizer=10 ! mp4mux ! filesink location=out.mp4",
            "t. ! queue ! filesink location=in.yuv",
        )
        self.assert_close(self.decode("out.mp4"), Path("in.yuv").read_bytes())
        self.assertEqual(self.frame_times("out.mp4"), [number / 25 for number in range(6)])

    def test_what_cannot_be_encoded_is_an_error(self):
        for reason, properties, downstream, data, meta in (
            ("cannot hold even blank pictures", "bitrate=1", BYTE_STREAM, picture(0), None),
            ("needs level 2.* only 1.1", "", f"{BYTE_STREAM},level=(string)1.1", picture(0), None),
            ("too small for its caps", "", BYTE_STREAM, picture(0)[:100], None),
            ("another format than its caps", "", BYTE_STREAM, *padded("NV12", SIDE)),
        ):
            pipeline = self.play(f"{LIVE} {properties}", downstream=downstream)
            pipeline.push(data, 0, FRAME, meta)
            self.assertRegex(pipeline.message(gst.ERROR), reason)
