#include "bindings/gstreamer/output_caps.hpp"

#include "bindings/gstreamer/translation.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gst {
namespace {

// In the order of `Profile`.
constexpr const char* kProfileNames[] = {"constrained-baseline", "main", "high"};

std::string level_name(int level_idc) {
  const std::string major = std::to_string(level_idc / 10);
  return level_idc % 10 == 0 ? major : major + "." + std::to_string(level_idc % 10);
}

}  // namespace

Owned<GstCaps> h264_caps() {
  return own(gst_caps_from_string(
      "video/x-h264,stream-format={avc,byte-stream},alignment=au,profile={high,main,constrained-baseline,"
      "baseline},width=[1,2147483647],height=[1,2147483647],framerate=[0/1,2147483647/1]"));
}

OutputCaps::OutputCaps(GstPad* pad, const Options& options) {
  const auto theirs = own(gst_pad_peer_query_caps(pad, nullptr));
  const auto shared = own(gst_caps_intersect_full(theirs.get(), h264_caps().get(), GST_CAPS_INTERSECT_FIRST));
  if (gst_caps_is_empty(shared.get()) != FALSE) {
    throw UsageError(std::string("downstream takes no H.264 that vpipe writes, only ") +
                     own(gst_caps_to_string(theirs.get())).get());
  }
  allowed_ = own(gst_structure_copy(gst_caps_get_structure(shared.get(), 0)));

  const bool allows_baseline = allows("profile", "constrained-baseline") || allows("profile", "baseline");
  profile_ = allows_baseline && !wants_cabac(options) ? Profile::baseline
             : allows("profile", "high")              ? Profile::high
             : allows("profile", "main")              ? Profile::main
                                                      : Profile::baseline;

  // A sink that takes anything, as a file's does, would lose the codec_data.
  const bool prefers_byte_stream = options.byte_stream || gst_caps_is_any(theirs.get()) != FALSE;
  gst_structure_fixate_field_string(allowed_.get(), "stream-format",
                                    prefers_byte_stream ? "byte-stream" : "avc");
  gst_structure_fixate_field(allowed_.get(), "stream-format");
  framing_ = {.avc = allows("stream-format", "avc"), .delimiters = options.aud};
}

bool OutputCaps::allows(const char* field, const char* value) const {
  const auto wanted = own(gst_structure_new("video/x-h264", field, G_TYPE_STRING, value, nullptr));
  return gst_structure_can_intersect(allowed_.get(), wanted.get()) != FALSE;
}

/// A decoder of one level takes the streams of all lower ones.
std::string OutputCaps::level_for(int level_idc) const {
  constexpr int kHighestLevel = 62;
  for (int idc = level_idc; idc <= kHighestLevel; ++idc) {
    if (allows("level", level_name(idc).c_str())) return level_name(idc);
  }
  throw UsageError("the stream needs level " + level_name(level_idc) + ", and downstream takes only " +
                   own(gst_value_serialize(gst_structure_get_value(allowed_.get(), "level"))).get() +
                   ": lower the size, the frame rate or the bitrate");
}

Owned<GstCaps> OutputCaps::caps_for(const ParameterSets& sets) const {
  // libavcodec's encoders may use less than they were allowed, and Constrained Baseline is Baseline too.
  const int profile_idc = sets.sps.at(1);
  const char* profile = kProfileNames[profile_idc == 66 ? 0 : profile_idc == 77 ? 1 : 2];
  if (!allows("profile", profile))
    profile = profile_ == Profile::baseline ? "baseline" : kProfileNames[static_cast<int>(profile_)];

  auto caps = own(gst_caps_new_simple("video/x-h264", "stream-format", G_TYPE_STRING,
                                      framing_.avc ? "avc" : "byte-stream", "alignment", G_TYPE_STRING, "au",
                                      "profile", G_TYPE_STRING, profile, "level", G_TYPE_STRING,
                                      level_for(sets.sps.at(3)).c_str(), nullptr));
  if (framing_.avc)
    gst_caps_set_simple(caps.get(), "codec_data", GST_TYPE_BUFFER, sets.codec_data().get(), nullptr);
  return caps;
}

}  // namespace vpipe::gst
