"""vpipe.write_video, judged by FFmpeg."""

import io
import json
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import vpipe
from clips import ModuleTest, clip, stream
from PIL import Image


def write(output, frames, *arguments, **options):
    return vpipe.write_video(output, frames, *arguments, **{"preset": "fast", **options})


def clapper(seconds=2, rate=48000):
    """25 fps. From 0.4 s on, it flashes and beeps once a second."""
    number = np.arange(25 * seconds) % 25
    frames = np.broadcast_to(
        ((number >= 10) & (number <= 12)).astype("f4")[:, None, None], (len(number), 16, 16)
    )
    time = np.arange(seconds * rate) / rate
    return frames, np.sin(6000 * time) * (abs(time % 1 - 0.46) < 0.06) / 2


class Pipe(io.RawIOBase):
    """It cannot seek, and takes a little at a time."""

    def __init__(self):
        self.data = b""

    def write(self, data):
        self.data += data[:100]
        return min(len(data), 100)


class Pictures(ModuleTest):
    def test_a_player_shows_the_colours_that_went_in(self):
        colours = [(200, 30, 40), (20, 180, 60), (30, 50, 220), (0, 0, 0), (255, 255, 255)]
        frames = np.broadcast_to(np.array(colours, np.uint8)[:, None, None], (5, 32, 48, 3))
        for options, tags in [
            ({}, ["bt709", "tv"]),
            ({"matrix": "bt601", "full_range": True}, ["smpte170m", "pc"]),
            ({"device": "cpu"}, ["bt709", "tv"]),
        ]:
            with self.subTest(options):
                write("out.mp4", frames, qp=8, **options)
                self.assertLessEqual(abs(self.rgb("out.mp4") - frames).max(), 2)
                self.assertEqual([*map(self.probe("out.mp4").get, ("color_space", "color_range"))], tags)

    def test_odd_sizes_and_fractional_rates(self):
        frames = clip(4, 47, 31)
        for fps, stated in [(29.97, "30000/1001"), (Fraction(25, 2), "25/2")]:
            summary = write("out.mp4", frames, fps, qp=8)
            self.assertEqual((summary.frames_out, summary.bytes), (4, Path("out.mp4").stat().st_size))
            self.assertEqual(self.probe("out.mp4")["avg_frame_rate"], stated)
        self.assertLess(abs(self.rgb("out.mp4")[:, :31, :47] - frames).mean(), 2.5)

    def test_any_layout_of_the_same_pixels_gives_the_same_bytes(self):
        frames = clip(2)
        expected = stream(frames)
        for _ in range(12):
            name = self.random.choice(["rgb", "bgr", "rgba", "bgra"])
            view = frames[..., [{"r": 0, "g": 1, "b": 2, "a": 1}[letter] for letter in name]]
            low, high = self.random.choice([(0, 1), (-1, 1), (0, 255)])
            dtype = self.random.choice([np.uint8, np.float16, np.float32])
            view = view if dtype == np.uint8 else (low + view / 255 * (high - low)).astype(dtype)
            view = np.ascontiguousarray(view.transpose(self.random.choice([(0, 1, 2, 3), (0, 3, 1, 2)])))
            if self.random.random() < 0.7:
                order, steps = self.random.sample(range(4), 4), self.random.choices([1, 1, 2, -1], k=4)
                room = np.zeros([view.shape[axis] * abs(steps[axis]) for axis in order], dtype)
                spread = room.transpose(np.argsort(order))[tuple(slice(None, None, step) for step in steps)]
                spread[...] = view
                view = spread
            with self.subTest(name=name, dtype=dtype, shape=view.shape, strides=view.strides):
                given = self.random.choice([view, iter(view)])
                self.assertEqual(stream(given, pixel_format=name, value_range=(low, high)), expected)

    def test_doubles_images_and_a_batch_of_one(self):
        frames, sound = clip(3), np.sin(np.arange(2000) / 5).reshape(2, -1)
        images = [Image.fromarray(frame) for frame in frames]
        expected = stream(frames, format="mp4", audio=sound, sample_rate=8000)
        for same in (frames / 255, frames[None], images, list(frames[:, None])):
            self.assertEqual(stream(same, format="mp4", audio=sound[None], sample_rate=8000), expected)
        palette = images[0].quantize()
        self.assertEqual(stream([palette]), stream([np.array(palette.convert("RGB"))]))

    def test_alpha_is_ignored_unless_there_is_a_background_or_it_is_an_images(self):
        colours = clip(2)
        alpha = np.broadcast_to(np.linspace(0, 255, 48).astype(np.uint8)[:, None], (2, 32, 48, 1))
        rgba = np.concatenate([colours, alpha], axis=3)
        self.assertEqual(stream(rgba), stream(colours))
        images = [Image.fromarray(frame) for frame in rgba]
        first = np.ascontiguousarray(rgba.transpose(0, 3, 1, 2))
        for frames, options, ground in (
            (images, {}, (255, 255, 255)),
            (images, {"background": "Black"}, (0, 0, 0)),
            (rgba, {"background": (0, 90, 200)}, (0, 90, 200)),
            (first / np.float32(255), {"background": "#f00"}, (255, 0, 0)),
            (first.astype(np.uint16)[..., ::-1].copy()[..., ::-1] * 257, {"background": "lime"}, (0, 255, 0)),
        ):
            write("out.mp4", frames, qp=1, **options)
            wanted = colours * (alpha / 255) + np.array(ground) * (1 - alpha / 255)
            self.assertLess(abs(self.rgb("out.mp4") - wanted).mean(), 2.5, options)
        for wrong in ("random", "plaid", (1, 2), (0, 0, 256), (0.5, 0.5, 0.5)):
            self.refuses("background", write, "new.mp4", rgba, background=wrong)

    def test_deep_images_keep_their_picture(self):
        grey = clip(2)[..., 0]
        grey[0] //= 64  # It fades in.
        for name, values in (
            ("I;16", grey.astype("<u2") * 257),
            ("I;16B", (grey.astype("<u2") * 257).astype(">u2")),
            ("I", grey.astype(np.int32) * 257),
            ("I", grey.astype(np.int32)),
            ("F", grey / np.float32(255)),
            ("F", grey.astype(np.float32)),
        ):
            write("out.mp4", [Image.frombytes(name, (48, 32), frame.tobytes()) for frame in values], qp=1)
            self.assertLess(abs(self.rgb("out.mp4") - grey[..., None]).max(), 4, name)

    def test_grey_and_yuv(self):
        grey = clip(2)[..., 0]
        write("grey.mp4", grey, qp=4)
        self.assertLess(abs(self.rgb("grey.mp4") - grey[..., None]).mean(), 1)
        i420 = clip(2, 48, 48)[..., 1].copy()
        nv12 = i420.copy()
        nv12[:, 32:] = i420[:, 32:].reshape(2, 2, -1).transpose(0, 2, 1).reshape(2, 16, 48)
        Path("out.h264").write_bytes(stream(i420, pixel_format="i420", qp=4))
        self.assertEqual(stream(nv12, pixel_format="nv12", qp=4), Path("out.h264").read_bytes())
        self.assertLess(
            abs(np.frombuffer(self.decode("out.h264"), "u1") - i420.ravel().astype(int)).mean(), 1
        )

    def test_heavy_clipping_warns(self):
        frames = clip(2).astype("f4") / 127.5 - 1
        for given, options in [(iter(frames), {}), (frames, {"value_range": (0, 1)}), (frames * 9, {})]:
            with self.assertWarnsRegex(vpipe.ClippingWarning, "value_range") as caught:
                stream(given, **options)
            self.assertEqual(Path(caught.filename).name, "clips.py")
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            stream(frames, value_range=(-1, 1))

    def test_a_clip_of_floats_up_to_255_is_refused(self):
        self.refuses(r"pass value_range=\(0, 255\)", write, "out.mp4", clip(4).astype("f4"))
        with vpipe.VideoWriter("out.mp4") as video:
            self.refuses(r"pass value_range=\(-1, 1\)", video.extend, clip(4) / 127.5 - 1)
        self.assertEqual(self.files(), {})

    def test_a_clip_from_minus_1_to_1_is_refused(self):
        frames, pipe = clip(40, 64, 48) / 127.5 - 1, Pipe()
        for given in (frames, frames.astype("f2").transpose(3, 0, 1, 2)[None], list(frames), [list(frames)]):
            for output in ("out.mp4", pipe):
                self.refuses(r"span -0\.\d+ to 0\.\d+: pass value_range=\(-1, 1\)", write, output, given)
        self.assertEqual(pipe.data, b"")

    def test_a_clip_that_only_overshoots_is_taken(self):
        frames = (clip(2) - 18.0) / 220 * 1.1 - 0.05
        frames[0, 0, :3] = [[-1], [np.nan], [-np.inf]]
        self.assertEqual(stream(frames), stream(np.nan_to_num(frames).clip(0, 1)))

    def test_a_models_output_as_it_comes(self):
        frames = clip(5)
        images, expected = [Image.fromarray(frame) for frame in frames], stream(frames)
        turned = frames.transpose(3, 0, 1, 2)
        for same in ([images], [frames], (list(frames),), [turned], turned[None] / 255):
            self.assertEqual(stream(same), expected)
        self.assertEqual(stream(frames[None, None, ..., 0]), stream(frames[..., 0]))
        four = frames[:4].transpose(3, 0, 1, 2)[None]
        self.refuses("may be .C, T, H, W.", write, "out.mp4", four)
        self.assertEqual(stream(four, pixel_format="rgb"), stream(frames[:4]))
        self.refuses("a list of 2 clips is a batch", write, "out.mp4", [images, images])

    def test_size_and_fit(self):
        frames = np.full((2, 32, 64, 3), 200, np.uint8)
        frames[:, :, :8] = 100
        for size, fit, expected in [
            ((32, 0), None, (32, 16, "1:1")),
            ("16p", None, (32, 16, "1:1")),
            ("720p", None, (64, 32, "1:1")),
            ("32x32", None, (32, 32, "2:1")),
            ((31, 31), "stretch", (32, 32, "1:1")),
        ]:
            write("out.mp4", frames, size=size, fit=fit)
            found = {"sample_aspect_ratio": "1:1", **self.probe("out.mp4")}
            self.assertEqual((found["width"], found["height"], found["sample_aspect_ratio"]), expected)
        for fit, corner, side in [("contain", 0, 100), ("cover", 200, 200), ("stretch", 100, 100)]:
            write("out.mp4", [frames[0], frames[1, ::2, ::2]], size=(32, 32), fit=fit, qp=4)
            shown = self.rgb("out.mp4", 32, 32)[..., 0, 1]
            np.testing.assert_allclose(shown[:, [0, 16]], [[corner, side]] * 2, atol=4, err_msg=fit)

    def test_another_librarys_gpu_tensor_is_asked_for_a_copy_on_the_host(self):
        frames = clip()

        class Foreign:
            """It poses as a tensor on a GPU, of a library that knows DLPack 1.0."""

            def __dlpack__(self, *, stream=None, dl_device=None, copy=None):
                assert (dl_device, copy) == ((1, 0), True)
                return frames.__dlpack__()

        class OldTensor:
            def __dlpack__(self, *, stream=None):
                return frames.__dlpack__()

        np.testing.assert_equal(np.from_dlpack(vpipe._tensors._HostCopy(Foreign())), frames)
        self.refuses("move it there first", np.from_dlpack, vpipe._tensors._HostCopy(OldTensor()))

    def test_more_frames_than_an_encoder_holds(self):
        for device in ("cuda", "cpu"):
            write("out.mp4", clip(160, 16, 16), device=device)
            self.assertEqual(self.frame_times("out.mp4"), [round(n / 24, 3) for n in range(160)])


