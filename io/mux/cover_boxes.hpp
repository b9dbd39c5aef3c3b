#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/extras/header_extras.hpp"
#include "io/mux/container.hpp"

namespace vpipe::io {

/// Puts covers into the header of an MP4 or a MOV.
///
/// libavformat does that itself only for a plain MP4. It drops them from a MOV and from tags that are
/// QuickTime keys, and adds an empty track to a fragmented file. So it gets a text tag of the same length
/// here, which is exchanged for the covers as its bytes leave.
class CoverBoxes {
 public:
  /// This one adds no cover.
  CoverBoxes() = default;

  /// Construct it before the header is written. `writes_any_key` is whether the tags will be QuickTime keys.
  CoverBoxes(const std::vector<Cover>& covers, const Container& container, bool writes_any_key,
             AVFormatContext& muxer);

  /// Returns how much longer the header becomes. The text tag must leave the muxer in one piece.
  [[nodiscard]] int size() const { return static_cast<int>(boxes_.size()); }

  /// Returns what to write in place of the muxer's `bytes`. The result lasts until the next call.
  [[nodiscard]] std::span<const std::uint8_t> pass(std::span<const std::uint8_t> bytes);

 private:
  std::string boxes_;     ///< Empty once they have been written.
  std::size_t lead_ = 0;  ///< They start this far before the text, so as to replace its boxes' names too.
  std::vector<std::uint8_t> exchanged_;
};

}  // namespace vpipe::io
