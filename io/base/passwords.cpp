// Secrets lie in any part of a URL and under any name, so only what is known to be harmless is shown.

#include "io/base/passwords.hpp"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <regex>
#include <sstream>
#include <string_view>

#include "io/base/ffmpeg.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

const std::string kStars = "***";
/// FFmpeg sends the login of these as it stands, and decodes that of the others.
constexpr const char* kWithRawLogin = "rtmp,rtmps,rtmpe,rtmpt,rtmpte,rtmpts,sftp";

/// A plain name is a stored video's file name, or a few words and numbers such as front-door, stream1.sdp or
/// 101.
bool is_plain_name(const std::string& name) {
  constexpr std::size_t kLongestFileName = 255;
  constexpr std::size_t kLongestStreamName = 32;
  if (name.size() > kLongestFileName || percent_decoded(name).find_first_of("=:;&@/?#") != std::string::npos)
    return false;
  if (av_match_ext(name.c_str(), kDownloadExtensions) != 0) return true;
  static const std::regex words("(([A-Za-z][a-z]{0,11}[0-9]{0,3}|[0-9]{1,4}|m3u8)([-_.]|$))*");
  return name.size() <= kLongestStreamName && std::regex_match(name, words);
}

/// Returns an empty string if the part may be a secret. The last part of an RTMP address is its stream key.
std::string plain_last_part(const Url& url) {
  std::string path = url.path();
  path.erase(path.find_last_not_of('/') + 1);
  const std::string name = path.substr(path.rfind('/') + 1);
  const bool follows_a_parameter = path.find('=') != std::string::npos;  // Its value may hold a slash.
  return !url.scheme.starts_with("rtmp") && !follows_a_parameter && is_plain_name(name) ? name : "";
}

std::string shown_path(const Url& url) {
  std::string path = url.path();
  const std::string name = plain_last_part(url);
  if (path.size() <= 1) return path;
  if (name.empty()) return '/' + kStars;
  return (path.find_last_not_of('/') == name.size() ? "/" : '/' + kStars + '/') + name;
}

/// The cameras behind one recorder differ only in these numbers.
std::string shown_query(const Url& url) {
  static const std::regex number("(camera|channel|stream|subtype)=[0-9]{1,3}");
  std::istringstream parameters(url.rest.substr(std::min(url.path().size() + 1, url.rest.size())));
  std::string shown;
  bool hides = false;
  for (std::string parameter; std::getline(parameters, parameter, '&');) {
    const bool is_plain = parameter.size() < 16 && std::regex_match(parameter, number);
    if (is_plain) shown += '&' + parameter;
    hides |= !is_plain;
  }
  if (hides) shown += '&' + kStars;
  return shown.empty() ? shown : '?' + shown.substr(1);
}

/// Services take a token in a user's place, so only a short word that has a password after it is shown.
std::string shown_login(const Url& url) {
  static const std::regex word("[a-z]{1,12}[0-9]{0,3}");
  if (url.user.empty() && !url.password) return "";
  const bool is_plain =
      !url.password.value_or("").empty() && url.user.size() < 16 && std::regex_match(url.user, word);
  return (is_plain ? url.user + ':' : "") + kStars + '@';
}

std::string shown_url(const std::string& text) {
  const auto url = Url::parse(text);
  if (!url) return text.substr(0, text.find("://") + 3) + kStars;
  return url->scheme + "://" + shown_login(*url) + url->host + shown_path(*url) + shown_query(*url);
}

/// Where the URL that starts at `start` ends. A password may hold spaces.
std::size_t end_of_url(const std::string& text, std::size_t start) {
  const auto end_from = [&](std::size_t from) {
    const std::size_t end = std::min(text.find_first_of(" \n", from), text.size());
    return text.find_last_not_of(":;,.')", end - 1) + 1;  // This punctuation belongs to the message.
  };
  const std::size_t end = end_from(start);
  const std::string word = text.substr(start, end - start);
  const std::size_t at = text.rfind('@', text.find("://", end));
  const bool is_whole = Url::parse(word) || word.ends_with(kStars);
  return !is_whole && at != std::string::npos && at > end ? end_from(at) : end;
}

}  // namespace

std::string without_passwords(const std::string& text) {
  std::string result;
  std::size_t done = 0;
  for (auto mark = text.find("://"); mark != std::string::npos;
       mark = text.find("://", std::max(done, mark + 1))) {
    std::size_t start = mark;
    while (start > done && std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0) --start;
    const std::size_t end = end_of_url(text, start);
    const std::string url = text.substr(start, end - start);
    result += text.substr(done, start - done) + (is_remote(url) ? shown_url(url) : url);
    done = end;
  }
  return result + text.substr(done);
}

std::string shown_name(const std::string& name) {
  if (is_remote(name)) return shown_url(name);
  if (name.find("://") != std::string::npos) return without_passwords(name);
  // A URL whose scheme was forgotten or mistyped is taken for a file, and named in the error.
  const auto at = name.rfind('@');
  if (std::error_code ignored; at != std::string::npos && name.find(':') < std::min(at, name.find('/')) &&
                               !std::filesystem::exists(name, ignored))
    return shown_url("x://X" + name.substr(at)).substr(4);
  return name;
}

std::string plain_stem(const std::string& url) {
  const Url parts = require_url(url);
  if (const std::string name = plain_last_part(parts); !name.empty())
    return std::filesystem::path(name).stem();
  std::string host = parts.host;
  std::ranges::replace(host, ':', '-');
  return host;
}

Url require_url(const std::string& text) {
  if (auto url = Url::parse(text)) return *url;
  throw UsageError(
      "cannot tell the host of " + shown_name(text) +
      " from its password or path: check its port, and write / ? # in a password as %2F %3F %23, "
      "and @ in a password or a path as %40");
}

std::string url_for_ffmpeg(const std::string& text) {
  const Url url = require_url(text);
  if (!url.password || !has_scheme(text, kWithRawLogin)) return url.text();
  const std::string login = url.user + ':' + *url.password;
  if (login.find_first_of("/?#") != std::string::npos)
    throw UsageError("FFmpeg cannot send a password that has /, ? or # to " + shown_name(text));
  return url.scheme + "://" + login + '@' + url.host + url.rest;
}

std::string with_login(const std::string& url, const std::optional<std::string>& user,
                       const std::optional<std::string>& password) {
  if (!is_url(url) || has_scheme(url, kWithoutLogin))
    throw UsageError(shown_name(url) + " takes no user or password; SRT takes them in its streamid");
  Url parts = require_url(url);
  if (user) parts.user = *user;
  if (password) parts.password = password;
  return parts.text();
}

}  // namespace vpipe::io
