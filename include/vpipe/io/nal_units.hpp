#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/settings.hpp"

namespace vpipe::io {

/// Walks the NAL units of an H.264 or HEVC packet.
class VPIPE_API NalUnits {
 public:
  /// Each unit is preceded by its length in `length_bytes` bytes, as in MP4. If that is 0, each is preceded
  /// by a start code, as in Annex B. `packet` must outlive the walk.
  NalUnits(std::span<const std::uint8_t> packet, int length_bytes)
      : rest_(packet), length_bytes_(length_bytes) {}

  /// Returns the next unit, which is empty at the end or where the packet is damaged.
  std::span<const std::uint8_t> next();

  /// Returns the bytes after the unit that `next` gave last.
  [[nodiscard]] std::span<const std::uint8_t> rest() const { return rest_; }

 private:
  std::span<const std::uint8_t> rest_;
  std::size_t length_bytes_;
};

/// The kinds of NAL unit that framing and muxing tell apart. `slice` is any slice but an IDR picture's.
enum class NalKind { slice, idr_slice, vps, sps, pps, delimiter, other };

/// `unit` is one that `NalUnits` gave, and is not empty.
[[nodiscard]] VPIPE_API NalKind kind_of(std::span<const std::uint8_t> unit, Standard codec);

[[nodiscard]] inline bool is_slice(NalKind kind) {
  return kind == NalKind::slice || kind == NalKind::idr_slice;
}

[[nodiscard]] inline bool is_parameter_set(NalKind kind) {
  return kind == NalKind::vps || kind == NalKind::sps || kind == NalKind::pps;
}

/// Returns the first unit of that kind in an Annex B packet, which is empty if there is none.
[[nodiscard]] VPIPE_API std::span<const std::uint8_t> find_unit(std::span<const std::uint8_t> packet,
                                                                NalKind kind, Standard codec);

/// Returns the bytes of a unit without those that prevent start codes.
[[nodiscard]] VPIPE_API std::vector<std::uint8_t> unescaped(std::span<const std::uint8_t> unit);

}  // namespace vpipe::io
