// What the name of an input or an output stands for.
#pragma once

#include <optional>
#include <string>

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

}  // namespace vpipe::io
