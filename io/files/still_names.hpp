#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "vpipe/io/stills.hpp"

namespace vpipe::io {

/// Whether `name` is a pattern such as `frames/%04d.png`, and no file has that very name.
[[nodiscard]] bool is_numbered_pattern(const std::string& name);

/// Returns the files that an input for which `is_image_pattern` holds may read, in no order.
[[nodiscard]] std::vector<std::string> images_of(const std::string& input);

/// Returns the frames of such an input in order, and logs the files that it passes over. Throws `Error` if
/// there are none. Files that an earlier run wrote as `outputs` do not count.
[[nodiscard]] std::vector<std::string> stills_of(const std::string& input,
                                                 const std::vector<std::string>& outputs = {});

/// Whether `name` stands for stills: it is a folder, a glob, or a pattern such as `frames/%04d.png`.
[[nodiscard]] bool is_image_pattern(const std::string& name);

/// Returns the name of image `number` of a numbered pattern.
[[nodiscard]] std::string image_name(const std::string& pattern, int number);

/// These bytes hold the RIFF header, and the VP8X chunk as far as its flags (RFC 9649).
inline constexpr std::size_t kWebpHeadBytes = 21;

/// Whether the first `kWebpHeadBytes` of a file are those of an animated WebP.
[[nodiscard]] bool starts_an_animation(std::string_view head);
[[nodiscard]] bool is_animated_webp(const std::string& path);

}  // namespace vpipe::io
