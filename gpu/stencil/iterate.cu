// A warp goes down a strip of 128 columns, and keeps two rows of each iteration in registers. A row that it
// loads completes a row of the first iteration, which completes one of the second, and so on. So memory is
// read and written once for all of them, and warps share nothing: each repeats a margin of its neighbours'
// work.

#include <array>
#include "gpu/platform/arithmetic.cuh"

#include "gpu/runtime/check.hpp"
#include "gpu/stencil/iterate.hpp"
#include "gpu/warp/warp.cuh"
#include "src/image/geometry.hpp"
#include "vpipe/stencil.hpp"

namespace vpipe::gpu {
namespace {

constexpr int kStripWarps = 4;
constexpr int kStripBlocks =
    4;  // For each multiprocessor. With more, eight iterations spill from the registers.

/// A lane's part of a row.
struct alignas(16) Quad {
  float at[4];
};

/// How a launch's rows are dealt to warps.
struct Strips {
  RowRange ranges[2];
  int across;
  int rows;  ///< How many rows each warp takes.
};

/// The lanes at each side of a strip, which iterations spoil a column at a time.
constexpr int margin_lanes(int iterations) {
  return divide_up(iterations, 4);
}

constexpr int strip_columns(int iterations) {
  return 4 * (32 - 2 * margin_lanes(iterations));
}

/// A lane's four columns. Unless `kCareful`, they are aligned, and no edge of the plane is within reach.
template <bool kCareful>
struct Columns {
  const StencilPass& pass;
  int x;

  VPIPE_DEVICE bool within(int i) const { return x + i >= 0 && x + i < pass.width; }

  VPIPE_DEVICE bool kept(int i, int y) const {
    return kCareful && (x + i == 0 || x + i == pass.width - 1 || y == 0 || y == pass.height - 1);
  }

  VPIPE_DEVICE Quad load(int y) const {
    Quad quad{};
    if (kCareful && (y < 0 || y >= pass.height)) return quad;
    const auto* row = reinterpret_cast<const float*>(pass.from[y]);
    if (!kCareful) quad = *reinterpret_cast<const Quad*>(row + x);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (kCareful && within(i)) quad.at[i] = row[x + i];
    }
    return quad;
  }

  VPIPE_DEVICE void store(int y, const Quad& quad) const {
    auto* row = reinterpret_cast<float*>(pass.to[y]);
    if (!kCareful) *reinterpret_cast<Quad*>(row + x) = quad;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (kCareful && within(i)) row[x + i] = quad.at[i];
    }
  }
};

/// What an iteration remembers of its input.
struct Window {
  Quad above;
  Quad centre;

  /// Warp-wide. Takes row `y + 1` of the input, and gives row `y` of the output.
  template <bool kCareful>
  VPIPE_DEVICE Quad advance(const Quad& below, const Columns<kCareful>& columns, int y) {
    const float row[] = {
        shuffle(centre.at[3], lane() - 1), centre.at[0], centre.at[1], centre.at[2], centre.at[3],
        shuffle(centre.at[0], lane() + 1)};
    Quad result;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const float sum = simt::add(simt::add(above.at[i], below.at[i]), simt::add(row[i], row[i + 2]));
      const float mean = simt::multiply(sum, 0.25F);
      result.at[i] = columns.kept(i, y) ? centre.at[i] : mean;
    }
    above = centre;
    centre = below;
    return result;
  }
};

/// Warp-wide.
template <int kIterations, bool kCareful>
VPIPE_DEVICE void go_down(const Columns<kCareful>& columns, RowRange rows) {
  // The rows that are on their way from memory while it works. They cost registers.
  constexpr int kAhead = kCareful && kIterations > 4 ? 2 : 4;
  const bool writes = lane() >= margin_lanes(kIterations) && lane() < 32 - margin_lanes(kIterations);
  const int first = rows.begin - kIterations;
  const int end = rows.end + kIterations;
  Window windows[kIterations]{};
  Quad ahead[kAhead]{};
#pragma unroll
  for (int i = 0; i < kAhead; ++i) {
    if (first + i < end) ahead[i] = columns.load(first + i);
  }
  for (int top = first; top < end; top += kAhead) {
#pragma unroll
    for (int i = 0; i < kAhead; ++i) {
      int y = top + i;
      Quad quad = ahead[i];
      if (y + kAhead < end) ahead[i] = columns.load(y + kAhead);
#pragma unroll
      for (Window& window : windows) quad = window.advance(quad, columns, --y);
      if (writes && y >= rows.begin && y < rows.end) columns.store(y, quad);
    }
  }
}

VPIPE_DEVICE bool is_aligned(const Rows& rows) {
  return (reinterpret_cast<std::uintptr_t>(rows.data) | rows.pitch) % sizeof(Quad) == 0;
}

template <int kIterations>
__global__ void __launch_bounds__(32 * kStripWarps, kStripBlocks)
    iterate_kernel(const StencilPass pass, const Strips strips) {
  simt::wait_for_last_kernel();
  const RowRange range = simt::block_y() == 0 ? strips.ranges[0] : strips.ranges[1];
  const int index = simt::block_x() * kStripWarps + warp();
  const int begin = range.begin + index / strips.across * strips.rows;
  if (begin >= range.end) return;
  const RowRange rows{begin, std::min(begin + strips.rows, range.end)};
  const int left = index % strips.across * strip_columns(kIterations) - 4 * margin_lanes(kIterations);
  const int x = left + 4 * lane();
  if (left >= 0 && left + 4 * 32 <= pass.width && rows.begin >= kIterations &&
      rows.end + kIterations <= pass.height && is_aligned(pass.from) && is_aligned(pass.to)) {
    go_down<kIterations>(Columns<false>{pass, x}, rows);
  } else {
    go_down<kIterations>(Columns<true>{pass, x}, rows);
  }
}

/// A warp repeats `2 * iterations` rows of others' work. Where those are few, they come from the cache if
/// strips are short. Otherwise strips are as tall as leaves the GPU enough warps.
int strip_rows(int rows, int across, int iterations) {
  constexpr int kEnoughWarps = 2048;
  constexpr int kShortest = 16;
  constexpr int kTallest = 176;
  if (iterations <= 2) return 8 + 2 * iterations;
  const std::int64_t share = std::int64_t{rows} * across / kEnoughWarps;
  const auto most = static_cast<int>(std::clamp<std::int64_t>(share, kShortest, kTallest));
  return divide_up(rows, divide_up(rows, most));
}

template <int... kIndices>
constexpr auto launchers(std::integer_sequence<int, kIndices...> /*indices*/) {
  return std::array{&simt::launch<iterate_kernel<kIndices + 1>, StencilPass, Strips>...};
}

}  // namespace

void iterate(const StencilPass& pass, RowRange rows, RowRange more, cudaStream_t stream) {
  const int most = std::max(rows.size(), more.size());
  if (most <= 0) return;
  const int across = divide_up(pass.width, strip_columns(pass.iterations));
  const Strips strips{{rows, more}, across, strip_rows(most, across, pass.iterations)};
  const int blocks = divide_up(across * divide_up(most, strips.rows), kStripWarps);
  const int ranges = more.size() > 0 ? 2 : 1;
  const auto launches = launchers(std::make_integer_sequence<int, kMaxFusedIterations>());
  check(launches[pass.iterations - 1](blocks, ranges, 32 * kStripWarps, stream, pass, strips),
        "launch a kernel");
}

}  // namespace vpipe::gpu
