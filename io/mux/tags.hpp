#pragma once

#include <string>
#include <vector>

#include "extras/extras.hpp"
#include "mux/container.hpp"

namespace vpipe::io {

/// Copies those that are about the content, and so still true, rather than about how the input was stored.
void copy_tags(const Tags& tags, AVDictionary** to);

/// The names of those among a file's tags that `container` has no place for.
[[nodiscard]] std::vector<std::string> tags_without_place(const Tags& tags, const Container& container);

/// `offset` leads from the input's clock to the output's, in microseconds. There they are cut off at `end`.
void copy_chapters(const std::vector<Chapter>& chapters, double offset, double end, AVFormatContext& muxer);

}  // namespace vpipe::io
