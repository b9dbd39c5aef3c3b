// HLS media playlists, after RFC 8216.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <string>

namespace vpipe::io {

struct Playlist {
  struct Segment {
    std::string name{};
    double seconds = 0;
    bool follows_a_break = false;
    std::string date{};  ///< When its first frame was taken, in ISO 8601. It may be empty.
    /// A comment for vpipe's next run: the segment's fingerprint, or where its timestamps end. It may be
    /// empty too.
    std::string mark{};
    /// The file with the header that a segment of fragmented MP4 needs, and the comment on it. A segment of
    /// MPEG-TS has none.
    std::string header{};
    std::string header_mark{};
  };

  int target_seconds = 1;
  std::int64_t media_sequence = 0;
  std::int64_t discontinuity_sequence = 0;
  bool is_independent = true;  ///< Each segment starts with an IDR picture.
  bool is_on_demand = false;
  bool has_ended = false;
  std::deque<Segment> segments{};

  /// Reads the tags that `text` writes. A file that is missing, or is no playlist, has no segments.
  [[nodiscard]] static Playlist read(const std::filesystem::path& path);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] double seconds() const;

  /// Removes the first segment so that the others keep their numbers (6.2.2).
  Segment pop_front();
};

/// Returns `name` if a playlist can list it with no escaping, and otherwise a name like it that can be.
[[nodiscard]] std::string url_safe(const std::string& name);

/// What a file that a playlist lists may hold: a segment of MPEG-TS, one of fragmented MP4, or the header of
/// those.
enum class HlsPart { transport_stream, fragment, header };

/// Returns the name that vpipe gives to such a file beside `playlist`.
[[nodiscard]] std::string segment_name(const std::filesystem::path& playlist, std::int64_t number,
                                       HlsPart part);

/// Returns the number in a name that `segment_name` made, or nothing for any other name.
[[nodiscard]] std::optional<std::int64_t> segment_number(const std::filesystem::path& playlist,
                                                         const std::string& name);

}  // namespace vpipe::io
