#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/demux/picture_source.hpp"

namespace vpipe::io {

/// Returns a source with a packet for each file, for a `StillsDecoder`. Throws `Error` if one is missing or
/// empty. `paths` must outlive the result.
[[nodiscard]] std::unique_ptr<PictureSource> open_stills(const std::vector<std::string>& paths,
                                                         const std::string& name);

/// Judges by a file's first bytes where they tell, since a JPEG is often named .png, and otherwise by its
/// name. Throws `Error` if neither tells.
[[nodiscard]] AVCodecID codec_of_still(const std::string& path, std::string_view head);

}  // namespace vpipe::io
