"""What the element's tests share. VPIPE_GST_PLUGIN names the plugin: by default, the emulated one."""

import math
import re
import unittest
from pathlib import Path

import gst
from harness import ProgramTest

SIDE, FPS = 32, 25
FRAME = gst.SECOND // FPS
LIVE = "tune=zerolatency speed-preset=veryfast"
BYTE_STREAM = "video/x-h264,stream-format=byte-stream"


def raw_caps(width=SIDE, height=SIDE, pixels="I420", more=""):
    return f"video/x-raw,format={pixels},width={width},height={height},framerate={FPS}/1{more}"


def picture(number, width=SIDE, height=SIDE):
    """I420: grey waves that drift."""
    waves = (math.sin((x + number) / 5) + math.sin(y / 7) for y in range(height) for x in range(width))
    return bytes(int(128 + 45 * wave) for wave in waves) + b"\x80" * (width * height // 2)


def nal_types(packet):
    return [unit[0] & 31 for unit in packet.data.split(b"\0\0\1")[1:]]


def keys(packets):
    """The numbers of the frames that are flagged as key frames."""
    return [packet.pts // FRAME for packet in packets if packet.key]


def field(packet, name):
    return re.findall(rf"[ ,]{name}=\(\w+\)([^,]+)", packet.caps)[0]


class ElementTest(ProgramTest):
    element = "vpipeh264enc device=cuda"
    downstream = BYTE_STREAM

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        probe = gst.Pipeline("vpipeh264enc name=encoder device=cuda ! fakesink")
        usable = probe.set_state(gst.PAUSED)
        reason = probe.message(gst.ERROR, wait=False)
        probe.set_state(gst.NULL)
        if not usable and gst.PLUGIN.suffix == ".so":
            raise unittest.SkipTest(reason)

    def play(self, properties, caps=None, downstream=None, source="appsrc format=time", sink=""):
        """With no `caps`, the frames are `picture`'s."""
        caps = caps or raw_caps()
        upstream = f'name=source caps="{caps}"' if source.startswith("appsrc") else f"name=source ! {caps}"
        pipeline = gst.Pipeline(
            f"{source} {upstream} ! {self.element} name=encoder {properties} ! "
            f"{downstream or self.downstream} ! appsink name=sink sync=false {sink}"
        )
        self.addCleanup(pipeline.set_state, gst.NULL)
        self.assertTrue(pipeline.set_state(gst.PLAYING))
        return pipeline

    def feed(self, pipeline, numbers, draw=picture):
        for number in numbers:
            pipeline.push(draw(number), number * FRAME, FRAME)

    def step(self, pipeline, numbers, draw=picture):
        """Each frame's packet must come before the next frame is given."""
        packets = []
        for number in numbers:
            self.feed(pipeline, [number], draw)
            packets.append(pipeline.pull())
        return packets

    def encode(self, properties, frames=1, **options):
        pipeline = self.play(properties, **options)
        self.feed(pipeline, range(frames))
        packets = pipeline.finish()
        pipeline.set_state(gst.NULL)
        return packets

    def save(self, packets):
        Path("out.h264").write_bytes(b"".join(packet.data for packet in packets))
        return "out.h264"

    def assert_close(self, shown, wanted, within=2):
        self.assertEqual(len(shown), len(wanted))
        self.assertLess(sum(abs(a - b) for a, b in zip(shown, wanted, strict=True)) / len(wanted), within)

    def assert_decodable_in_time(self, packets):
        times = [packet.dts for packet in packets]
        self.assertEqual(times, sorted(set(times)))
        self.assertEqual([packet for packet in packets if packet.dts > packet.pts], [])
