"""vpipe.VideoWriter, judged by FFmpeg and by vpipe.write_video."""

import gc
import io
import itertools
from pathlib import Path

import numpy as np
import vpipe
from clips import ModuleTest, clip
from PIL import Image


def writer(output="out.mp4", *arguments, **options):
    return vpipe.VideoWriter(output, *arguments, **{"preset": "fast", **options})


def whole(frames, *arguments, **options):
    vpipe.write_video(file := io.BytesIO(), frames, *arguments, **{"preset": "fast", **options})
    return file.getvalue()


class Writer(ModuleTest):
    def test_any_way_of_appending_gives_the_bytes_of_write_video(self):
        sound = {"audio": np.sin(np.arange(3000) / 5), "sample_rate": 8000}
        for options in ({}, {"bitrate": "50k", **sound}, {"device": "cpu"}, {"size": (24, 0)}):
            frames = clip(9, self.random.randint(30, 50), self.random.randint(17, 33))
            with (
                self.subTest(list(options), shape=frames.shape),
                writer("out.mp4", 29.97, **options) as video,
            ):
                reused, done = np.empty_like(frames[0]), 0
                while done < len(frames):
                    count = self.random.choice([1, 1, 3])
                    if count == 1:
                        reused[...] = frames[done]
                        append = self.random.choice([video.append, video.append_data, video.write])
                        append(self.random.choice([reused, Image.fromarray(reused)]))
                        reused[...] = 0
                    else:
                        video.extend(frames[done : done + count])
                    done += count
                self.assertFalse(Path("out.mp4").exists())
                self.assertEqual(video.release().frames_out, 9)
                self.assertEqual(Path("out.mp4").read_bytes(), whole(frames, 29.97, **options))
            Path("out.mp4").unlink()

    def test_frames_are_shown_at_their_times(self):
        for name, start in [("out.mp4", 0), ("out.mp4", 1.8e9), ("out.mkv", -3)]:
            steps = self.random.choices([None, 0.004, 0.02, 0.3], k=19)
            times = [0, *itertools.accumulate(step or 0.1 for step in steps)]
            with self.subTest(name, steps=steps):
                with writer(name, 10) as video:
                    for frame, step, time in zip(clip(20, 16, 16), [1, *steps], times):
                        video.append(frame, start + time if step else None)
                np.testing.assert_allclose(self.frame_times(name), times, atol=0.0011)

    def test_a_first_frame_with_no_time_is_at_0(self):
        with writer("out.mp4", 10) as video:
            for frame, time in zip(clip(3), [None, 2, None]):
                video.append(frame, time)
        self.assertEqual(self.frame_times("out.mp4"), [0, 2, 2.1])

    def test_a_refused_frame_changes_nothing(self):
        frames = clip(3)
        with writer() as video:
            self.refuses("not list", video.append, [1, 2])
            video.append(frames[0])
            for reason, frame, time in [
                ("46x32, but the video is 48x32", frames[1, :, :46], None),
                ("not 'int64'", frames[1].astype("i8"), 7),
                ("time must rise, but 0.0 follows 0", frames[1], 0),
                ("number of seconds, not nan", frames[1], float("nan")),
                ("number of seconds, not '3'", frames[1], "3"),
                ("time is in seconds", frames[1], 4e7),
            ]:
                self.refuses(reason, video.append, frame, time)
            video.extend(iter(frames[1:]))
        self.assertEqual(Path("out.mp4").read_bytes(), whole(frames))
        self.assertTrue(video.closed)
        self.assertIs(video.close(), video.summary)
        self.refuses("the writer is closed", video.append, frames[0])

    def test_mistakes_are_named_when_it_opens(self):
        for reason, options in [
            ("(?i)crf", {"crf": 99}),
            ("not 'quality'", {"quality": 5}),
            ("fps", {"fps": 0}),
            ("size is .width, height.", {"size": 720}),
            ("device is", {"device": "gpu"}),
        ]:
            self.refuses(reason, writer, "out.mp4", **options)
        self.refuses("cannot write no/", writer, "no/out.mp4", error=vpipe.Error)

    def test_an_exception_leaves_what_was_appended_and_replaces_no_file(self):
        frames = clip(5)
        for name, error in [("out.mp4", KeyError), ("out.part.mp4", KeyboardInterrupt)]:
            with self.assertRaises(error), writer() as video:
                video.extend(frames := frames[1:])
                raise error
            self.assertEqual(Path(name).read_bytes(), whole(frames))
            self.assertFalse(video.summary.complete)
        self.assertEqual([len(self.rgb(name)) for name in sorted(self.files())], [4, 3])

    def test_no_frame_leaves_no_file(self):
        with self.assertLogs("vpipe", "WARNING"):
            self.assertIsNone(writer().close())
        self.assertEqual(self.files(), {})

    def test_collection_closes_it(self):
        writer().extend(clip(3))
        gc.collect()
        self.assertEqual(self.files(), {"out.mp4": whole(clip(3))})

    def test_heavy_clipping_warns(self):
        with self.assertWarns(vpipe.ClippingWarning) as caught, writer() as video:
            video.append(clip(1)[0] / 127.5 - 1)
        self.assertEqual(Path(caught.filename).name, "test_writer.py")
