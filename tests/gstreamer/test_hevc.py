"""vpipeh265enc, with our encoder and with libx265."""

import re
from pathlib import Path

from pipelines import FRAME, SIDE, ElementTest, field, keys, picture, raw_caps

FAST = "speed-preset=veryfast"
DISPLAY = "34000:16000:13250:34500:7500:3000:15635:16450:10000000:50"
HDR = f",colorimetry=bt2100-pq,mastering-display-info=(string){DISPLAY},content-light-level=(string)900:300"


def unit_types(packet):
    return [unit[0] >> 1 for unit in packet.data.split(b"\0\0\1")[1:]]


def deep_picture(number):
    return b"".join((4 * sample + 1).to_bytes(2, "little") for sample in picture(number))


class Ours(ElementTest):
    element = "vpipeh265enc device=cuda"
    downstream = "video/x-h265,stream-format=byte-stream"

    def save(self, packets):
        Path("out.hevc").write_bytes(b"".join(packet.data for packet in packets))
        return "out.hevc"

    def test_b_frames_keep_their_times_and_the_caps_describe_the_stream(self):
        packets = self.encode(f"{FAST} bframes=2 key-int-max=6 qp=18", 8)
        self.assertEqual(sorted(packet.pts for packet in packets), [n * FRAME for n in range(8)])
        self.assert_decodable_in_time(packets)
        self.assertEqual(keys(packets), [0, 6])
        self.assertEqual(unit_types(packets[0])[:4], [35, 32, 33, 34])
        self.assert_close(self.decode(self.save(packets)), b"".join(map(picture, range(8))))
        self.assertEqual([field(packets[0], name) for name in ("profile", "tier")], ["main", "main"])
        self.assertEqual(round(30 * float(field(packets[0], "level"))), self.probe("out.hevc")["level"])

    def test_with_zerolatency_each_packet_comes_before_the_next_frame(self):
        packets = self.step(self.play(f"{FAST} tune=zerolatency crf=20 aud=false"), range(3))
        self.assertEqual([packet.pts for packet in packets], [0, FRAME, 2 * FRAME])
        self.assertEqual(len(unit_types(packets[1])), 1)

    def test_mp4mux_gets_hvc1_with_no_parser(self):
        for pixels, profile in (("I420", "Main"), ("P010_10LE", "Main 10")):
            source = f"gst-launch-1.0 videotestsrc num-buffers=3 ! {raw_caps(pixels=pixels)} !"
            self.succeed(source, self.element, FAST, "! mp4mux ! filesink location=out.mp4")
            stream = self.probe("out.mp4")
            self.assertEqual([stream[key] for key in ("codec_tag_string", "profile")], ["hvc1", profile])
            self.assertEqual(
                len(self.decode("out.mp4")), 3 * len(picture(0)) * (1 if pixels == "I420" else 2)
            )

    def encode_hdr(self, downstream=None):
        pipeline = self.play(f"{FAST} qp=10", raw_caps(SIDE, SIDE, "I420_10LE", HDR), downstream)
        self.feed(pipeline, range(2), deep_picture)
        return pipeline.finish()

    def test_hdr_keeps_its_ten_bits_and_its_metadata(self):
        packets = self.encode_hdr()
        self.assertEqual(field(packets[0], "profile"), "main-10")
        self.assertIn(DISPLAY, packets[0].caps)
        frame = self.describe(self.save(packets), "-show_frames")["frames"][0]
        self.assertEqual((frame["pix_fmt"], frame["color_transfer"]), ("yuv420p10le", "smpte2084"))
        said = {key: value for data in frame["side_data_list"] for key, value in data.items()}
        self.assertEqual((said["red_x"], said["max_content"]), ("34000/50000", 900))

    def test_hdr_is_tone_mapped_for_a_peer_that_takes_only_main(self):
        packets = self.encode_hdr(f"{self.downstream},profile=main")
        self.assertIsNone(re.search("mastering|bt2100", packets[0].caps))
        frame = self.describe(self.save(packets), "-show_frames")["frames"][0]
        self.assertEqual((frame["pix_fmt"], frame["color_transfer"]), ("yuv420p", "bt709"))
        self.assertNotIn("side_data_list", frame)

    def test_a_qp_and_a_crf_contradict_each_other(self):
        done = self.attempt(
            "gst-launch-1.0 videotestsrc num-buffers=1 !", self.element, "qp=20 crf=20 ! fakesink"
        )
        self.assertIn(b"qp and crf both set the quality", done.stderr)


class Libx265(Ours):
    element = "vpipeh265enc device=cpu"
