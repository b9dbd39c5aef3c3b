"""Tensors of PyTorch and CuPy, which need a GPU."""

import concurrent.futures
import dataclasses
import importlib.util
import signal
import time
import unittest
from pathlib import Path

import numpy as np
import vpipe
from clips import ModuleTest, clip, joined, stream

CYCLES_A_SECOND = 2_000_000_000
FRAMES = clip(12, 320, 240)


def setUpModule():
    if "emulated" in vpipe.info()["build"] or "not usable" in vpipe.info()["cuda:0"]:
        raise unittest.SkipTest("there is no real GPU")


class WithLibrary:
    """The cases that both libraries share. `xp` is the library."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        try:
            cls.xp = importlib.import_module(cls.library)
        except ImportError:
            raise unittest.SkipTest(f"{cls.library} is not installed") from None
        cls.expected = stream(FRAMES)

    def test_any_layout_gives_the_bytes_of_the_host(self):
        planar = np.ascontiguousarray(FRAMES.transpose(0, 3, 1, 2))
        wide = self.upload(FRAMES.repeat(2, 2))
        turned = self.upload(np.ascontiguousarray(FRAMES.swapaxes(1, 2))).swapaxes(1, 2)
        floats = [self.upload((planar / 255).astype(dtype)) for dtype in ("f2", "f4")]
        for frames in (self.upload(FRAMES), self.upload(planar), wide[:, :, ::2], turned, *floats):
            with self.subTest(shape=frames.shape, dtype=frames.dtype):
                self.assertEqual(stream(frames), self.expected)
                self.assertEqual(stream(iter(frames)), self.expected)

    def test_a_frame_filled_behind_a_slow_kernel_and_overwritten_at_once(self):
        frames = self.upload(FRAMES)
        frame = self.xp.zeros_like(frames[0])
        for _ in range(2):  # The second time, nothing waits for a kernel to be loaded.
            with self.on(side := self.new_stream()), vpipe.Encoder(320, 240, 24, preset="fast") as encoder:
                for source in frames:
                    self.spin(0.02)
                    frame[...] = source
                    encoder.submit(frame)
                    frame[...] = 0
                was_ahead = not self.is_idle(side)
                encoder.finish()
                self.assertEqual(joined(encoder), self.expected)
            self.synchronize()
        self.assertTrue(was_ahead, "submit waited for the stream")

    def test_a_tensor_of_another_stream_dropped_at_once(self):
        frames = self.upload(FRAMES)
        home, side = self.new_stream(), self.new_stream()
        with vpipe.Encoder(320, 240, 24, preset="fast") as encoder:
            for source in frames:
                with self.on(home):
                    frame = source + 0
                home.synchronize()
                with self.on(side):
                    self.spin(0.02)
                    encoder.submit(frame)
                del frame
                with self.on(home):
                    self.xp.zeros_like(source)
            encoder.finish()
            self.assertEqual(joined(encoder), self.expected)

    def test_ctrl_c_behind_a_long_kernel(self):
        frames, seconds = self.upload(FRAMES), 3
        self.addCleanup(
            signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, signal.default_int_handler)
        )
        self.addCleanup(self.synchronize)
        stream(frames)
        with self.on(side := self.new_stream()):
            self.spin(seconds)
            for call in (
                lambda: vpipe.write_video("out.mp4", frames, preset="fast"),
                lambda: vpipe.write_videos(["out.mp4"], frames[None], preset="fast"),
                lambda: vpipe.analyze(frames),
            ):
                with self.assertRaises(KeyboardInterrupt):
                    signal.setitimer(signal.ITIMER_REAL, 0.2)
                    call()
        self.assertEqual(stream(frames), self.expected)
        self.assertFalse(self.is_idle(side), "something waited for the kernel")
        self.assertEqual(self.files(), {})

    def test_a_batch_made_behind_a_slow_kernel_gives_the_bytes_of_the_host(self):
        batch = np.stack([clip(70, 67, 49, seed) for seed in range(80)])
        paths, expected = [f"{number}.h264" for number in range(80)], [*map(stream, batch)]
        for given in (batch, (batch.transpose(0, 4, 1, 2, 3) / 255).astype("f4", order="C")):
            source = self.upload(given)
            for wrap in (lambda tensor: tensor, list):
                late = self.xp.zeros_like(source)
                self.synchronize()
                with self.on(self.new_stream()):
                    self.spin(0.05)
                    late[...] = source
                    vpipe.write_videos(paths, wrap(late), preset="fast")
                self.assertEqual([Path(path).read_bytes() for path in paths], expected)

    def test_writers_take_frames_that_are_overwritten_at_once(self):
        batch = np.stack([FRAMES, FRAMES[::-1]])
        steps, paths = self.upload(batch).swapaxes(0, 1), ["0.h264", "1.h264"]
        step = self.xp.zeros_like(steps[0])
        self.synchronize()
        with (
            self.on(self.new_stream()),
            vpipe.BatchWriter(paths, preset="fast") as both,
            vpipe.VideoWriter("one.h264", preset="fast") as one,
        ):
            for source in steps:
                self.spin(0.01)
                step[...] = source
                both.append(step)
                one.append(step[0])
                step[...] = 0
        expected = {"0.h264": self.expected, "1.h264": stream(batch[1]), "one.h264": self.expected}
        self.assertEqual(self.files(), expected)

    def test_a_clip_from_minus_1_to_1_is_refused(self):
        frames = self.upload((FRAMES / 127.5 - 1).astype("f2"))
        self.refuses(r"value_range=\(-1, 1\)", vpipe.write_video, "out.mp4", frames)
        with self.assertWarns(vpipe.ClippingWarning):
            stream(frames, value_range=(0, 1))

    def test_qp_offsets_and_audio_on_the_device(self):
        offsets, sound = np.linspace(-9, 9, 300).reshape(20, 15), np.sin(np.arange(8000) / 5).astype("f4")
        results = []
        for move in (np.asarray, self.upload):
            vpipe.write_video("out.mp4", move(FRAMES), audio=move(sound), sample_rate=16000)
            with vpipe.Encoder(320, 240) as encoder:
                encoder.submit(FRAMES[0], qp_offsets=move(offsets).T)
                results.append((encoder.receive().data, Path("out.mp4").read_bytes()))
        self.assertEqual(*results)

    def test_libavcodec_gets_a_copy(self):
        options = {"device": "cpu", "encoder": "auto"}
        self.assertEqual(stream(self.upload(FRAMES), **options), stream(FRAMES, **options))

    def test_analysis_stays_on_the_device(self):
        frames, planes = np.tile(FRAMES, (5, 1, 1, 1)), FRAMES[..., 0]
        there, planes_there = self.upload(frames), self.upload(FRAMES)[..., 0]
        with self.on(self.new_stream()):
            self.spin(0.05)
            pairs = [
                (vpipe.analyze(there, depth=4, on_device=True), vpipe.analyze(frames, depth=4, device="cpu")),
                (
                    vpipe.search_motion(planes_there[1:], planes_there[:-1]),
                    vpipe.search_motion(planes[1:], planes[:-1]),
                ),
                (
                    vpipe.plane_sums(planes_there[1:], planes_there[:-1]),
                    vpipe.plane_sums(planes[1:], planes[:-1]),
                ),
            ]
        self.synchronize()
        for found, expected in pairs:
            for name in {field.name for field in dataclasses.fields(found)} - {
                "scene_cuts",
                "pictures",
                "times",
            }:
                np.testing.assert_equal(self.download(getattr(found, name)), getattr(expected, name), name)


class Torch(WithLibrary, ModuleTest):
    library = "torch"

    def upload(self, array):
        tensor = self.xp.from_numpy(array).cuda()
        self.synchronize()
        return tensor

    def download(self, tensor):
        self.assertTrue(tensor.is_cuda)
        return tensor.cpu().numpy()

    def new_stream(self):
        return self.xp.cuda.Stream()

    def on(self, side):
        return self.xp.cuda.stream(side)

    def is_idle(self, side):
        return side.query()

    def spin(self, seconds):
        self.xp.cuda._sleep(int(seconds * CYCLES_A_SECOND))

    def synchronize(self):
        self.xp.cuda.synchronize()

    def test_a_cuda_graph_is_captured_while_others_encode(self):
        torch, frames = self.xp, np.tile(FRAMES, (20, 1, 1, 1))
        vpipe.write_video("in.mp4", frames)
        work = {
            "write_video": lambda: vpipe.write_video("out.mp4", frames),
            "analyze": lambda: vpipe.analyze(frames),
            "transcode": lambda: vpipe.transcode("in.mp4", "out.mp4", decoder="cpu"),
        }
        for name, call in work.items():
            with self.subTest(name), concurrent.futures.ThreadPoolExecutor(1) as pool:
                count, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, stream=self.new_stream()):
                    count += 1
                    pool.submit(call).result()
                    count += 1
                graph.replay()
                self.assertEqual(count.item(), 2)

    def test_a_cuda_graph_is_captured_beside_frames_in_flight(self):
        torch, frames = self.xp, self.upload(FRAMES)
        count, graph, side = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph(), self.new_stream()
        with vpipe.Encoder(320, 240, 24, preset="fast") as encoder:
            with self.on(self.new_stream()):
                self.spin(0.3)
                for frame in frames:
                    encoder.submit(frame)
            encoder.finish()
            with self.on(side):
                graph.capture_begin()
                count += 1
                time.sleep(0.6)
                graph.capture_end()
            self.assertEqual(joined(encoder), self.expected)
        graph.replay()
        self.assertEqual(count.item(), 1)

    def test_a_burst_of_encoders_leaves_little_memory_idle(self):
        frames = self.upload(clip(60, 1344, 768))
        with concurrent.futures.ThreadPoolExecutor(32) as pool:
            list(pool.map(lambda _: stream(frames, preset="medium"), range(32)))
        free = self.xp.cuda.mem_get_info()[0]
        vpipe.release_idle_memory()
        self.assertLess(self.xp.cuda.mem_get_info()[0] - free, 1.4e9)

    def test_bfloat16_gradients_and_host_tensors(self):
        frames = self.upload(FRAMES).to(self.xp.bfloat16).requires_grad_()
        for tensor in (frames, frames.cpu(), frames.detach().cpu().pin_memory()):
            self.assertEqual(stream(tensor, value_range=(0, 255)), self.expected)
        with self.xp.inference_mode():
            self.assertEqual(stream(self.upload(FRAMES) + 0), self.expected)


class CuPy(WithLibrary, ModuleTest):
    library = "cupy"

    def upload(self, array):
        tensor = self.xp.asarray(array)
        self.synchronize()
        return tensor

    def download(self, tensor):
        return tensor.get()

    def new_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def on(self, side):
        return side

    def is_idle(self, side):
        return side.done

    def spin(self, seconds):
        code = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;) {} }'
        self.xp.RawKernel(code, "spin")((1,), (1,), (np.int64(seconds * CYCLES_A_SECOND),))

    def synchronize(self):
        self.xp.cuda.Device().synchronize()

    def test_negative_strides(self):
        self.assertEqual(
            stream(self.upload(FRAMES[::-1, ::-1, :, ::-1].copy())[::-1, ::-1, :, ::-1]), self.expected
        )


class Jax(ModuleTest):
    def test_libavcodec_gets_a_copy_by_dlpack_alone(self):
        """It has a process of its own, since a thread of JAX's ends the captures of CUDA graphs."""
        if not importlib.util.find_spec("jax"):
            self.skipTest("jax is not installed")
        script = """
            import os
            os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
            import jax.numpy
            from clips import clip, stream
            frames, options = jax.numpy.asarray(clip()), {"device": "cpu", "encoder": "auto"}
            print(int(frames.__dlpack_device__()[0]), stream(frames, **options) == stream(clip(), **options))
        """
        device, is_same = self.succeed(*self.script(script)).stdout.split()
        if device != b"2":
            self.skipTest("jax has no GPU")
        self.assertEqual(is_same, b"True")