class Sound(ModuleTest):
    def test_samples_are_in_sync(self):
        for name, rate, shape in [
            ("mono.mp4", 16000, lambda sound: sound),
            ("planar.mp4", 44100, lambda sound: np.stack([sound, sound]).astype("f4")),
            ("resampled.mov", 96000, lambda sound: (np.stack([sound] * 2, axis=1) * 32767).astype("i2")),
        ]:
            with self.subTest(name):
                frames, sound = clapper(rate=rate)
                write(name, frames, 25, audio=shape(sound), sample_rate=rate)
                self.assertEqual(self.codecs(name), ["h264", "aac"])
                self.assert_in_sync(name, 2, within=0.002)

    def test_another_files_audio_is_in_sync_and_cut_with_the_video(self):
        for name, options in [("copied.mp4", "-c:a aac"), ("converted.mkv", "-c:a pcm_s16le")]:
            with self.subTest(name):
                write("out.mp4", clapper()[0], 25, audio=self.clapper(name, options, seconds=3))
                self.assert_in_sync("out.mp4", 2, within=0.002)
                self.assertAlmostEqual(float(self.describe("out.mp4")["format"]["duration"]), 2, delta=0.002)

    def test_sound_far_longer_or_shorter_than_the_video(self):
        for seconds, expected in [(0.1, 0.1), (100, 0.25)]:
            sound = np.zeros(int(8000 * seconds))
            sound[5] = np.nan
            write("out.mp4", clip(), audio=sound, sample_rate=8000)
            durations = [float(track["duration"]) for track in self.describe("out.mp4")["streams"]]
            np.testing.assert_allclose(durations, [0.25, expected], atol=0.002)


