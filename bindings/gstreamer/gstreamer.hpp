// GStreamer's headers, the owners of its objects, and the element's log.

#pragma once

#include <gst/video/gstvideoencoder.h>

#include <memory>
#include <string>

namespace vpipe::gst {

struct Release {
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  void operator()(GstTagList* tags) const { gst_tag_list_unref(tags); }
  void operator()(GstVideoCodecFrame* frame) const { gst_video_codec_frame_unref(frame); }
  void operator()(GstVideoCodecState* state) const { gst_video_codec_state_unref(state); }
  void operator()(gchar* text) const { g_free(text); }
};

template <class Object>
using Owned = std::unique_ptr<Object, Release>;

template <class Object>
Owned<Object> own(Object* object) {
  return Owned<Object>(object);
}

/// This is the category that `GST_DEBUG=vpipe:4` turns on.
GstDebugCategory* log_category();

void log_info(GstVideoEncoder* element, const std::string& line);

/// These go to the log and on the bus.
void post_warning(GstVideoEncoder* element, const std::string& line);
/// Call it only while an exception is being handled.
void post_current_exception(GstVideoEncoder* element) noexcept;

}  // namespace vpipe::gst
