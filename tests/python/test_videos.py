"""vpipe.write_videos and vpipe.BatchWriter, judged by what each video gives alone."""

import io
import os
import resource
import shutil
import textwrap
from pathlib import Path

import numpy as np
import vpipe
from clips import ModuleTest, clip
from PIL import Image

FAST = {"preset": "fast"}


def batch_of(videos, frames=4, width=32, height=16):
    return np.stack([clip(frames, width, height, seed) for seed in range(videos)])


def names(count):
    return [f"{number}.mp4" for number in range(count)]


def alone(frames, **options):
    vpipe.write_video(file := io.BytesIO(), frames, **{**FAST, **options})
    return file.getvalue()


class WriteVideos(ModuleTest):
    def test_each_video_gets_the_bytes_that_it_gets_alone(self):
        for options in ({}, {"bitrate": "40k"}, {"low_latency": True, "size": (16, 16)}, {"device": "cpu"}):
            count, length = self.random.randint(2, 6), self.random.choice([2, 5, 11])
            batch = batch_of(count, length, self.random.randint(17, 33), self.random.randint(9, 17))
            order = self.random.choice([(0, 1, 2, 3, 4), (0, 1, 4, 2, 3), (0, 4, 1, 2, 3)])
            given = self.random.choice([batch, batch / 255, batch[::-1].copy()[::-1]]).transpose(order)
            with self.subTest(options, shape=given.shape, dtype=given.dtype):
                summaries = vpipe.write_videos(map(Path, names(count)), given, **FAST, **options)
                for name, frames, summary in zip(names(count), batch, summaries, strict=True):
                    self.assertEqual(Path(name).read_bytes(), alone(frames, **options))
                    self.assertEqual((summary.frames_out, summary.bytes), (length, os.path.getsize(name)))

    def test_videos_longer_than_an_encoder_holds(self):
        batch = batch_of(2, 160, 16, 16)
        vpipe.write_videos(names(2), batch, **FAST)
        self.assertEqual(self.files(), dict(zip(names(2), map(alone, batch))))

    def test_a_list_of_unlike_clips_with_their_own_sound_and_tags(self):
        clips = [clip(3), clip(5, 17, 31) / 255, clip(2, 16, 16)[..., 0], clip(4, 20, 12)]
        given = [[*map(Image.fromarray, clips[0])], clips[1].transpose(3, 0, 1, 2), clips[2], iter(clips[3])]
        sounds = np.sin(np.arange(4000) / 5).reshape(4, -1)
        tags = [{"title": "one"}, None, {"seed": 3}, {}]
        vpipe.write_videos(names(4), given, audio=sounds, sample_rate=8000, metadata=tags, **FAST)
        for name, frames, sound, own in zip(names(4), clips, sounds, tags):
            self.assertEqual(
                Path(name).read_bytes(), alone(frames, audio=sound, sample_rate=8000, metadata=own)
            )

    def test_mistakes_are_named_and_write_nothing(self):
        good = batch_of(3)
        Path("folder.mp4").mkdir()
        for reason, paths, batch, options in [
            (r"batch of shape \(3, 4, 16, 32, 3\) has 3 videos, but there are 2 paths", names(2), good, {}),
            ("batch has 3 videos, but there are 4 paths", names(4), list(good), {}),
            ("a list with a path for each video", "abc", good, {}),
            ("./0.mp4 is the path of two videos", [*names(2), "./0.mp4"], good, {}),
            ("regular file", [*names(2), "folder.mp4"], good, {}),
            ("a file's name, not None", [*names(2), None], good, {}),
            ("a batch's shape is", names(4), good[0], {}),
            ("may be .C, T, H, W.", names(3), good.transpose(0, 4, 1, 2, 3), {}),
            ("not generator", names(3), (frames for frames in good), {}),
            ("not 'int64'", names(3), [good[0], good[1], good[2].astype("i8")], {}),
            ("metadata has 1 items", names(3), good, {"metadata": [{}]}),
            ("text or a number", names(3), good, {"metadata": [{}, {}, {"a": None}]}),
            ("audio of shape .800,. has 800 items", names(3), good, {"audio": np.zeros(800)}),
            (r"value_range=\(-1, 1\)", names(3), good / 127.5 - 1, {}),
        ]:
            self.refuses(reason, vpipe.write_videos, paths, batch, **options)
        for reason, last in [("cannot write no/2.mp4: No such", "no/2.mp4"), ("must end in .mp4", "2.gif")]:
            self.refuses(reason, vpipe.write_videos, [*names(2), last], good, error=vpipe.Error)
        self.assertEqual(vpipe.write_videos([], []), [])

    def test_a_failure_leaves_only_whole_files(self):
        batch = batch_of(7, 2, 16, 16)
        sounds = [None] * 5 + ["missing.wav", None]
        with self.assertRaisesRegex(vpipe.Error, "missing.wav"):
            vpipe.write_videos(names(7), batch, audio=sounds, device="cpu", **FAST)
        self.assertNotIn("5.mp4", self.files())
        for name, data in self.files().items():
            self.assertEqual(data, alone(batch[names(7).index(name)], device="cpu"))

    def test_threads_and_open_files_do_not_grow_with_the_batch(self):
        script = """
            import os, numpy, vpipe
            most = {"task": 0, "fd": 0}
            def frames():
                yield from numpy.zeros((1, 16, 16, 3), "u1")
                for kind in most:
                    most[kind] = max(most[kind], len(os.listdir(f"/proc/self/{kind}")))
            paths = [f"{n}.mp4" for n in range(300)]
            vpipe.write_videos(paths, [frames() for _ in paths], preset="fast")
            print(*most.values())
        """
        threads, files = map(int, self.succeed(*self.script(textwrap.dedent(script))).stdout.split())
        self.assertEqual(len(list(Path().glob("*.mp4"))), 300)
        self.assertLess(threads, 30 + 3 * os.cpu_count())
        self.assertLess(files, 100)


