"""gstreamer_seek.py FILE SECONDS: writes the picture that GStreamer shows after an exact seek."""

import ctypes
import sys
from ctypes import byref, c_int64, c_size_t, c_uint64, c_void_p

PAUSED, TIME, FLUSH_AND_ACCURATE, SECOND = 3, 3, 3, 10**9

gst = ctypes.CDLL("libgstreamer-1.0.so.0")
app = ctypes.CDLL("libgstapp-1.0.so.0")
for function in (
    gst.gst_parse_launch,
    gst.gst_bin_get_by_name,
    gst.gst_sample_get_buffer,
    app.gst_app_sink_pull_preroll,
):
    function.restype = c_void_p

gst.gst_init(None, None)
description = f"filesrc location={sys.argv[1]} ! decodebin ! video/x-raw ! appsink name=sink"
pipeline = c_void_p(gst.gst_parse_launch(description.encode(), None))
gst.gst_element_set_state(pipeline, PAUSED)
gst.gst_element_get_state(pipeline, None, None, c_uint64(30 * SECOND))
time = c_int64(round(float(sys.argv[2]) * SECOND))
if not gst.gst_element_seek_simple(pipeline, TIME, FLUSH_AND_ACCURATE, time):
    sys.exit("GStreamer cannot seek in it")
gst.gst_element_get_state(pipeline, None, None, c_uint64(30 * SECOND))

sample = c_void_p(app.gst_app_sink_pull_preroll(c_void_p(gst.gst_bin_get_by_name(pipeline, b"sink"))))
data, size = c_void_p(), c_size_t()
gst.gst_buffer_extract_dup(
    c_void_p(gst.gst_sample_get_buffer(sample)), c_size_t(0), c_size_t(-1), byref(data), byref(size)
)
sys.stdout.buffer.write(ctypes.string_at(data, size.value))
