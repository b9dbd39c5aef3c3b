#include "bindings/gstreamer/output_caps.hpp"

#include "bindings/gstreamer/translation.hpp"
#include "vpipe/error.hpp"

namespace vpipe::gst {
namespace {

// In the order of `Profile`.
constexpr const char* kProfileNames[] = {"constrained-baseline", "main", "high"};

std::string level_name(int level) {
  const std::string major = std::to_string(level / 10);
  return level % 10 == 0 ? major : major + "." + std::to_string(level % 10);
}

const char* media_type(Standard codec) {
  return codec == Standard::hevc ? "video/x-h265" : "video/x-h264";
}

/// Returns the stream-format that has lengths in place of start codes.
const char* packetized_format(Standard codec) {
  return codec == Standard::hevc ? "hvc1" : "avc";
}

}  // namespace

Owned<GstCaps> coded_caps(Standard codec) {
  const std::string text =
      std::string(media_type(codec)) + ",stream-format={" + packetized_format(codec) +
      ",byte-stream},alignment=au,profile={" +
      (codec == Standard::hevc ? "main,main-10" : "high,main,constrained-baseline,baseline") +
      "},width=[1,2147483647],height=[1,2147483647],framerate=[0/1,2147483647/1]";
  return own(gst_caps_from_string(text.c_str()));
}

OutputCaps::OutputCaps(GstPad* pad, const Options& options) {
  const Standard codec = options.codec;
  const auto theirs = own(gst_pad_peer_query_caps(pad, nullptr));
  const auto shared =
      own(gst_caps_intersect_full(theirs.get(), coded_caps(codec).get(), GST_CAPS_INTERSECT_FIRST));
  if (gst_caps_is_empty(shared.get()) != FALSE) {
    throw UsageError("downstream takes no " + io::title_of(codec) + " that vpipe writes, only " +
                     own(gst_caps_to_string(theirs.get())).get());
  }
  allowed_ = own(gst_structure_copy(gst_caps_get_structure(shared.get(), 0)));

  if (codec == Standard::h264) {
    const bool allows_baseline = allows("profile", "constrained-baseline") || allows("profile", "baseline");
    profile_ = allows_baseline && !wants_cabac(options) ? Profile::baseline
               : allows("profile", "high")              ? Profile::high
               : allows("profile", "main")              ? Profile::main
                                                        : Profile::baseline;
  }

  // A sink that takes anything, as a file's does, would lose the codec_data.
  const bool prefers_byte_stream = options.byte_stream || gst_caps_is_any(theirs.get()) != FALSE;
  gst_structure_fixate_field_string(allowed_.get(), "stream-format",
                                    prefers_byte_stream ? "byte-stream" : packetized_format(codec));
  gst_structure_fixate_field(allowed_.get(), "stream-format");
  framing_ = {
      .codec = codec, .has_lengths = !allows("stream-format", "byte-stream"), .delimiters = options.aud};
}

int OutputCaps::bit_depth(int wanted) const {
  if (framing_.codec == Standard::h264 || !allows("profile", "main-10")) return 8;
  return allows("profile", "main") ? wanted : 10;
}

bool OutputCaps::allows(const char* field, const char* value) const {
  const auto wanted =
      own(gst_structure_new(gst_structure_get_name(allowed_.get()), field, G_TYPE_STRING, value, nullptr));
  return gst_structure_can_intersect(allowed_.get(), wanted.get()) != FALSE;
}

/// A decoder of one level takes the streams of all lower ones. `level` is ten times the stream's.
std::string OutputCaps::level_for(int level) const {
  constexpr int kHighestLevel = 62;
  for (int higher = level; higher <= kHighestLevel; ++higher) {
    if (allows("level", level_name(higher).c_str())) return level_name(higher);
  }
  throw UsageError("the stream needs level " + level_name(level) + ", and downstream takes only " +
                   own(gst_value_serialize(gst_structure_get_value(allowed_.get(), "level"))).get() +
                   ": lower the size, the frame rate or the bitrate");
}

/// libavcodec's encoders may use less than they were allowed, and Constrained Baseline is Baseline too.
const char* OutputCaps::h264_profile_for(int profile_idc) const {
  const char* profile = kProfileNames[profile_idc == 66 ? 0 : profile_idc == 77 ? 1 : 2];
  if (allows("profile", profile)) return profile;
  return profile_ == Profile::baseline ? "baseline" : kProfileNames[static_cast<int>(profile_)];
}

Owned<GstCaps> OutputCaps::caps_for(const ParameterSets& sets, int bit_depth) const {
  auto caps = own(gst_caps_new_empty_simple(media_type(framing_.codec)));
  const auto set = [&](const char* field, const std::string& value) {
    gst_caps_set_simple(caps.get(), field, G_TYPE_STRING, value.c_str(), nullptr);
  };
  set("stream-format", framing_.has_lengths ? packetized_format(framing_.codec) : "byte-stream");
  set("alignment", "au");
  if (framing_.codec == Standard::hevc) {
    const auto general = sets.profile_tier_level();
    set("profile", bit_depth > 8 ? "main-10" : "main");
    set("tier", (general.front() & 32) != 0 ? "high" : "main");
    set("level", level_for(general.back() / 3));
  } else {
    set("profile", h264_profile_for(sets.sps.at(1)));
    set("level", level_for(sets.sps.at(3)));
  }
  if (framing_.has_lengths)
    gst_caps_set_simple(caps.get(), "codec_data", GST_TYPE_BUFFER, sets.codec_data(bit_depth).get(), nullptr);
  return caps;
}

}  // namespace vpipe::gst
