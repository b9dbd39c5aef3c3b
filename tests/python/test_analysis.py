"""vpipe.analyze, and the stages against their definitions."""

import dataclasses

import numpy as np
import vpipe
from clips import ModuleTest, clip
from harness import SEED


def noise(*shape):
    return np.random.default_rng(SEED).integers(0, 256, shape, np.uint8)


class Analyze(ModuleTest):
    def test_it_finds_motion_and_cuts_alike_on_both_devices(self):
        scenery = noise(2, 16, 40).repeat(4, 1).repeat(4, 2)
        frames = [scenery[t // 15, :, 2 * t : 2 * t + 80] // (1 + 2 * (t // 15)) for t in range(30)]
        found = vpipe.analyze(frames, depth=2, pictures=True, device="cuda")
        self.assertEqual(np.flatnonzero(found.scene_cuts).tolist(), [15])
        self.assertEqual(found.motion.shape, (30, 4, 5, 2))
        self.assertEqual(np.median(found.motion[1:15], axis=(0, 1, 2)).tolist(), [8, 0])
        self.assertLess(found.inter_cost[5].sum(), found.intra_cost[5].sum() / 2)
        self.assertLess(found.qp_offsets[5].mean(), -1)
        np.testing.assert_allclose(found.pictures[0], 16 + np.array(frames) / 255 * 219, atol=0.6)
        on_cpu = vpipe.analyze(np.array(frames), depth=2, pictures=True, device="cpu")
        np.testing.assert_equal(dataclasses.astuple(on_cpu), dataclasses.astuple(found))

    def test_a_file_gives_what_its_frames_give(self):
        name = self.pattern("in.mp4", frames=30, options="-c:v libx264 -pix_fmt yuv420p")
        frames = np.frombuffer(self.decode(name), np.uint8).reshape(30, 72, 64)
        found, expected = vpipe.analyze(name, depth=2), vpipe.analyze(frames, depth=2, pixel_format="i420")
        np.testing.assert_allclose(found.times, np.arange(30) / 25)
        np.testing.assert_equal(dataclasses.astuple(found)[:-1], dataclasses.astuple(expected)[:-1])
        self.refuses("missing.mp4", vpipe.analyze, "missing.mp4", error=vpipe.Error)

    def test_a_packet_says_how_far_its_frame_moved(self):
        scenery = noise(16, 40).repeat(4, 0).repeat(4, 1)
        with vpipe.Encoder(128, 64, low_latency=True, preset="fast") as encoder:
            for left in (0, 0, 4):
                encoder.submit(scenery[:, left : left + 128])
            encoder.finish()
            first, still, moved = (packet.stats.motion for packet in encoder)
        self.assertEqual((first, still), (None, 0))
        self.assertAlmostEqual(moved, 4, delta=1)

    def test_mistakes_are_named(self):
        self.refuses("depth", vpipe.analyze, clip(2), depth=-1)
        self.refuses("on_device needs", vpipe.analyze, clip(2), on_device=True)


class Stages(ModuleTest):
    def test_motion_is_found_round_the_predictors(self):
        references = noise(2, 48, 64)
        planes = np.roll(references, (3, -7), (1, 2))
        found = vpipe.search_motion(planes, references, search_range=8, bit_price=1)
        self.assertEqual(found.vectors[:, 1, 1].tolist(), [[7, -3]] * 2)
        self.assertEqual((found.distortion[0, 1, 1], found.cost[0, 1, 1]), (0, 7 + 5))
        near = vpipe.search_motion(planes, references, search_range=0, predictors=found.vectors)
        np.testing.assert_equal(near.distortion, found.distortion)

    def test_intra_costs(self):
        planes = np.zeros((1, 16, 24), np.uint8)
        planes[0, 12, 20] = 3
        self.assertEqual(vpipe.intra_costs(planes, block_size=8).tolist(), [[[0, 0, 0], [0, 0, 9]]])

    def test_sums(self):
        for dtype, peak in [(np.uint8, 255), (np.float16, 1), (np.float32, 1)]:
            planes, references = (noise(2, 3, 21, 66) / 255 * peak).astype(dtype)[..., ::-1, ::2]
            a, b = (x.reshape(3, -1).astype(float) for x in (planes, references))
            error = (a - b) ** 2
            expected = a.sum(1), (a * a).sum(1), a.min(1), a.max(1), error.sum(1)
            found = dataclasses.astuple(vpipe.plane_sums(planes, references))
            np.testing.assert_allclose(found, [*expected, 10 * np.log10(peak**2 / error.mean(1))], 1e-6)

    def test_the_stencil_gives_numpy_s_bits_however_it_is_split(self):
        plane = (noise(90, 100) / np.float32(7))[::-1, ::2]
        expected = plane.copy()
        for _ in range(11):
            vertical = expected[:-2, 1:-1] + expected[2:, 1:-1]
            expected[1:-1, 1:-1] = (vertical + (expected[1:-1, :-2] + expected[1:-1, 2:])) * np.float32(0.25)
        for options in ({}, {"gpus": [0, 0, 0]}, {"gpus": [0], "memory_budget": 1e4}):
            np.testing.assert_equal(vpipe.stencil(plane, 11, **options), expected)
        self.refuses("too small", vpipe.stencil, plane, gpus=[0], memory_budget=100)
        self.refuses("list of", vpipe.stencil, plane, gpus=0)
        self.refuses("iterations", vpipe.stencil, plane, -1)
        self.refuses("float32", vpipe.stencil, plane.astype(float))

    def test_mistakes_are_named(self):
        planes = noise(1, 16, 16)
        self.refuses("N, H, W", vpipe.plane_sums, planes[0])
        self.refuses("uint8", vpipe.intra_costs, planes.astype("f4"))
        self.refuses("block", vpipe.intra_costs, planes, block_size=12)
        self.refuses("references must be", vpipe.search_motion, planes, planes[:, :8])
