// What the element and its peer downstream agree on.

#pragma once

#include "bindings/gstreamer/access_unit.hpp"
#include "bindings/gstreamer/options.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::gst {

/// Returns all that the source pad can give.
[[nodiscard]] Owned<GstCaps> coded_caps(Standard codec);

class OutputCaps {
 public:
  /// Asks the peer of `pad`, and takes the richest profile of its first choice. Throws `UsageError` if it
  /// takes none of `coded_caps`.
  OutputCaps(GstPad* pad, const Options& options);

  [[nodiscard]] Profile profile() const { return profile_; }
  /// Returns the depth that the peer takes, of those nearest to `wanted`.
  [[nodiscard]] int bit_depth(int wanted) const;
  [[nodiscard]] const Framing& framing() const { return framing_; }

  /// Returns the caps of a stream with these sets, less what the base class adds. Throws `UsageError` if the
  /// peer takes no level as high as theirs.
  [[nodiscard]] Owned<GstCaps> caps_for(const ParameterSets& sets, int bit_depth) const;

 private:
  [[nodiscard]] bool allows(const char* field, const char* value) const;
  [[nodiscard]] std::string level_for(int level) const;
  [[nodiscard]] const char* h264_profile_for(int profile_idc) const;

  Owned<GstStructure> allowed_;
  Profile profile_ = Profile::high;
  Framing framing_;
};

}  // namespace vpipe::gst
