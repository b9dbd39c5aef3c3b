"""As much of GStreamer as the tests drive, through ctypes. It knows only the plugins that they use."""

import atexit
import ctypes
import functools
import os
import shutil
import subprocess
import tempfile
import unittest
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_uint, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, HANG_SECONDS

SECOND = 10**9
NONE = 2**64 - 1
PATIENCE = c_uint64(HANG_SECONDS * SECOND)
NULL, READY, PAUSED, PLAYING = 1, 2, 3, 4
TIME, FLUSH, SET = 3, 1, 1
ERROR, WARNING, LATENCY = 2, 4, 1 << 19
DELTA_UNIT = 1 << 13

PLUGIN = Path(os.environ.get("VPIPE_GST_PLUGIN", BUILD / "tests/gstreamer/libgstvpipe.emulated"))
STOCK_PLUGINS = ("coreelements", "app", "videotestsrc", "isomp4")


class Buffer(ctypes.Structure):
    _fields_ = (
        ("type", c_size_t),
        ("counts", c_int * 2),
        ("flags", c_uint),
        ("rest_of_mini_object", c_void_p * 5),
        ("pool", c_void_p),
        ("pts", c_uint64),
        ("dts", c_uint64),
        ("duration", c_uint64),
    )


class Message(ctypes.Structure):
    _fields_ = (("mini_object", c_void_p * 8), ("type", c_int), ("time", c_uint64), ("source", c_void_p))


class Failure(ctypes.Structure):
    _fields_ = (("domain", c_uint), ("code", c_int), ("message", c_char_p))


@functools.cache
def load():
    """Also sets the environment for gst-launch. Scanning all the system's plugins would take seconds."""
    if not (PLUGIN.exists() and shutil.which("gst-launch-1.0")):
        raise unittest.SkipTest("it needs the plugin and gst-launch-1.0")
    asked = ["pkg-config", "--variable=pluginsdir", "gstreamer-1.0"]
    stock = Path(subprocess.check_output(asked, text=True).strip())
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder)
    (folder / "libgstvpipe.so").symlink_to(PLUGIN.resolve())
    for name in (f"libgst{name}.so" for name in STOCK_PLUGINS):
        if not (stock / name).exists():
            raise unittest.SkipTest(f"GStreamer's {name} is not installed")
        (folder / name).symlink_to(stock / name)
    os.environ.update(
        GST_PLUGIN_SYSTEM_PATH_1_0=str(folder),
        GST_PLUGIN_PATH_1_0="",
        GST_REGISTRY_1_0=str(folder / "registry"),
        GST_REGISTRY_FORK="no",
        G_DEBUG="fatal-criticals",
    )
    for name in ("video", "app"):
        ctypes.CDLL(f"libgst{name}-1.0.so.0", ctypes.RTLD_GLOBAL)
    library = ctypes.CDLL(None)
    library.gst_init(None, None)
    return library


def call(name, *arguments, returns=c_int):
    function = load()[name]
    function.restype = returns
    return function(*(item.encode() if isinstance(item, str) else item for item in arguments))


def get(name, *arguments):
    """For a function that returns a pointer."""
    return c_void_p(call(name, *arguments, returns=c_void_p))


def bytes_of(buffer):
    data = ctypes.create_string_buffer(call("gst_buffer_get_size", buffer, returns=c_size_t))
    call("gst_buffer_extract", buffer, c_size_t(0), data, c_size_t(len(data)))
    return data.raw


@dataclass
class Packet:
    """Its times are running times."""

    data: bytes
    pts: int | None
    dts: int | None
    duration: int
    key: bool
    caps: str


def running_time(segment, time):
    if time == NONE:
        return None
    size = c_uint64()
    sign = call("gst_segment_to_running_time_full", segment, TIME, c_uint64(time), byref(size))
    return sign * size.value


def packet_of(sample):
    buffer, segment = get("gst_sample_get_buffer", sample), get("gst_sample_get_segment", sample)
    fields = Buffer.from_address(buffer.value)
    caps = call("gst_caps_to_string", get("gst_sample_get_caps", sample), returns=c_char_p).decode()
    times = running_time(segment, fields.pts), running_time(segment, fields.dts), fields.duration
    return Packet(bytes_of(buffer), *times, not fields.flags & DELTA_UNIT, caps)


