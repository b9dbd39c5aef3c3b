"""HEVC, ten bits, HDR and lossless planes, with our encoder and with libx265."""

import io
from pathlib import Path

import numpy as np
import vpipe
from clips import ModuleTest, clip, joined
from harness import SEED
from PIL import Image


def planes(dtype, largest, frames=3):
    values = np.random.default_rng(SEED).integers(0, largest, (frames, 32, 48), endpoint=True)
    values[0, 0, :2] = 0, largest
    return values.astype(dtype)


class Ours(ModuleTest):
    encoder = "gpu"

    def options(self, **more):
        return {"codec": "hevc", "preset": "fast", "encoder": self.encoder, **more}

    def write(self, frames, name="out.mp4", **more):
        vpipe.write_video(name, frames, **self.options(**more))
        return self.probe(name)

    def encode(self, frames, **more):
        with vpipe.Encoder(48, 32, 24, **self.options(**more)) as encoder:
            for frame in frames:
                encoder.submit(frame)
            encoder.finish()
            Path("out.hevc").write_bytes(joined(encoder))
        return "out.hevc"

    def test_every_entry_point_takes_the_codec(self):
        frames, options = clip(), self.options(qp=16)
        vpipe.write_video("a.mp4", frames, **options)
        vpipe.write_videos(["b.mp4"], frames[None], **options)
        with vpipe.VideoWriter("c.mp4", **options) as one, vpipe.BatchWriter(["d.mp4"], **options) as many:
            for frame in frames:
                one.append(frame)
                many.append(frame[None])
        summary = vpipe.transcode("a.mp4", "e.mkv", **options)
        self.assertEqual(summary.encoder, self.encoder)
        for name in ("a.mp4", "b.mp4", "c.mp4", "d.mp4", "e.mkv", self.encode(frames, qp=16)):
            with self.subTest(name):
                self.assertEqual(self.probe(name)["profile"], "Main")
                self.assertEqual(self.codecs(name), ["hevc"])
                self.assertLess(np.abs(self.rgb(name) - frames).mean(), 3)

    def test_a_raw_name_or_format_chooses_the_codec(self):
        frames, options, file = clip(2), self.options(codec=None), io.BytesIO()
        vpipe.write_video(file, frames, format="hevc", **options)
        vpipe.write_video("a.hevc", frames, **options)
        vpipe.write_videos(["b.h265"], [frames], **options)
        vpipe.transcode("a.hevc", "c.265", **options)
        self.assertEqual({Path("a.hevc").read_bytes(), Path("b.h265").read_bytes()}, {file.getvalue()})
        self.assertEqual(self.codecs("c.265"), ["hevc"])
        self.refuses("stands for raw H.264", vpipe.write_video, "a.h264", frames, codec="h265")
        self.refuses("FLV carries only H.264", vpipe.write_videos, ["a.flv"], [frames], codec="hevc")

    def test_floats_keep_ten_bits(self):
        ramp = np.broadcast_to(np.linspace(0.5, 0.52, 48, dtype=np.float32), (2, 32, 48))
        self.assertEqual(self.write(ramp, qp=0)["profile"], "Main 10")
        luma = np.frombuffer(self.decode("out.mp4"), np.uint16)[:48]
        self.assertLess(np.abs(luma - (64 + 876 * ramp[0, 0])).max(), 1.6)
        self.assertEqual(self.write(ramp, bit_depth=8)["profile"], "Main")
        vpipe.transcode("out.mp4", "deep.mp4", **self.options(bit_depth=10))
        self.assertEqual(self.probe("deep.mp4")["profile"], "Main 10")
        vpipe.write_videos(["a.mp4", "b.mp4"], [clip(2), clip(2) / 255], **self.options())
        self.assertEqual([self.probe(name)["profile"] for name in ("a.mp4", "b.mp4")], ["Main", "Main 10"])

    def test_hdr_keeps_its_values_its_tags_and_its_grading(self):
        red = np.broadcast_to(np.float32([0.6, 0.3, 0.2]), (2, 32, 48, 3))
        grading = {"mastering_display": ("p3", 0.005, 1000), "light_levels": (900, 300)}
        for transfer, tag in (("pq", "smpte2084"), ("hlg", "arib-std-b67")):
            self.write(red, transfer=transfer, primaries="bt2020", qp=4, **grading)
            for name in ("out.mp4", self.encode(red, transfer=transfer, qp=4, **grading)):
                frame = self.describe(name, "-show_frames")["frames"][0]
                tags = [frame[key] for key in ("pix_fmt", "color_transfer", "color_primaries", "color_space")]
                self.assertEqual(tags, ["yuv420p10le", tag, "bt2020", "bt2020nc"])
                said = {key: value for data in frame["side_data_list"] for key, value in data.items()}
                found = [said[key] for key in ("red_x", "max_luminance", "max_content", "max_average")]
                self.assertEqual(found, ["34000/50000", "10000000/10000", 900, 300])
                luma = 64 + 876 * (0.2627 * 0.6 + 0.678 * 0.3 + 0.0593 * 0.2)
                self.assertAlmostEqual(np.frombuffer(self.decode(name), np.uint16)[0], luma, delta=1.6)

    def test_hdr_is_tone_mapped_on_request_and_for_h264(self):
        white = np.full((2, 32, 48, 3), 0.58, np.float32)  # It is 203 nits, which SDR shows as bright.
        for options in ({"hdr": "tonemap"}, {"codec": "h264", "encoder": "auto"}):
            stream = self.write(white, transfer="pq", light_levels=(1000, 400), **options)
            self.assertEqual([stream[key] for key in ("color_transfer", "color_space")], ["bt709", "bt709"])
            self.assertNotIn("side_data_list", stream)
            self.assertGreater(self.rgb("out.mp4").mean(), 200)

    def test_lossless_planes_come_back_exactly(self):
        for dtype, largest, depth, pixels in (
            (np.uint8, 255, None, "gray"),
            (np.bool_, 1, None, "gray"),
            (np.uint16, 4095, None, "gray12le"),
            (np.uint16, 1023, 10, "gray10le"),
        ):
            with self.subTest(dtype=dtype, depth=depth):
                frames = planes(dtype, largest, 5)
                self.assertEqual(self.write(frames, lossless=True, bit_depth=depth)["pix_fmt"], pixels)
                self.assertEqual(self.decode("out.mp4"), frames.tobytes())
                stated = depth or (12 if dtype is np.uint16 else None)
                self.assertEqual(
                    self.decode(self.encode(frames, lossless=True, bit_depth=stated)), frames.tobytes()
                )

    def test_lossless_takes_strided_planes_images_and_yuv(self):
        depths = planes(np.uint16, 4095, 5)
        turned = np.ascontiguousarray(depths.transpose(1, 2, 0)).transpose(2, 0, 1)
        for frames in (turned, [Image.fromarray(plane) for plane in depths]):
            self.write(frames, lossless=True)
            self.assertEqual(self.decode("out.mp4"), depths.tobytes())
        for yuv in (
            planes(np.uint8, 255, 3).reshape(2, 48, 48),
            planes(np.uint16, 1023, 3).reshape(2, 48, 48),
        ):
            self.write(yuv, lossless=True, pixel_format="i420")
            self.assertEqual(self.decode("out.mp4"), yuv.tobytes())

    def test_lossless_refuses_what_it_would_change(self):
        grey = planes(np.uint8, 255, 5)
        for reason, frames, options in (
            ("4096", planes(np.uint16, 4096, 5), {}),
            ("RGB", clip(), {}),
            ("floats", grey / 255, {}),
            ("scaled", grey, {"size": (24, 16)}),
            ("depth", planes(np.uint16, 255, 5), {"bit_depth": 8}),
            ("dtype", grey.astype(np.int32), {}),
            ("crf", grey, {"crf": 1}),
            ("codec = hevc", grey, {"codec": "h264"}),
        ):
            self.refuses(reason, self.write, frames, lossless=True, **options)

    def test_wrong_options_are_named(self):
        for reason, options in (
            ("codec is one of h264, hevc, h265", {"codec": "av1"}),
            ("needs `codec = hevc`", {"codec": "h264", "bit_depth": 10}),
            ("bit_depth. must be 8, 10 or 12", {"bit_depth": 16}),
            ("only for grey", {"bit_depth": 12}),
            ("transfer is one of", {"transfer": "log"}),
            ("light_levels describes HDR", {"light_levels": (1000, 400)}),
            ("light_levels is", {"transfer": "pq", "light_levels": 1000}),
            ("mastering_display is", {"transfer": "pq", "mastering_display": ("p3", 1000, 0.005)}),
        ):
            self.refuses(reason, vpipe.VideoWriter, "out.mp4", **self.options(**options))


class Libx265(Ours):
    encoder = "libx265"
