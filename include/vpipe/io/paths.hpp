// What the names of inputs and outputs stand for, and what must not be written over.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "vpipe/export.h"

namespace vpipe::io {

/// Whether `name` starts with `scheme://`.
[[nodiscard]] VPIPE_API bool is_url(const std::string& name);

/// Whether it is a URL other than `file://`.
[[nodiscard]] VPIPE_API bool is_remote(const std::string& name);

/// The path that a `file://` URL stands for. Any other name is returned as it is.
[[nodiscard]] VPIPE_API std::string local_name(const std::string& name);

/// What messages call an input or an output. Of a URL it shows the scheme, the host, the port, and the user
/// and the last part of the path if they are plain names. Stars stand for the rest.
[[nodiscard]] VPIPE_API std::string shown_name(const std::string& name);

/// A file name for what `url` gives, with no extension: that plain name, or else the host and port.
[[nodiscard]] VPIPE_API std::string plain_stem(const std::string& url);

/// `url` with this user and password, which may hold any character. One that is unset stays the URL's own.
[[nodiscard]] VPIPE_API std::string with_login(const std::string& url, const std::optional<std::string>& user,
                                               const std::optional<std::string>& password);

/// Of the last part of `path`, in lower case and with its dot.
[[nodiscard]] VPIPE_API std::string extension_of(const std::string& path);

/// Whether its extension is a video file's.
[[nodiscard]] VPIPE_API bool looks_like_video(const std::string& path);

/// What stands for `text` itself in a pattern of times or numbers.
[[nodiscard]] VPIPE_API std::string with_percents_doubled(const std::string& text);

/// While it exists, libvpipe-io neither replaces nor deletes a file that reading `inputs` opens, under
/// whatever name. That covers numbered images and the members of playlists and concat lists. Each `Reader`,
/// `Transcode` and `Feed` has one for its own input; make one for inputs that are opened later. Any thread.
class VPIPE_API InputGuard {
 public:
  explicit InputGuard(const std::vector<std::string>& inputs);

  /// Whether any guard of the process covers the file at `path`.
  [[nodiscard]] static bool covers(const std::string& path);

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Throws `Error` if an output is the input, a file that an `InputGuard` covers, or another output, under
/// whatever name. Devices may be shared.
VPIPE_API void require_distinct_files(const std::string& input, const std::vector<std::string>& outputs);

/// The same for several inputs.
VPIPE_API void require_distinct_outputs(const std::vector<std::string>& inputs,
                                        const std::vector<std::string>& outputs);

/// Throws `UsageError` if statistics, a report or a reconstruction at `path` would replace a video. They may
/// replace only text, or an earlier reconstruction.
VPIPE_API void require_no_video_at(const std::string& path);

/// Throws `Error` unless a raw H.264 stream belongs at `path`: a name that ends in .bin, .h264 or .264, a
/// device or FIFO, or "-" when standard output is not a terminal.
VPIPE_API void require_annex_b_output(const std::string& path);

}  // namespace vpipe::io
