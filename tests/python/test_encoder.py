"""vpipe.Encoder."""

import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import vpipe
from clips import ModuleTest, clip, joined, stream

UUID = bytes(range(1, 17))


def encoder(width=48, height=32, **options):
    return vpipe.Encoder(width, height, 24, **{"preset": "fast", **options})


def encode(frames, directions=lambda number: {}, **options):
    with encoder(*frames.shape[2:0:-1], **options) as own:
        for number, frame in enumerate(frames):
            own.submit(frame, **directions(number))
        own.finish()
        return list(own)


class Packets(ModuleTest):
    def test_a_list_of_gpus_deals_the_stream(self):
        frames, options = clip(130, 16, 16), {"gop": 16, "qp": 30, "bframes": 0}  # More than they hold.
        packets = encode(frames, device="cuda:0,0", **options)
        self.assertEqual([p.stats.frame for p in packets if p.stats.cost is None], [32, 64, 96, 128])
        self.assertEqual(joined(packets), stream(frames, **options))
        self.assertEqual(joined(packets), stream(frames, device="cuda:0,cuda:0", **options))
        self.refuses("cannot be shared", encoder, device="cuda:0,0", bitrate=100_000)
        self.refuses("one device", vpipe.analyze, frames, device="cuda:0,0")

    def test_every_way_to_take_them_gives_the_same_bytes(self):
        frames = clip(100, 16, 16)  # More than it holds.
        expected = stream(frames)
        self.assertEqual(joined(encode(frames)), expected)

        polled, called = [], []
        with encoder(16, 16) as first, encoder(16, 16, callback=called.append) as second:
            for frame in frames:
                first.submit(frame)
                second.submit(frame)
                polled += first.poll()
            first.finish()
            polled += first
        self.assertEqual((joined(polled), joined(called)), (expected, expected))

        with ThreadPoolExecutor() as pool, encoder(16, 16) as own:
            received = pool.submit(joined, own)
            for frame in frames:
                own.submit(frame)
            own.finish()
            self.assertEqual(received.result(), expected)

    def test_times_and_statistics(self):
        packets = encode(clip(9), lambda n: {"pts": 100 + 10 * n}, time_base=(1, 240), statistics=True)
        self.assertEqual([packet.pts for packet in packets], [100 + 10 * p.stats.frame for p in packets])
        self.assertEqual(sorted(packet.stats.frame for packet in packets), list(range(9)))
        self.assertEqual({packet.stats.type for packet in packets}, set("IPB"))
        self.assertTrue(all(packet.dts <= packet.pts and packet.stats.psnr_y > 25 for packet in packets))

    def test_a_thread_never_waits_for_its_own_frames(self):
        for device in ("cuda", "cpu"):
            with self.subTest(device), encoder(low_latency=True, device=device) as own:
                self.assertEqual(own.device_memory > 0, device == "cuda")
                self.assertIsNone(own.receive(timeout=0.01))
                for number, frame in enumerate(clip(3)):
                    own.submit(frame)
                    self.assertEqual([packet.pts for packet in own], [number])
        with encoder(device="cpu") as own:
            own.submit(clip(1)[0])
            early = list(own)
            own.finish()
            self.assertEqual(len(early + list(own)), 1)

    def test_flush(self):
        packets = []
        with encoder(callback=packets.append) as own:
            for count in (3, 6):
                for frame in clip(3):
                    own.submit(frame)
                own.flush()
                self.assertTrue(own.wait())
                self.assertEqual(len(packets), count)

    def test_leaving_with_packets_not_taken_warns(self):
        with self.assertLogs("vpipe", "WARNING") as log, encoder() as own:
            own.submit(clip(1)[0])
        self.assertIn("1 frames were dropped", log.output[0])

    def test_heavy_clipping_warns(self):
        with self.assertNoLogs("vpipe", "WARNING"), self.assertWarns(vpipe.ClippingWarning):
            self.assertGreater(encode(clip(1).astype("f4"))[0].stats.clipped, 0.9)


