#include "io/demux/list_checks.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "io/base/ffmpeg.hpp"
#include "io/demux/stated_length.hpp"
#include "io/files/file_text.hpp"
#include "io/files/input_files.hpp"
#include "io/files/still_names.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

/// An encrypted segment has no sync bytes, and is passed.
bool is_cut_transport_stream(const std::string& path, std::uintmax_t size) {
  constexpr std::size_t kPacketBytes = 188;
  constexpr char kSyncByte = 0x47;
  const std::string start = text_of_file(path, 2 * kPacketBytes + 1);
  if (start.size() <= 2 * kPacketBytes || start[0] != kSyncByte || start[kPacketBytes] != kSyncByte ||
      start.back() != kSyncByte)
    return false;
  return size % kPacketBytes != 0 || std::ifstream(path, std::ios::binary)
                                             .seekg(static_cast<std::streamoff>(size - kPacketBytes))
                                             .get() != kSyncByte;
}

bool is_cut_movie(const std::string& path) {
  if (av_match_ext(path.c_str(), "mp4,m4v,mov") == 0) return false;
  AVFormatContext* opened = nullptr;
  if (avformat_open_input(&opened, ("file:" + path).c_str(), av_find_input_format("mov"), nullptr) < 0)
    return false;
  return indexes_bytes_past_its_end(*own(opened));
}

std::optional<std::string> fault_of(const std::string& member, ListKind kind) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(member, error);
  if (error) return std::nullopt;  // It is a pipe, or a pattern.
  if (size == 0) return "is empty";
  if (kind == ListKind::hls && text_of_file(member, 64) == std::string(64, '\0')) return "is only zeros";
  const bool is_cut =
      is_cut_transport_stream(member, size) || (kind == ListKind::concat && is_cut_movie(member));
  return is_cut ? std::optional("is cut off") : std::nullopt;
}

std::string listed(const std::string& member, const std::string& list) {
  return member + ", which " + list + " lists";
}

std::optional<std::string> check_members(const std::string& list, ListKind kind) {
  std::optional<std::string> first;
  for (const std::string& member : members_of(list)) {
    const int status = access(member.c_str(), R_OK) == 0 ? 0 : AVERROR(errno);
    const bool is_missing = status < 0 && !(is_numbered_pattern(member) && !images_of(member).empty());
    if (is_missing && kind == ListKind::concat) check(status, "cannot read " + listed(member, list));
    const auto fault = first ? std::nullopt : is_missing ? "cannot be read" : fault_of(member, kind);
    if (fault) first = member + ", which " + *fault;
  }
  return first;
}

}  // namespace

void refuse_disguised_list(const std::string& name) {
  throw Error(
      name +
      " is a playlist or a concat list, which could name any local file; it is read only under a list's "
      "name, such as one that ends in .m3u8, .mpd, .ffconcat or .txt");
}

std::optional<std::string> check_list(const std::string& list) {
  const bool is_concat = list_kind_of(list) == ListKind::concat;
  std::optional<std::string> first;
  for (const std::string& file : files_of(list)) {
    const ListKind kind = list_kind_of(file);
    if (kind != ListKind::none && looks_like_video(file)) refuse_disguised_list(file);
    // FFmpeg opens a concat list's members without our hooks, and would wait for that playlist to grow.
    if (is_concat && is_open_playlist(file))
      throw Error(listed(file, list) + ", has no end tag; add the line #EXT-X-ENDLIST");
    if (kind != ListKind::concat && kind != ListKind::hls) continue;
    if (const auto fault = check_members(file, kind); !first) first = fault;
  }
  return first;
}

}  // namespace vpipe::io
