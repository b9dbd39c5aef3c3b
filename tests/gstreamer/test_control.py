"""Events, and changes to the element while it plays."""

import gst
from pipelines import FRAME, LIVE, ElementTest, field, keys, nal_types, picture, raw_caps

REORDERING = "speed-preset=veryfast pass=quant bframes=3"


class Control(ElementTest):
    def noise_picture(self, number):
        """Faint enough to be no scene cut."""
        return bytes(sample + self.random.randrange(-16, 17) for sample in picture(number))

    def test_with_zerolatency_no_packet_waits_and_key_units_come_when_forced(self):
        for device in ("cuda", "cpu"):
            pipeline = self.play(f"{LIVE} bframes=2 device={device}")
            packets = self.step(pipeline, range(2))
            for first, direction in ((2, "upstream"), (4, "downstream")):
                self.assertTrue(pipeline.force_key_unit(direction))
                packets += self.step(pipeline, [first, first + 1])
            self.assertEqual([(p.pts, p.dts) for p in packets], [(n * FRAME, n * FRAME) for n in range(6)])
            self.assertEqual(pipeline.latency(), 0)
            self.assertEqual(keys(packets), [0, 2, 4])
            self.assertEqual([nal_types(packet)[:3] for packet in packets[2::2]], [[9, 7, 8]] * 2)
            self.assert_close(self.decode(self.save(packets[4:])), picture(4) + picture(5))

    def test_the_bitrate_changes_with_no_key_frame_up_to_the_peak(self):
        pipeline = self.play(f"{LIVE} bitrate=20 vbv-buf-capacity=120 peak-bitrate=200")
        packets = self.step(pipeline, range(6), self.noise_picture)
        pipeline.set(pipeline.encoder, "bitrate", 200)
        packets += self.step(pipeline, range(6, 12), self.noise_picture)
        before, after = (sum(len(packet.data) for packet in packets[n : n + 3]) for n in (3, 9))
        self.assertGreater(after, 4 * before)

        pipeline.set(pipeline.encoder, "bitrate", 1)
        packets += self.step(pipeline, [12], self.noise_picture)
        self.assertRegex(pipeline.message(gst.WARNING), "stays as it was.*cannot hold")
        self.assertEqual(keys(packets), [0])

        pipeline.set(pipeline.encoder, "bitrate", 5000)
        packets += self.step(pipeline, [13], self.noise_picture)
        self.assertEqual(keys(packets), [0, 13])
        self.assertGreater(float(field(packets[13], "level")), float(field(packets[12], "level")))
        self.assertEqual(len(self.decode(self.save(packets))), 14 * len(picture(0)))

    def test_libx264_reopens_for_a_rate_that_it_cannot_change(self):
        for buffer_ms, key_frames in ((600, [0]), (0, [0, 2])):
            pipeline = self.play(f"{LIVE} device=cpu bitrate=100 vbv-buf-capacity={buffer_ms}")
            packets = self.step(pipeline, range(2))
            pipeline.set(pipeline.encoder, "bitrate", 50)
            self.assertEqual(keys(packets + self.step(pipeline, range(2, 4))), key_frames)

    def test_new_caps_start_a_new_stream_after_the_last_one_s_frames(self):
        pipeline = self.play(REORDERING)
        self.feed(pipeline, range(5))
        pipeline.set(pipeline.source, "caps", raw_caps(48, 16))
        self.feed(pipeline, range(5, 10), lambda number: picture(number, 48, 16))
        packets = pipeline.finish()
        self.assertEqual([field(packet, "width") for packet in packets], ["32"] * 5 + ["48"] * 5)
        self.assertEqual(keys(packets), [0, 5])
        self.assert_decodable_in_time(packets)
        wanted = b"".join(picture(number, 48, 16) for number in range(5, 10))
        self.assert_close(self.decode(self.save(packets[5:])), wanted, 3)

    def test_frames_are_not_reordered_across_segments(self):
        pipeline = self.play(REORDERING, source="appsrc format=time handle-segment-change=true")
        for number in range(6):
            pipeline.push_in_segment(picture(number), number % 3 * FRAME, number // 3 * 3 * FRAME)
        packets = pipeline.finish()
        self.assertEqual(sorted(packet.pts for packet in packets), [number * FRAME for number in range(6)])
        self.assertEqual(keys(packets), [0, 3])
        self.assert_decodable_in_time(packets)

    def test_times_that_repeat_or_are_missing_lose_no_frame(self):
        pipeline = self.play(LIVE)
        times = [FRAME, FRAME, 0, gst.NONE, 3 * FRAME]
        for number, time in enumerate(times):
            pipeline.push(picture(number), time)
        self.assert_close(self.decode(self.save(pipeline.finish())), b"".join(map(picture, range(5))))

    def test_a_seek_drops_what_is_held_and_starts_with_a_key_frame(self):
        # The sink takes one packet and blocks, so the encoder fills up behind it.
        pipeline = self.play(REORDERING, source="videotestsrc pattern=ball", sink="max-buffers=1")
        self.assertEqual(pipeline.pull().pts, 0)
        self.assertTrue(pipeline.seek(100 * FRAME, 104 * FRAME))
        after_seek = pipeline.rest()
        self.assertEqual(sorted(packet.pts for packet in after_seek)[:4], [n * FRAME for n in range(4)])
        self.assertLessEqual(len(after_seek), 5)
        self.assertEqual(keys(after_seek), [0])
        self.assert_decodable_in_time(after_seek)

        # After the end, too.
        self.assertTrue(pipeline.seek(100 * FRAME, 104 * FRAME))
        self.assertEqual([packet.pts for packet in pipeline.rest()], [packet.pts for packet in after_seek])
        self.assertEqual(len(self.decode(self.save(after_seek))), len(after_seek) * len(picture(0)))

    def test_it_stops_while_blocked_and_starts_again(self):
        pipeline = self.play(LIVE, source="videotestsrc pattern=ball", sink="max-buffers=1")
        first = [pipeline.pull() for _ in range(2)]
        # In READY, appsink would keep a packet that it had queued.
        self.assertTrue(pipeline.set_state(gst.NULL) and pipeline.set_state(gst.PLAYING))
        self.assertEqual([pipeline.pull() for _ in range(2)], first)
