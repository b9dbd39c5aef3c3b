#pragma once

#include <optional>

#include "bindings/gstreamer/gstreamer.hpp"
#include "include/vpipe/io/sei.hpp"

namespace vpipe::gst {

/// Adds what the buffer's `GstVideoCaptionMeta`s hold.
void add_captions(GstBuffer* buffer, io::SeiMessages& sei);

/// Returns the packing in the caps' multiview-mode, unless a type is `forced`. Returns nothing for a single
/// view.
[[nodiscard]] std::optional<io::FramePacking> packing_of(const GstVideoInfo& info, const GstBuffer* buffer,
                                                         std::optional<io::FramePacking::Type> forced);

}  // namespace vpipe::gst
