#include "io/base/url.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <span>
#include <vector>

#include "io/base/ffmpeg.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// How sure it is that a text is a host, and not a user's name or a piece of a password.
enum class HostKind { word, domain, address };

/// One way to split what follows "://".
struct Reading {
  std::size_t start;  ///< Where the host starts. The login and its '@' lie before it.
  std::size_t end;    ///< Where the port ends.
  HostKind kind;
  bool has_port;
};

bool is_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  return text.empty() || (error == std::errc() && end == text.end());
}

std::optional<HostKind> kind_of_host(const std::string& name) {
  if (in_addr ip{}; name == "localhost" || inet_pton(AF_INET, name.c_str(), &ip) == 1)
    return HostKind::address;
  if (name.starts_with('[') && name.ends_with(']')) {
    const std::string inner = name.substr(1, name.find_first_of("%]") - 1);
    in6_addr ip{};
    return inet_pton(AF_INET6, inner.c_str(), &ip) == 1 ? std::optional(HostKind::address) : std::nullopt;
  }
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || c > 127 || c == '-' || c == '_' || c == '.';
  };
  if (!std::ranges::all_of(name, fits)) return std::nullopt;
  return name.find('.') != kNowhere ? HostKind::domain : HostKind::word;
}

std::optional<Reading> reading_from(std::string_view text, std::size_t start) {
  const std::size_t end = std::min(text.find_first_of("/?#", start), text.size());
  const std::string_view host = text.substr(start, end - start);
  const std::size_t colon = host.ends_with(']') ? kNowhere : host.rfind(':');
  const std::string_view port = colon != kNowhere ? host.substr(colon + 1) : "";
  const std::string name(host.substr(0, colon));
  const auto kind = kind_of_host(name);
  const bool lacks_host = name.empty() && text.substr(0, start).find(':') != kNowhere;
  if (!kind || !is_port(port) || lacks_host) return std::nullopt;
  return Reading{start, end, *kind, !port.empty()};
}

/// RFC 3986's reading comes first. The others take a '/', '?' or '#' for a part of the password.
std::vector<Reading> readings_of(std::string_view text, bool may_have_login) {
  const std::string_view authority = text.substr(0, text.find_first_of("/?#"));
  std::vector<Reading> readings;
  if (const auto standard = reading_from(text, authority.rfind('@') + 1)) readings.push_back(*standard);
  if (!may_have_login || authority.find(':') == kNowhere) return readings;
  for (auto at = text.find('@', authority.size()); at != kNowhere; at = text.find('@', at + 1)) {
    const auto later = reading_from(text, at + 1);
    // The end of /clip@2x.mp4 is no host.
    const bool is_file = later && !text.substr(later->end).starts_with('/') &&
                         looks_like_video(std::string(text.substr(later->start, later->end - later->start)));
    if (later && !is_file) readings.push_back(*later);
  }
  return readings;
}

enum class Verdict { earlier, later, unclear };

/// A wrong guess would send a secret to a stranger, so a domain or an address is never passed over.
Verdict compare(std::string_view text, const Reading& earlier, const Reading& later, bool is_rtsp) {
  if (earlier.kind == HostKind::address) return Verdict::earlier;
  const bool is_word = earlier.kind == HostKind::word;
  if (later.kind == HostKind::address) return is_word ? Verdict::later : Verdict::unclear;
  const std::string_view between = text.substr(earlier.end, later.start - earlier.end);
  if (between.find('#') != kNowhere) return is_word ? Verdict::later : Verdict::unclear;
  if (between.starts_with('/') &&
      between.find('=', between.find('?')) != kNowhere)  // As in ?user=me@home.org.
    return !is_word || earlier.has_port ? Verdict::earlier : Verdict::unclear;
  // A web server's path may hold an @, but a camera's does not.
  const bool is_likelier =
      is_rtsp || (!earlier.has_port && (later.has_port || later.kind == HostKind::domain));
  return is_word && is_likelier ? Verdict::later : Verdict::unclear;
}

