#pragma once

#include <string>
#include <vector>

#include "vpipe/export.h"

namespace vpipe::io {

/// Whether `name` starts with `scheme://`.
[[nodiscard]] VPIPE_API bool is_url(const std::string& name);

/// Of the last part of `path`, in lower case and with its dot.
[[nodiscard]] VPIPE_API std::string extension_of(const std::string& path);

/// What stands for `text` itself in a pattern of times or numbers.
[[nodiscard]] VPIPE_API std::string with_percents_doubled(const std::string& text);

/// Throws `Error` if an output is the input or another output, under whatever name. Devices may be shared.
VPIPE_API void require_distinct_files(const std::string& input, const std::vector<std::string>& outputs);

/// The same for several inputs.
VPIPE_API void require_distinct_outputs(const std::vector<std::string>& inputs,
                                        const std::vector<std::string>& outputs);

/// Throws `Error` unless a raw H.264 stream belongs at `path`: a name that ends in .bin, .h264 or .264, a
/// device or FIFO, or "-" when standard output is not a terminal.
VPIPE_API void require_annex_b_output(const std::string& path);

}  // namespace vpipe::io
