// The GObject classes. GStreamer calls them from C, so no exception gets past these functions.

#include "bindings/gstreamer/element.hpp"

#include <new>

#include "bindings/gstreamer/encoding.hpp"
#include "bindings/gstreamer/output_caps.hpp"
#include "bindings/gstreamer/properties.hpp"
#include "bindings/gstreamer/raw_video.hpp"

namespace vpipe::gst {
namespace {

struct Members {
  Properties properties;
  std::unique_ptr<Encoding> encoding;  ///< From `start` to `stop`, under the stream lock.
};

struct Element {
  GstVideoEncoder base;
  Members members;
};

GstVideoEncoderClass* parent_class = nullptr;

Members& members_of(void* element) {
  return static_cast<Element*>(element)->members;
}

/// Runs `step` on the element's `Encoding`, if it has one. A failure goes on the bus and closes the encoder.
template <class Step>
GstFlowReturn attempt(GstVideoEncoder* element, const Step& step) noexcept {
  Encoding* const encoding = members_of(element).encoding.get();
  if (encoding == nullptr) return GST_FLOW_FLUSHING;
  try {
    step(*encoding);
    return GST_FLOW_OK;
  } catch (...) {
    post_current_exception(element);
    encoding->discard();
    return GST_FLOW_ERROR;
  }
}

gboolean start(GstVideoEncoder* element) noexcept {
  try {
    members_of(element).encoding =
        std::make_unique<Encoding>(element, members_of(element).properties.options());
    return TRUE;
  } catch (...) {
    post_current_exception(element);
    return FALSE;
  }
}

gboolean flush(GstVideoEncoder* element) noexcept {
  attempt(element, [](Encoding& encoding) { encoding.discard(); });
  return TRUE;
}

gboolean stop(GstVideoEncoder* element) noexcept {
  GST_VIDEO_ENCODER_STREAM_LOCK(element);
  flush(element);
  members_of(element).encoding.reset();
  GST_VIDEO_ENCODER_STREAM_UNLOCK(element);
  return TRUE;
}

gboolean set_format(GstVideoEncoder* element, GstVideoCodecState* state) noexcept {
  return attempt(element, [&](Encoding& encoding) {
           encoding.set_format(own(gst_video_codec_state_ref(state)), members_of(element).properties.rate());
         }) == GST_FLOW_OK;
}

GstFlowReturn handle_frame(GstVideoEncoder* element, GstVideoCodecFrame* given) noexcept {
  auto frame = own(given);
  const GstFlowReturn flow = attempt(element, [&](Encoding& encoding) {
    encoding.submit(std::move(frame), members_of(element).properties.rate());
  });
  return flow == GST_FLOW_OK ? members_of(element).encoding->take_flow() : flow;
}

GstFlowReturn finish(GstVideoEncoder* element) noexcept {
  return attempt(element, [](Encoding& encoding) { encoding.finish(); });
}

/// Packets are decoded at the times of earlier frames, so frames of two segments cannot be reordered
/// together.
gboolean sink_event(GstVideoEncoder* element, GstEvent* event) noexcept {
  if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT) {
    const GstSegment* segment = nullptr;
    gst_event_parse_segment(event, &segment);
    GST_VIDEO_ENCODER_STREAM_LOCK(element);
    if (gst_segment_is_equal(segment, &element->input_segment) == FALSE)
      attempt(element, [](Encoding& encoding) { encoding.end_segment(); });
    GST_VIDEO_ENCODER_STREAM_UNLOCK(element);
  }
  return parent_class->sink_event(element, event);
}

gboolean propose_allocation(GstVideoEncoder* element, GstQuery* query) noexcept {
  gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
  return parent_class->propose_allocation(element, query);
}

void add_pad(GstElementClass* type, const char* name, GstPadDirection direction, const Owned<GstCaps>& caps) {
  gst_element_class_add_pad_template(type, gst_pad_template_new(name, direction, GST_PAD_ALWAYS, caps.get()));
}

void init_object_class(GObjectClass* type, Standard codec) {
  type->set_property = [](GObject* element, guint, const GValue* value, GParamSpec* property) {
    members_of(element).properties.set(property, value);
  };
  type->get_property = [](GObject* element, guint, GValue* value, GParamSpec* property) {
    members_of(element).properties.get(property, value);
  };
  type->finalize = [](GObject* element) {
    members_of(element).~Members();
    G_OBJECT_CLASS(parent_class)->finalize(element);
  };
  install_properties(type, codec);
}

template <Standard kCodec>
void init_class(gpointer type, gpointer /*data*/) noexcept {
  parent_class = static_cast<GstVideoEncoderClass*>(g_type_class_peek_parent(type));
  init_object_class(static_cast<GObjectClass*>(type), kCodec);

  auto* const element = static_cast<GstElementClass*>(type);
  constexpr bool kIsHevc = kCodec == Standard::hevc;
  gst_element_class_set_static_metadata(
      element, kIsHevc ? "vpipe H.265 encoder" : "vpipe H.264 encoder", "Codec/Encoder/Video",
      kIsHevc ? "Encodes H.265 in CUDA kernels, with the properties of x265enc"
              : "Encodes H.264 in CUDA kernels, with the properties of x264enc",
      "The vpipe maintainers");
  add_pad(element, "sink", GST_PAD_SINK, raw_caps());
  add_pad(element, "src", GST_PAD_SRC, coded_caps(kCodec));

  auto* const encoder = static_cast<GstVideoEncoderClass*>(type);
  encoder->start = start;
  encoder->stop = stop;
  encoder->set_format = set_format;
  encoder->handle_frame = handle_frame;
  encoder->finish = finish;
  encoder->flush = flush;
  encoder->sink_event = sink_event;
  encoder->propose_allocation = propose_allocation;
}

template <Standard kCodec>
void init_instance(GTypeInstance* element, gpointer type) noexcept {
  new (&members_of(element)) Members{{static_cast<GObjectClass*>(type), kCodec}, nullptr};
}

template <Standard kCodec>
GType register_type(const char* name) {
  return g_type_register_static_simple(GST_TYPE_VIDEO_ENCODER, name, sizeof(GstVideoEncoderClass),
                                       init_class<kCodec>, sizeof(Element), init_instance<kCodec>,
                                       GTypeFlags{});
}

}  // namespace

GType register_element_type(Standard codec) {
  return codec == Standard::hevc ? register_type<Standard::hevc>("GstVpipeH265Enc")
                                 : register_type<Standard::h264>("GstVpipeH264Enc");
}

}  // namespace vpipe::gst
