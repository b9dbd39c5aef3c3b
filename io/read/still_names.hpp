#pragma once

#include <string>
#include <vector>

#include "vpipe/io/stills.hpp"

namespace vpipe::io {

/// Whether it is as `frames/%04d.png`, and no file has that very name.
[[nodiscard]] bool is_numbered_pattern(const std::string& name);

/// The files that an input for which `is_image_pattern` holds may read, in no order.
[[nodiscard]] std::vector<std::string> images_of(const std::string& input);

/// The frames of such an input, in order. It logs what it passes over, and throws `Error` if there are none.
/// What an earlier run left of `outputs` among them does not count.
[[nodiscard]] std::vector<std::string> stills_of(const std::string& input,
                                                 const std::vector<std::string>& outputs = {});

}  // namespace vpipe::io
