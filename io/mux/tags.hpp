#pragma once

#include <string>
#include <vector>

#include "io/extras/extras.hpp"
#include "io/mux/container.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Returns the tags that `metadata` lets through. Tags about how the input was stored are never kept, since
/// they are not true of the output.
[[nodiscard]] Tags tags_to_keep(const Tags& tags, Metadata metadata);

void copy_tags(const Tags& tags, AVDictionary** to);

/// Whether a drone writes its position into this subtitle track.
[[nodiscard]] bool is_flight_log(const Track& track);

/// Whether any tag or track tells where the video was taken.
[[nodiscard]] bool has_location(const Extras& extras);

/// Returns the names of the file's tags that `container` has no standard place for.
[[nodiscard]] std::vector<std::string> tags_without_place(const Tags& tags, const Container& container);

/// `offset` is added to the input's clock to get the output's, in microseconds. Chapters are cut off at `end`
/// on the output's clock.
void copy_chapters(const std::vector<Chapter>& chapters, double offset, double end, Metadata metadata,
                   AVFormatContext& muxer);

}  // namespace vpipe::io
