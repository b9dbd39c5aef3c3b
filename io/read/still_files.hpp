#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/read/picture_source.hpp"

namespace vpipe::io {

/// A packet for each file, for a `StillsDecoder`. Throws `Error` if one is missing or empty. `paths` must
/// outlive the result.
[[nodiscard]] std::unique_ptr<PictureSource> open_stills(const std::vector<std::string>& paths,
                                                         const std::string& name);

}  // namespace vpipe::io
