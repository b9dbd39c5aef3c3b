// What the renditions of a ladder are called, how they are encoded, and the playlist that joins them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "vpipe/io/values.hpp"
#include "vpipe/io/writer.hpp"

namespace vpipe::io {

[[nodiscard]] bool is_playlist(const std::string& path, const WriterOptions& options);

/// Returns the name of a rendition of the output `path`.
[[nodiscard]] std::string rendition_path(const std::string& path, const Rendition& rendition,
                                         const WriterOptions& options);

[[nodiscard]] Settings settings_for(const Rendition& rendition, Settings settings);

struct Variant {
  WrittenVideo playlist;
  VideoFormat format;
};

/// Returns an HLS master playlist (RFC 8216, 4.3.4.2) that lies beside its variants.
[[nodiscard]] std::string master_playlist(std::span<const Variant> variants);

}  // namespace vpipe::io
