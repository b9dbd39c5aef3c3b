// What the name of an input or an output stands for.
#pragma once

#include <optional>
#include <string>

#include "vpipe/c/export.h"

namespace vpipe::io {

/// Whether `name` starts with `scheme://`.
[[nodiscard]] VPIPE_API bool is_url(const std::string& name);

/// Whether `name` is a URL other than `file://`.
[[nodiscard]] VPIPE_API bool is_remote(const std::string& name);

/// Returns the path that a `file://` URL stands for. Any other name is returned as it is.
[[nodiscard]] VPIPE_API std::string local_name(const std::string& name);

/// Returns what messages call an input or an output. For a URL that is the scheme, the host and the port,
/// with the user and the last part of the path if they are plain names. Stars replace the rest.
[[nodiscard]] VPIPE_API std::string shown_name(const std::string& name);

/// Returns a file name, with no extension, for the video at `url`. It is the last part of the path if that is
/// a plain name, and otherwise the host and port.
[[nodiscard]] VPIPE_API std::string plain_stem(const std::string& url);

/// Returns `url` with this user and password, which may hold any character. If either is unset, the URL keeps
/// its own.
[[nodiscard]] VPIPE_API std::string with_login(const std::string& url, const std::optional<std::string>& user,
                                               const std::optional<std::string>& password);

/// Returns the extension of `path`, in lower case and with its dot.
[[nodiscard]] VPIPE_API std::string extension_of(const std::string& path);

/// Whether `path` has the extension of a video file.
[[nodiscard]] VPIPE_API bool looks_like_video(const std::string& path);

}  // namespace vpipe::io