class Outputs(ModuleTest):
    def test_file_objects(self):
        frames, sound = clapper(1)
        memory, pipe = io.BytesIO(), Pipe()
        memory.write(b"before")
        for output in ("out.mp4", memory, pipe):
            write(output, frames, 25, audio=sound, sample_rate=48000)
        whole = Path("out.mp4").read_bytes()
        self.assertEqual(memory.getvalue(), b"before" + whole)
        self.assertLess(whole.index(b"moov"), whole.index(b"mdat"))
        self.assertIn(b"moof", pipe.data)
        Path("piped.mp4").write_bytes(pipe.data)
        self.assertEqual(self.decode("piped.mp4"), self.decode("out.mp4"))
        self.assert_in_sync("piped.mp4", 1)

    def test_tags(self):
        tags = {"title": "Café", "comment": "a cat\non a mat", "prompt": "{'a': 1}" * 9000, "seed": 7}
        for name, count in [("usual.mp4", 2), ("own.mp4", 4), ("own.mov", 4), ("own.mkv", 4)]:
            given = dict(list(tags.items())[:count])
            write(name, clip(2), metadata=given)
            found = {key.lower(): value for key, value in self.describe(name)["format"]["tags"].items()}
            self.assertEqual([found[key] for key in given], [*map(str, given.values())], name)
        with self.assertLogs("vpipe", "WARNING") as logs:
            write("out.ts", clip(2), metadata={"seed": 7})
        self.assertIn("no place for the tags seed", logs.output[0])

    def test_a_summary_as_a_dictionary(self):
        figures = json.loads(json.dumps(write("out.mp4", clip(2), preset="p2", bitrate="2M").to_dict()))
        self.assertEqual((figures["frames_out"], figures["bytes"]), (2, Path("out.mp4").stat().st_size))

    def test_a_failure_leaves_no_half_file(self):
        def frames():
            yield from clip(3)
            raise KeyError("mine")

        class Full:
            def write(self, data):
                raise OSError("no room")

        Path("out.mp4").write_bytes(b"earlier")
        memory = io.BytesIO()
        for output in ("out.mp4", memory):
            self.refuses("mine", write, output, frames(), error=KeyError, low_latency=True)
        self.assertEqual(memory.getvalue(), b"")
        self.refuses("no room", write, Full(), clip(2), error=OSError)

    def test_mistakes_are_named(self):
        good, sound = clip(2), np.zeros(800)
        for reason, frames, options in [
            ("not 'int64'", good.astype("i8"), {}),
            ("may be .C, T, H, W.", np.zeros((3, 1, 32, 48), "u1"), {}),
            ("DLPack cannot carry", good.astype(object), {}),
            ("may be one frame", good[0], {}),
            ("frames first", np.zeros((3, 9, 32, 48), "u1"), {}),
            ("is a batch", np.stack([good, good]), {}),
            ("channels='first'", np.zeros((2, 3, 16, 4), "u1"), {}),
            ("where C is 4", good, {"pixel_format": "rgba"}),
            ("no picture", good[:0], {}),
            ("no frames", [], {}),
            ("not list", good.tolist(), {}),
            ("46x32, but the video is 48x32", [good[0], good[1, :, :46]], {}),
            ("H . 3 / 2", good[..., 0], {"pixel_format": "nv12"}),
            ("value_range", good, {"value_range": (1, 1)}),
            ("metadata is a dict", good, {"metadata": "all"}),
            ("a key of metadata", good, {"metadata": {1: "a"}}),
            ("text or a number", good, {"metadata": {"a": "\0"}}),
            ("a side of size", good, {"size": (-2, 16)}),
            ("fit is one of contain", good, {"size": (16, 16), "fit": "fill"}),
            ("fps", good, {"fps": float("nan")}),
            ("not 'cfr'", good, {"cfr": 20}),
            ("crf cannot be 'high'", good, {"crf": "high"}),
            ("(?i)crf", good, {"crf": 99}),
            ("preset is one of ultrafast", good, {"preset": "quick"}),
            ("device is", good, {"device": "gpu"}),
            ("cannot run on the device cpu", good, {"device": "cpu", "encoder": "gpu"}),
            ("need their sample_rate", good, {"audio": sound}),
            ("sample rate is from", good, {"audio": sound, "sample_rate": 0}),
            ("1 to 8 channels", good, {"audio": sound.reshape(20, 40), "sample_rate": 8000}),
            ("N above 0", good, {"audio": sound[:0], "sample_rate": 8000}),
            ("no tensor must be a file", good, {"audio": list(sound), "sample_rate": 8000}),
            ("not int64", good, {"audio": sound.astype("i8"), "sample_rate": 8000}),
            ("no place for audio", good, {"audio": sound, "sample_rate": 8000, "format": "h264"}),
        ]:
            self.refuses(reason, write, "out.mp4", frames, **options)
        self.refuses("binary", write, io.StringIO(), good)
        self.refuses("HLS", write, io.BytesIO(), good, format="hls", error=vpipe.Error)
        self.refuses("cannot write no/", write, b"no/\xff.mp4", good, error=vpipe.Error)
        self.refuses("has no audio", write, "out.mp4", good, audio=self.noise(1), error=vpipe.Error)