class Directions(ModuleTest):
    def test_idr_and_sei(self):
        message = UUID + b"hello"
        packets = encode(clip(), lambda number: {"idr": number == 4, "sei": [message] * (number == 2)})
        self.assertEqual([packet.pts for packet in packets if packet.keyframe], [0, 4])
        self.assertEqual([packet.pts for packet in packets if message in packet.data], [2])

    def test_qp_offsets_move_quality_to_their_blocks(self):
        frames = np.random.default_rng(1).integers(0, 256, (1, 32, 64, 1), np.uint8)
        offsets = np.array([[-12, -12], [-12, -12], [12, 12], [12, 12]]).T
        Path("out.h264").write_bytes(joined(encode(frames, lambda _: {"qp_offsets": offsets}, qp=26)))
        error = abs(self.rgb("out.h264", 64) - frames)
        self.assertLess(4 * error[:, :, :32].mean(), error[:, :, 32:].mean())

    def test_the_tools_for_lossy_links(self):
        link = {
            "bitrate": 60_000,
            "one_frame_buffer": True,
            "intra_refresh": True,
            "gop": 3,
            "frames_held": 3,
        }
        with encoder(low_latency=True, recovery_frames=2, **link) as own:
            for number, frame in enumerate(clip(9)):
                if number in (4, 8):
                    own.invalidate(2 if number == 4 else 5)
                own.submit(frame, capture_us=2**40 + number if number else None)
            own.finish()
            packets = list(own)
        self.assertEqual("".join(packet.stats.type for packet in packets), "IPPPPPPPI")
        self.assertEqual([packet.pts for packet in packets if packet.keyframe], [0, 3, 6, 8])
        self.assertLessEqual(max(len(packet.data) for packet in packets), 60_000 / 24 / 8)
        self.assertEqual([packet.stats.capture_us for packet in packets[:2]], [None, 2**40 + 1])
        with encoder() as own, self.assertRaisesRegex(vpipe.UsageError, "needs low_latency"):
            own.invalidate(0)

    def test_a_callback_may_change_the_bitrate_while_submit_waits(self):
        sizes = []

        def on_packet(packet):
            if not sizes:
                time.sleep(0.3)  # For the encoder to fill.
                own.set_bitrate(20_000)
            sizes.append(len(packet.data))

        with encoder(32, 32, bitrate=100_000, low_latency=True, callback=on_packet) as own:
            for frame in np.random.default_rng(1).integers(0, 256, (60, 32, 32), np.uint8):
                own.submit(frame)
        self.assertLess(2 * sum(sizes[-8:]), sum(sizes[2:10]))


class Mistakes(ModuleTest):
    def test_they_are_named_and_change_nothing(self):
        frames = clip(2)
        with encoder() as own:
            own.submit(frames[0])
            self.refuses("the video is 48x32", own.submit, frames[1, :30])
            self.refuses("supports DLPack", own.submit, b"pixels")
            self.refuses("pts", own.submit, frames[1], 0.5)
            self.refuses(r"shape \(2, 3\)", own.submit, frames[1], qp_offsets=np.zeros((3, 2)))
            self.refuses("UUID", own.submit, frames[1], sei=b"short")
            self.refuses("not str", own.submit, frames[1], sei="text")
            self.refuses("bitrate", own.set_bitrate, 1e6)
            self.refuses("with a callback", own.wait)
            own.submit(frames[1])
            own.finish()
            self.refuses("after finish", own.submit, frames[1])
            self.assertEqual(joined(own), stream(frames))
        self.refuses("closed", own.poll)
        self.refuses("0x32", encoder, 0)
        self.refuses("seconds in one unit", encoder, time_base=90000)
        self.refuses("(?i)device", encoder, device="cuda:99", error=vpipe.Error)
        with encoder(callback=print) as own:
            self.refuses("has a callback", own.receive)

    def test_closing_wakes_a_thread_that_waits(self):
        with ThreadPoolExecutor() as pool:
            with encoder() as own:
                waiting = pool.submit(own.receive)
                time.sleep(0.05)
            self.refuses("closed", waiting.result)