std::optional<Reading> choose_reading(std::string_view text, std::span<const Reading> readings,
                                      bool is_rtsp) {
  for (; !readings.empty(); readings = readings.subspan(1)) {
    const auto is = [&](Verdict verdict) {
      return [&, verdict](const Reading& later) {
        return compare(text, readings[0], later, is_rtsp) == verdict;
      };
    };
    if (std::ranges::all_of(readings.subspan(1), is(Verdict::earlier))) return readings[0];
    if (std::ranges::none_of(readings.subspan(1), is(Verdict::later))) break;
  }
  return std::nullopt;
}

/// FFmpeg keeps only 127 bytes of a login, so no more is escaped than must be.
std::string percent_encoded(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  for (const unsigned char c : text) {
    if (c > ' ' && std::string_view("%/?#@:[]").find(static_cast<char>(c)) == kNowhere) {
      encoded += static_cast<char>(c);
    } else {
      encoded += {'%', kDigits[c / 16], kDigits[c % 16]};
    }
  }
  return encoded;
}

}  // namespace

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    std::uint8_t code = 0;
    const bool is_escape = text.size() >= 3 && text[0] == '%' &&
                           std::from_chars(&text[1], &text[1] + 2, code, 16).ptr == &text[1] + 2;
    decoded += is_escape ? static_cast<char>(code) : text[0];
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return decoded;
}

std::optional<Url> Url::parse(std::string_view text) {
  if (!is_url(std::string(text))) return std::nullopt;
  Url url;
  for (const unsigned char c : text.substr(0, text.find(':')))
    url.scheme += static_cast<char>(std::tolower(c));
  text.remove_prefix(url.scheme.size() + 3);
  const auto reading =
      choose_reading(text, readings_of(text, av_match_name(url.scheme.c_str(), kWithoutLogin) == 0),
                     url.scheme.starts_with("rtsp"));
  if (!reading) return std::nullopt;
  const std::string_view login = text.substr(0, std::max<std::size_t>(reading->start, 1) - 1);
  const auto colon = login.find(':');
  url.user = percent_decoded(login.substr(0, colon));
  if (colon != kNowhere) url.password = percent_decoded(login.substr(colon + 1));
  url.host = text.substr(reading->start, reading->end - reading->start);
  url.rest = text.substr(reading->end);
  return url;
}

std::string Url::text() const {
  const std::string login = percent_encoded(user) + (password ? ':' + percent_encoded(*password) : "");
  return scheme + "://" + (login.empty() ? "" : login + '@') + host + rest;
}

bool has_scheme(const std::string& url, const char* schemes) {
  return is_url(url) && av_match_name(url.substr(0, url.find(':')).c_str(), schemes) != 0;
}

bool is_url(const std::string& name) {
  const auto in_scheme = [](unsigned char c) { return std::isalnum(c) != 0 || c == '+' || c == '-'; };
  const auto end = std::ranges::find_if_not(name, in_scheme);
  return end != name.begin() && std::string_view(end, name.end()).starts_with("://");
}

bool is_remote(const std::string& name) {
  return is_url(name) && !has_scheme(name, "file");
}

/// FFmpeg takes the path as it stands, and file managers escape it, so both are tried.
std::string local_name(const std::string& name) {
  if (!has_scheme(name, "file")) return name;
  std::string path = name.substr(std::string_view("file://").size());
  if (path.starts_with("localhost/")) path.erase(0, path.find('/'));
  std::error_code ignored;
  const std::string decoded = percent_decoded(path);
  return !std::filesystem::exists(path, ignored) && std::filesystem::exists(decoded, ignored) ? decoded
                                                                                              : path;
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

bool looks_like_video(const std::string& path) {
  constexpr std::string_view kExtensions =
      ".264.265.3g2.3gp.asf.avi.divx.dv.f4v.flv.gif.h264.h265.hevc.ivf.m2t.m2ts.m2v.m4v.mjpeg.mkv.mod.mov.mp4"
      ".mpeg.mpg.mts.mxf.nut.ogg.ogm.ogv.qt.rm.rmvb.tod.ts.vob.webm.wmv.wtv.y4m.";
  const std::string extension = extension_of(path);
  return extension.size() > 1 && kExtensions.find(extension + ".") != std::string_view::npos;
}

}  // namespace vpipe::io
