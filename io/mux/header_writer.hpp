#pragma once

#include <string>
#include <vector>

#include "io/extras/header_extras.hpp"
#include "io/mux/container.hpp"
#include "io/mux/cover_boxes.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Returns those of `extras` that `container` can hold, in the forms that it needs. The names of the others
/// are added to `left_out`. `input` is for messages.
[[nodiscard]] HeaderExtras fit_header_extras(const HeaderExtras& extras, const std::string& input,
                                             const Container& container, Metadata metadata,
                                             std::vector<std::string>& left_out);

/// Adds what `fit_header_extras` gave to a muxer that has its tracks, the video first, and its tags. The
/// muxer's bytes must pass through the result. See `CoverBoxes` for `writes_any_key`.
[[nodiscard]] CoverBoxes add_header_extras(const HeaderExtras& extras, const Container& container,
                                           bool writes_any_key, AVFormatContext& muxer);

}  // namespace vpipe::io
