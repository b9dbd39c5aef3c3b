#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace vpipe::io {

/// A name on a server that has one of these extensions is a whole file's, and not a stream's.
inline constexpr const char* kDownloadExtensions =
    "mp4,m4v,mov,mkv,webm,avi,wmv,mpg,mpeg,mts,m2ts,mxf,ogv,3gp,y4m,gif,png,jpg,jpeg";

/// URLs of these schemes have no user and no password.
inline constexpr const char* kWithoutLogin = "srt,udp,udplite,rtp,rist,tcp,tls,unix,file";

/// A URL as people type it, with a password that need not be escaped. Nothing here looks a name up.
struct Url {
  std::string scheme;  ///< It is in lower case.
  std::string user;    ///< Percent-decoded, as is the password.
  std::optional<std::string> password;
  std::string host;  ///< It includes the port.
  std::string rest;  ///< The path, the query and the fragment.

  /// Returns nothing if no part of `text` is a host, or if it cannot be told where the password ends.
  [[nodiscard]] static std::optional<Url> parse(std::string_view text);

  [[nodiscard]] std::string path() const { return rest.substr(0, rest.find_first_of("?#")); }

  /// Returns the URL with its login escaped, so that it has only one reading.
  [[nodiscard]] std::string text() const;
};

/// `schemes` is a list with commas, as in "http,https".
[[nodiscard]] bool has_scheme(const std::string& url, const char* schemes);

/// A percent sign that no two hexadecimal digits follow stays as it is.
[[nodiscard]] std::string percent_decoded(std::string_view text);

}  // namespace vpipe::io
