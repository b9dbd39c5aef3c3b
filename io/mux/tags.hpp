#pragma once

#include <string>
#include <vector>

#include "io/extras/extras.hpp"
#include "io/mux/container.hpp"
#include "vpipe/io/writer_options.hpp"

namespace vpipe::io {

/// Those that `metadata` lets through, of the ones that are about the content, and so still true, rather than
/// about how the input was stored.
[[nodiscard]] Tags tags_to_keep(const Tags& tags, Metadata metadata);

void copy_tags(const Tags& tags, AVDictionary** to);

/// Whether a drone writes its position into this subtitle track.
[[nodiscard]] bool is_flight_log(const Track& track);

/// Whether anything in it tells where the video was taken.
[[nodiscard]] bool has_location(const Extras& extras);

/// The names of those among a file's tags that `container` has no standard place for.
[[nodiscard]] std::vector<std::string> tags_without_place(const Tags& tags, const Container& container);

/// `offset` leads from the input's clock to the output's, in microseconds. There they are cut off at `end`.
void copy_chapters(const std::vector<Chapter>& chapters, double offset, double end, Metadata metadata,
                   AVFormatContext& muxer);

}  // namespace vpipe::io
