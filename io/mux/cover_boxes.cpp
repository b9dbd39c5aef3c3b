#include "io/mux/cover_boxes.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "io/base/notes.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kCoverMark = "The cover picture that vpipe writes belongs here.";
/// A `data` box has its size, its name, the type of its value and a locale before the value.
constexpr std::size_t kBeforeValue = 16;

std::string big_endian(std::size_t value) {
  return {static_cast<char>(value >> 24), static_cast<char>(value >> 16), static_cast<char>(value >> 8),
          static_cast<char>(value)};
}

std::string box(const char* name, const std::string& content) {
  return big_endian(8 + content.size()) + name + content;
}

std::string data_boxes(const std::vector<Cover>& covers) {
  std::string boxes;
  for (const Cover& cover : covers) {
    // These are among QuickTime's well-known types.
    const int type = cover.codec == AV_CODEC_ID_MJPEG ? 13 : cover.codec == AV_CODEC_ID_PNG ? 14 : 27;
    boxes +=
        box("data", big_endian(type) + big_endian(0) + std::string(cover.bytes.begin(), cover.bytes.end()));
  }
  return boxes;
}

/// One of the text tags that an MP4 has a place for.
const char* unused_tag(const AVFormatContext& muxer) {
  for (const char* key : {"lyrics", "grouping", "composer", "album_artist", "episode_id", "network", "show",
                          "synopsis", "keywords", "album", "copyright", "description"}) {
    if (av_dict_get(muxer.metadata, key, nullptr, AV_DICT_IGNORE_SUFFIX) == nullptr) return key;
  }
  return nullptr;
}

}  // namespace

CoverBoxes::CoverBoxes(const std::vector<Cover>& covers, const Container& container, bool writes_any_key,
                       AVFormatContext& muxer) {
  if (covers.empty()) return;
  const char* key = "com.apple.quicktime.artwork";
  boxes_ = data_boxes(covers);
  lead_ = kBeforeValue;
  if (!writes_any_key && container.kind == Container::Kind::mov) {
    // The text has a bare box among the user data, which becomes a list of iTunes tags.
    key = "xmp";
    const std::string handler = std::string(8, '\0') + "mdirappl" + std::string(9, '\0');
    boxes_ = "meta" + big_endian(0) + box("hdlr", handler) + box("ilst", box("covr", boxes_));
    lead_ = 4;
  } else if (!writes_any_key) {
    key = unused_tag(muxer);
    boxes_ = "covr" + boxes_;
    lead_ += 4;
  }
  if (key == nullptr || boxes_.size() < lead_ + kCoverMark.size()) {
    boxes_.clear();
    note_loss("there is no place for the cover picture in this {} output", container.name);
    return;
  }
  std::string text(kCoverMark);
  text.resize(boxes_.size() - lead_, ' ');
  av_dict_set(&muxer.metadata, key, text.c_str(), 0);
}

std::span<const std::uint8_t> CoverBoxes::pass(std::span<const std::uint8_t> bytes) {
  if (boxes_.empty()) return bytes;
  const std::size_t at =
      std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()).find(kCoverMark, lead_);
  if (at == std::string_view::npos || at - lead_ + boxes_.size() > bytes.size()) return bytes;
  exchanged_.assign(bytes.begin(), bytes.end());
  std::ranges::copy(std::exchange(boxes_, {}), &exchanged_[at - lead_]);
  return exchanged_;
}

}  // namespace vpipe::io