class Pipeline:
    """Its elements are named `source`, `encoder` and `sink`."""

    def __init__(self, description):
        failure = ctypes.POINTER(Failure)()
        self.pipeline = get("gst_parse_launch", description, byref(failure))
        if failure:
            raise ValueError(failure.contents.message.decode())
        self.bus = get("gst_element_get_bus", self.pipeline)
        self.source, self.encoder, self.sink = (
            get("gst_bin_get_by_name", self.pipeline, name) for name in ("source", "encoder", "sink")
        )

    def set_state(self, state):
        """False if it fails at once."""
        return call("gst_element_set_state", self.pipeline, state) != 0

    def set(self, element, name, value):
        call("gst_util_set_object_arg", element, name, str(value))

    def push(self, data, pts, duration=NONE, meta=None, captions=()):
        """`meta` is the format, size, offsets and strides of a GstVideoMeta. Captions are types and bytes."""
        buffer = get("gst_buffer_new_memdup", data, c_size_t(len(data)))
        fields = Buffer.from_address(buffer.value)
        fields.pts, fields.duration = pts, duration
        if meta:
            name, width, height, offsets, strides = meta
            layout = len(offsets), (c_size_t * 4)(*offsets), (c_int * 4)(*strides)
            kind = call("gst_video_format_from_string", name)
            call("gst_buffer_add_video_meta_full", buffer, 0, kind, width, height, *layout)
        for kind, payload in captions:
            call("gst_buffer_add_video_caption_meta", buffer, kind, payload, c_size_t(len(payload)))
        call("gst_app_src_push_buffer", self.source, buffer)

    def pull(self):
        """None at the end."""
        sample = get("gst_app_sink_try_pull_sample", self.sink, PATIENCE)
        if sample:
            packet = packet_of(sample)
            call("gst_mini_object_unref", sample)
            return packet
        if not call("gst_app_sink_is_eos", self.sink):
            raise TimeoutError(f"no packet came; the error is {self.message(ERROR, wait=False)}")
        return None

    def rest(self):
        return list(iter(self.pull, None))

    def finish(self):
        call("gst_app_src_end_of_stream", self.source)
        return self.rest()

    def wait_for(self, kind, wait=True):
        """The next message of that kind from the encoder."""
        while message := get("gst_bus_timed_pop_filtered", self.bus, PATIENCE if wait else c_uint64(0), kind):
            if Message.from_address(message.value).source == self.encoder.value:
                return message
        return None

    def message(self, kind, wait=True):
        """The text of the next ERROR or WARNING."""
        message = self.wait_for(kind, wait)
        if not message:
            return None
        failure = ctypes.POINTER(Failure)()
        call(f"gst_message_parse_{'error' if kind == ERROR else 'warning'}", message, byref(failure), None)
        return failure.contents.message.decode()

    def seek(self, start, stop):
        """It flushes."""
        span = SET, c_int64(start), SET, c_int64(stop)
        return call("gst_element_seek", self.pipeline, ctypes.c_double(1), TIME, FLUSH, *span)

    def push_in_segment(self, data, pts, base):
        """In a segment that starts at 0, and in running time at `base`. It needs handle-segment-change."""
        segment = get("gst_segment_new")
        call("gst_segment_init", segment, TIME)
        call("gst_segment_offset_running_time", segment, TIME, c_int64(base))
        buffer = get("gst_buffer_new_memdup", data, c_size_t(len(data)))
        Buffer.from_address(buffer.value).pts = pts
        call("gst_app_src_push_sample", self.source, get("gst_sample_new", buffer, None, segment, None))

    def force_key_unit(self, direction):
        if direction == "upstream":
            event = get("gst_video_event_new_upstream_force_key_unit", c_uint64(NONE), 1, 1)
        else:
            event = get("gst_video_event_new_downstream_force_key_unit", *[c_uint64(NONE)] * 3, 1, 1)
        return call("gst_element_send_event", self.sink if direction == "upstream" else self.source, event)

    def latency(self):
        least = c_uint64()
        query = get("gst_query_new_latency")
        call("gst_pad_query", get("gst_element_get_static_pad", self.encoder, "src"), query)
        call("gst_query_parse_latency", query, None, byref(least), None)
        return least.value
