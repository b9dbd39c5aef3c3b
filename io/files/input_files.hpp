// The inputs that stand for other files: stills, playlists and concat lists.
#pragma once

#include <string>
#include <vector>

namespace vpipe::io {

enum class ListKind { none, concat, hls, dash };

/// Judges by the file's content, not by its name.
[[nodiscard]] ListKind list_kind_of(const std::string& path);

/// Whether the file is an HLS playlist that has segments and no end tag.
[[nodiscard]] bool is_open_playlist(const std::string& path);

/// Only a file with a list's extension may be a list. Otherwise an upload called clip.mp4 could name any
/// local file.
[[nodiscard]] bool is_named_as_list(const std::string& path);

/// Returns all of FFmpeg's demuxers but those of lists, for its `format_whitelist`.
[[nodiscard]] const std::string& formats_without_lists();

/// Returns the local files that a list names, whether or not they exist.
[[nodiscard]] std::vector<std::string> members_of(const std::string& list);

/// Returns every local file that reading `input` may open, through lists of any depth.
[[nodiscard]] std::vector<std::string> files_of(const std::string& input);

}  // namespace vpipe::io
