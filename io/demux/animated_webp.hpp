// FFmpeg decodes only still WebP, so libwebp composes an animation's frames, which go on as raw RGBA.
#pragma once

#include <memory>
#include <string>

#include "io/demux/picture_source.hpp"

namespace vpipe::io {

/// Throws `Error` if it has no whole frame. `name` is for messages.
[[nodiscard]] std::unique_ptr<PictureSource> open_animated_webp(const std::string& path,
                                                                const std::string& name);

/// Opens a pipe or a download, which it reads to the end. If the bytes are no animated WebP, it rewinds them
/// and returns null.
[[nodiscard]] std::unique_ptr<PictureSource> open_animated_webp(AVIOContext& bytes, const std::string& name);

}  // namespace vpipe::io
