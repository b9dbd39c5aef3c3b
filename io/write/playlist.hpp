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
    std::string mark{};  ///< What our next run must know of it, as a comment. It may be empty too.
  };

  int target_seconds = 1;
  std::int64_t media_sequence = 0;
  std::int64_t discontinuity_sequence = 0;
  bool is_independent = true;  ///< Each segment starts with an IDR picture.
  bool is_on_demand = false;
  bool has_ended = false;
  std::deque<Segment> segments{};

  /// It reads the tags that `text` writes. A file that is missing, or is no playlist, has no segments.
  [[nodiscard]] static Playlist read(const std::filesystem::path& path);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] double seconds() const;

  /// Removes the first segment so that the others keep their numbers (6.2.2).
  Segment pop_front();
};

/// The name that we give to a segment beside `playlist`.
[[nodiscard]] std::string segment_name(const std::filesystem::path& playlist, std::int64_t number);

/// The reverse; empty for any other name.
[[nodiscard]] std::optional<std::int64_t> segment_number(const std::filesystem::path& playlist,
                                                         const std::string& name);

}  // namespace vpipe::io
