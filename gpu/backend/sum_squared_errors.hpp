#pragma once

#include <numeric>

#include "gpu/runtime/launch.hpp"
#include "src/image/picture_view.hpp"

namespace vpipe::gpu {

/// A sum in parts, one for each thread block, which the host adds up.
struct ErrorSums {
  static constexpr int kMaxParts = 64;
  std::uint64_t parts[kMaxParts];

  static constexpr int used(const Geometry& size) {
    return size.mb_height < kMaxParts ? size.mb_height : kMaxParts;
  }

  [[nodiscard]] std::uint64_t total(const Geometry& size) const {
    return std::accumulate(parts, parts + used(size), std::uint64_t{0});
  }
};

/// The squared error between the visible parts of two pictures' luma.
struct ErrorJob {
  Geometry size;
  AnyYuv a;
  AnyYuv b;  ///< The job has no work if this has no data.
  ErrorSums* sums;
};

void sum_squared_errors(const Launch<ErrorJob>& frames);

}  // namespace vpipe::gpu