class BatchWriter(ModuleTest):
    def test_each_episode_gets_the_bytes_that_it_gets_alone(self):
        for options in ({}, {"device": "cpu"}):
            steps = batch_of(3, 14, 19, 16).swapaxes(0, 1)
            paths = ["first.mp4", None, "other.mp4"]
            episodes, reused = {}, np.empty_like(steps[0])
            with vpipe.BatchWriter(paths, **FAST, **options) as writer:
                for number, step in enumerate(steps):
                    reused[...] = step
                    writer.append(self.random.choice([reused, list(reused), reused.transpose(0, 3, 1, 2)]))
                    reused[...] = 0
                    for index, path in enumerate(paths):
                        episodes.setdefault(path, []).append(step[index])
                        if self.random.random() < 0.3:
                            paths[index] = self.random.choice([None, *[f"{index}-{number}.mp4"] * 3])
                            writer.restart(index, paths[index])
            expected = {path: alone(frames, **options) for path, frames in episodes.items() if path}
            self.assertEqual(self.files(), expected)
            counts = [summary and summary.frames_out for summary in writer.close()]
            self.assertEqual(counts, [len(episodes[path]) if path in expected else None for path in paths])
            for path in expected:
                os.remove(path)

    def test_an_episode_starts_at_0_and_a_reused_path_gets_the_later_one(self):
        steps = batch_of(2, 5).swapaxes(0, 1)
        with vpipe.BatchWriter(names(2), 10, **FAST) as writer:
            for step, time in zip(steps, [7, 7.5, None, 8, 8.25]):
                writer.append(step, time)
                if time == 7.5:
                    writer.restart(1, "1.mp4", metadata={"title": "second"})
            writer.wait()
            self.assertEqual(self.frame_times("1.mp4"), [0, 0.5])
        self.assertEqual(self.frame_times("0.mp4"), [0, 0.5, 0.6, 1, 1.25])
        self.assertEqual(self.frame_times("1.mp4"), [0, 0.4, 0.65])
        self.assertEqual(self.describe("1.mp4")["format"]["tags"]["title"], "second")

    def test_a_refused_step_changes_nothing(self):
        steps = batch_of(2, 2).swapaxes(0, 1)
        with vpipe.BatchWriter(names(2), **FAST) as writer:
            self.refuses("has 1 frames, but there are 2 paths", writer.append, steps[0, :1])
            self.assertEqual(self.files(), {})
            writer.append(steps[0])
            for reason, call, *arguments in [
                ("30x16, but the video is 32x16", writer.append, [steps[1, 0], steps[1, 1, :, :30]]),
                ("a step's shape is", writer.append, steps),
                ("time must rise", writer.append, steps[1], -1),
                ("index must be from 0 to 1", writer.restart, 2, "new.mp4"),
                ("no flag", writer.restart, np.True_, "new.mp4"),
                ("0.mp4 is the path of two videos", writer.restart, 1, "0.mp4"),
            ]:
                with self.subTest(reason), self.assertRaisesRegex(vpipe.UsageError, reason):
                    call(*arguments)
            writer.append(steps[1])
        self.assertEqual(self.files(), dict(zip(names(2), map(alone, steps.swapaxes(0, 1)))))
        self.refuses("the writer is closed", writer.append, steps[0])

    def test_an_exception_leaves_what_was_appended(self):
        batch = batch_of(2, 3)
        Path("0.mp4").write_bytes(b"earlier")
        with self.assertRaises(KeyError), vpipe.BatchWriter(names(2), **FAST) as writer:
            for step in batch.swapaxes(0, 1):
                writer.append(step)
            raise KeyError
        expected = {"0.mp4": b"earlier", "0.part.mp4": alone(batch[0]), "1.mp4": alone(batch[1])}
        self.assertEqual(self.files(), expected)

    def test_a_video_that_fails_stops_no_other(self):
        batch = batch_of(2, 3)
        Path("gone").mkdir()
        with vpipe.BatchWriter(["gone/0.mp4", "1.mp4"], **FAST) as writer:
            shutil.rmtree("gone")
            with self.assertRaisesRegex(vpipe.Error, "gone/0.mp4"):
                writer.append(batch[:, 0])
            writer.append(batch[:, 1])
            writer.restart(0, "0.mp4")
            writer.append(batch[:, 2])
        self.assertEqual(self.files(), {"0.mp4": alone(batch[0, 2:]), "1.mp4": alone(batch[1])})

    def test_more_videos_than_a_process_may_hold_files(self):
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        self.addCleanup(resource.setrlimit, resource.RLIMIT_NOFILE, limits)
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
        batch = batch_of(100, 3, 16, 16)
        paths = [f"{number}.{('mp4', 'mkv', 'h264')[number % 3]}" for number in range(100)]
        with vpipe.BatchWriter(paths, low_latency=True, **FAST) as writer:
            for step in batch.swapaxes(0, 1):
                writer.append(step)
        self.assertEqual(len(self.files()), 100)
        for number in (0, 1, 2, 99):
            vpipe.write_video(other := f"alone-{paths[number]}", batch[number], low_latency=True, **FAST)
            self.assertEqual(self.decode(paths[number]), self.decode(other))
