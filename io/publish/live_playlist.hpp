#pragma once

#include <cstdint>
#include <filesystem>
#include <map>

#include "io/files/written_files.hpp"
#include "io/write/playlist.hpp"

namespace vpipe::io {

/// A playlist of the latest segments that changes only as RFC 8216, 6.2, allows, through outages and
/// restarts. Its calls throw `Error` if the playlist cannot be written.
class LivePlaylist {
 public:
  /// Continues the playlist at `path` if vpipe wrote it, it has not ended, and it has the same target
  /// duration and kind of segment. Any other playlist is replaced when the first segment is added, and its
  /// files stay unless they are among our `WrittenFiles`.
  LivePlaylist(std::filesystem::path path, int target_seconds, bool keeps_all, bool is_fragmented);

  [[nodiscard]] int target_seconds() const { return playlist_.target_seconds; }

  /// The result is in microseconds. Chromium plays the last segment twice, and fails, unless that lasts more
  /// than a second. So a shorter one is listed only with the next, where the target leaves room for longer
  /// ones.
  [[nodiscard]] std::int64_t shortest_last_segment() const { return target_seconds() > 1 ? 1'100'000 : 0; }

  /// Returns where the last segment's timestamps end, in microseconds, or 0 if there is no segment.
  [[nodiscard]] std::int64_t clock() const;

  /// Returns a name for the next segment that no file has.
  [[nodiscard]] std::filesystem::path next_path();
  /// Does the same for the header of fragmented segments.
  [[nodiscard]] std::filesystem::path next_header_path() const;

  /// Takes charge of a file that was just written, which is deleted once the playlist has no more use for it.
  void adopt(const std::filesystem::path& file);

  /// Lists a segment that is on the disk, and lets the oldest go. `clock` is where its timestamps end.
  void add(Playlist::Segment segment, std::int64_t clock);

  /// Tells players that nothing follows. No later run can then go on with it.
  void end();

  /// Deletes the segments that no player can still want.
  void sweep();

 private:
  [[nodiscard]] std::filesystem::path path_of(const std::string& name) const;
  void take_over(Playlist earlier);
  void let_unlisted_go();
  void save(const Playlist& playlist) const;

  std::filesystem::path path_;
  bool keeps_all_;
  HlsPart part_;  ///< What the segments are.
  WrittenFiles written_;
  Playlist playlist_;
  double longest_seconds_ = 0;  ///< The longest duration that the playlist has had.
  /// Maps each unlisted segment to the moment at which it may be deleted.
  std::map<std::filesystem::path, std::int64_t> leaving_;
  std::int64_t number_ = 0;
};

}  // namespace vpipe::io
