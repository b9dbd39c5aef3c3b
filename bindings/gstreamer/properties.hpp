#pragma once

#include <mutex>

#include "bindings/gstreamer/gstreamer.hpp"
#include "bindings/gstreamer/options.hpp"

namespace vpipe::gst {

void install_properties(GObjectClass* type, Standard codec);

/// One element's values. Any thread may call it.
class Properties {
 public:
  /// `type` is the class that `install_properties` was given.
  Properties(GObjectClass* type, Standard codec) : type_(type), codec_(codec) {}

  void set(const GParamSpec* property, const GValue* value);
  void get(const GParamSpec* property, GValue* value) const;

  [[nodiscard]] Options options() const;
  [[nodiscard]] Rate rate() const;

 private:
  /// Returns the value that was set, or else the default. The caller holds the mutex.
  [[nodiscard]] const GValue* value_of(const char* name) const;
  [[nodiscard]] bool is_on(const char* name) const;
  void read_x264_options(Options& options) const;
  void read_x265_options(Options& options) const;

  GObjectClass* type_;
  Standard codec_;
  mutable std::mutex mutex_;
  Owned<GstStructure> given_ = own(gst_structure_new_empty("properties"));
};

}  // namespace vpipe::gst
