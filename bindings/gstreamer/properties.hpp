#pragma once

#include <mutex>

#include "bindings/gstreamer/gstreamer.hpp"
#include "bindings/gstreamer/options.hpp"

namespace vpipe::gst {

void install_properties(GObjectClass* type);

/// One element's values. Any thread may call it.
class Properties {
 public:
  void set(const GParamSpec* property, const GValue* value);
  void get(const GParamSpec* property, GValue* value) const;

  [[nodiscard]] Options options() const;
  [[nodiscard]] Rate rate() const;

 private:
  /// Returns the value that was set, or else the default. The caller holds the mutex.
  [[nodiscard]] const GValue* value_of(const char* name) const;

  mutable std::mutex mutex_;
  Owned<GstStructure> given_ = own(gst_structure_new_empty("properties"));
};

}  // namespace vpipe::gst
