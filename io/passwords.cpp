#include <algorithm>
#include <cctype>
#include <string_view>

#include "vpipe/io/log.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kStars = "***";
constexpr auto kNone = std::string::npos;

// Passwords are often typed unescaped, so everything from the first colon to the last '@' counts as one.
void hide_login(std::string& url) {
  const auto colon = url.find(':');
  const auto at = url.rfind('@');
  if (at != kNone && colon < at) url.replace(colon + 1, at - colon - 1, kStars);
}

bool names_a_secret(std::string key) {
  std::ranges::transform(key, key.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto words = {"pass", "pwd", "secret", "token", "key", "auth", "sig", "streamid"};
  return std::ranges::any_of(words, [&](const char* word) { return key.find(word) != kNone; });
}

void hide_parameters(std::string& url) {
  for (auto start = url.find_first_of("?&"); start != kNone; start = url.find_first_of("?&", start + 1)) {
    const auto equals = url.find('=', start);
    const auto end = std::min(url.find('&', start + 1), url.size());
    if (equals < end && names_a_secret(url.substr(start, equals - start))) {
      url.replace(equals + 1, end - equals - 1, kStars);
    }
  }
}

/// Some cameras have it in the path, as in /user=me_password=secret_channel=1.
void hide_in_path(std::string& url) {
  constexpr std::string_view kKey = "password=";
  if (const auto key = url.find(kKey); key != kNone)
    url.replace(key + kKey.size(), std::min(url.find('&', key), url.size()) - key - kKey.size(), kStars);
}

/// Whoever has the last part of an RTMP address can publish there. One that people chose is short.
void hide_stream_key(std::string& url) {
  constexpr std::size_t kShortestKey = 16;
  const auto end = std::min(url.find('?'), url.size());
  if (const auto slash = url.rfind('/', end); slash != kNone && end - slash > kShortestKey)
    url.replace(slash + 1, end - slash - 1, kStars);
}

}  // namespace

std::string without_passwords(const std::string& text) {
  constexpr std::string_view kMark = "://";
  std::string result = text;
  for (auto start = result.find(kMark); start != kNone; start = result.find(kMark, start)) {
    const std::string_view scheme = std::string_view(result).substr(0, start);
    const bool is_rtmp = scheme.ends_with("rtmp") || scheme.ends_with("rtmps");
    start += kMark.size();
    const auto at = result.rfind('@', result.find(kMark, start));
    auto end = result.find_first_of(" \n", at != kNone && at > start ? at : start);
    if (end != kNone && end > start && result[end - 1] == ':') --end;  // That is the message's.
    std::string url = result.substr(start, end - start);
    hide_login(url);
    hide_parameters(url);
    hide_in_path(url);
    if (is_rtmp) hide_stream_key(url);
    result.replace(start, end - start, url);
  }
  return result;
}

}  // namespace vpipe::io
