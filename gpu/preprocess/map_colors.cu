// Gives a frame the stream's colours, as color_job.hpp defines. A block stages a tile of the frame in shared
// memory, and each thread then maps quads of 2x2 pixels.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kTileThreads = 256;
constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;

/// One component's samples, upright, with room for those beside it that chroma is interpolated from.
using Tile = std::uint16_t[kTileHeight + 2][kTileWidth + 2];

/// The part of a component that goes into a tile. Outside its `columns` and `rows`, the edge is repeated.
struct Window {
  ComponentView from;
  int left;
  int top;
  int columns;
  int rows;
};

struct WindowAxis {
  int first;
  int last;
  int step;

  VPIPE_DEVICE std::ptrdiff_t offset(int index) const {
    return std::ptrdiff_t{maximum(minimum(first + index, last), 0)} * step;
  }
};

/// A thread keeps its place along the frame's rows as they are stored, so a warp reads adjacent samples. The
/// frame is our own copy, so they are aligned.
template <int kAlong, int kAside, class Stored, class Store>
VPIPE_DEVICE void read_window(const std::uint8_t* origin, WindowAxis along, WindowAxis aside, Store store) {
  constexpr int kRowsInRound = kTileThreads / kAlong;
  constexpr int kRounds = divide_up(kAside, kRowsInRound);
  const int place = static_cast<unsigned>(simt::thread()) % kAlong;
  const int first_row = static_cast<unsigned>(simt::thread()) / kAlong;
  if (first_row >= kRowsInRound) return;
  const std::uint8_t* column = simt::global(origin) + along.offset(place);
  int words[kRounds];  // All the loads are in flight together.
#pragma unroll
  for (int i = 0; i < kRounds; ++i)
    words[i] = word_at<Stored>(column + aside.offset(first_row + i * kRowsInRound));
#pragma unroll
  for (int i = 0; i < kRounds; ++i) {
    if (const int row = first_row + i * kRowsInRound; row < kAside) store(place, row, words[i]);
  }
}

template <int kWidth, int kHeight, class Stored>
VPIPE_DEVICE void stage(const Window& window, SampleCoding coding, bool transposes, Tile& tile) {
  const WindowAxis across{window.left, window.columns - 1, static_cast<int>(window.from.x_step)};
  const WindowAxis down{window.top, window.rows - 1, static_cast<int>(window.from.y_step)};
  if (transposes) {
    read_window<kHeight, kWidth, Stored>(window.from.origin, down, across, [&](int y, int x, int word) {
      tile[y][x] = coding.sample_of(word);
    });
  } else {
    read_window<kWidth, kHeight, Stored>(window.from.origin, across, down, [&](int x, int y, int word) {
      tile[y][x] = coding.sample_of(word);
    });
  }
}

template <class Stored, bool kHasAlpha>
VPIPE_DEVICE void stage_components(const ColorJob& job, int left, int top, Tile* tiles) {
#pragma unroll
  for (int i = 0; i < (kHasAlpha ? 4 : 1); i += 3) {
    const Window window{job.components[i], left, top, job.columns, job.rows};
    stage<kTileWidth, kTileHeight, Stored>(window, job.coding, job.transposes, tiles[i]);
  }
  const ChromaTaps& across = job.across;
  const ChromaTaps& down = job.down;
  const auto window = [&](int i) {
    return Window{job.components[i], across.first(left / 2), down.first(top / 2), across.samples,
                  down.samples};
  };
  if (across.shift + down.shift == 2) {
#pragma unroll
    for (int i = 1; i < 3; ++i)
      stage<kTileWidth / 2 + 2, kTileHeight / 2 + 2, Stored>(window(i), job.coding, job.transposes, tiles[i]);
    return;
  }
#pragma unroll
  for (int i = 1; i < 3; ++i)
    stage<kTileWidth + 2, kTileHeight + 2, Stored>(window(i), job.coding, job.transposes, tiles[i]);
}

/// The chroma of the quad (i, j) of a tile, in sixteenths, row by row.
VPIPE_DEVICE void interpolate(const ColorJob& job, const Tile& tile, int i, int j, int (&codes)[4]) {
  const int x = 2 * i >> job.across.shift;
  const int y = 2 * j >> job.down.shift;
#pragma unroll
  for (int row = 0; row < 3; ++row) {
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      int sum = 0;
      for (int tap = 0; tap < 3; ++tap) sum += job.across.weights[side][tap] * tile[y + row][x + tap];
      for (int half = 0; half < 2; ++half) codes[2 * half + side] += job.down.weights[half][row] * sum;
    }
  }
}

/// Stores the code of one pixel, or of two in a row from an even `x` on. `threshold(i)` is that of the
/// dither.
template <int kCount, class Threshold>
VPIPE_DEVICE void store(const ColorJob& job, int plane, int x, int y, const Triple* rgb,
                        Threshold threshold) {
  using Bytes = std::conditional_t<kCount == 1, std::uint8_t, std::uint16_t>;
  using Words = std::conditional_t<kCount == 1, std::uint16_t, Word>;
  std::uint8_t* row =
      simt::global(job.to[plane].data) + std::ptrdiff_t{y} * static_cast<int>(job.to[plane].pitch);
  Word bytes = 0;
  Word words = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const int code = job.map.code(plane, rgb[i]);
    bytes |= sample_of_level(code, threshold(i)) << 8 * i;
    words |= static_cast<Word>(code) << 16 * i;
  }
  if (job.is_last) {
    word_at<Bytes>(row + x) = bytes;
  } else {
    word_at<Words>(row + 2 * x) = words;
  }
}

/// Maps the quad (i, j) of the tile at `left` and `top`.
template <bool kMapsLight, bool kHasAlpha>
VPIPE_DEVICE void map_quad(const ColorJob& job, const Tile* tiles, int left, int top, int i, int j) {
  int chroma[2][4] = {};
  interpolate(job, tiles[1], i, j, chroma[0]);
  interpolate(job, tiles[2], i, j, chroma[1]);
  Triple rgb[4];
#pragma unroll
  for (int pixel = 0; pixel < 4; ++pixel) {
    const int row = 2 * j + pixel / 2;
    const auto own = [&](int component) {
      return static_cast<float>(tiles[component][row][2 * i + pixel % 2]);
    };
    const PixelMap& map = job.map;
    const float* tables = simt::global(job.tables);
    Triple color =
        map.signal({own(0), static_cast<float>(chroma[0][pixel]), static_cast<float>(chroma[1][pixel])});
    if (kMapsLight) color = PixelMap::tone_mapped(map.in_gamut(map.light(color, tables), tables), tables);
    if (kHasAlpha) color = map.over_background(color, own(3));
    rgb[pixel] = kMapsLight ? PixelMap::encoded(color, tables) : color;
  }
  const int x = left + 2 * i;
  const int y = top + 2 * j;
  // The dither's pattern in a quad is that of the first quad, raised by a constant.
  const int raised = threshold_at(job.dithers, x, y);
  const int swing = job.dithers ? 1 : 0;
  const int of_chroma = threshold_at(job.dithers, x >> 1, y >> 1);
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    if (plane > 0 && (kMapsLight || job.subsamples)) {
      const Triple mean = ((rgb[0] + rgb[1]) + (rgb[2] + rgb[3])) * 0.25F;
      store<1>(job, plane, x >> 1, y >> 1, &mean, [&](int /*side*/) { return of_chroma; });
    } else {
#pragma unroll
      for (int row = 0; row < 2; ++row)
        store<2>(job, plane, x, y + row, &rgb[2 * row],
                 [&](int side) { return raised + swing * threshold_at(true, side, row); });
    }
  }
}

/// The job is the launch's parameter, so its fifty constants are operands and take no registers. That doubles
/// the warps that hide the latency of the tables, and is worth a launch for each frame.
template <class Stored, bool kMapsLight, bool kHasAlpha>
struct MapColors {
  static constexpr int kThreads = kTileThreads;
  static constexpr int kMinBlocks = 6;
  using Shared = Tile[kHasAlpha ? 4 : 3];

  ColorJob job;
  int tiles_across = divide_up(job.columns, kTileWidth);

  constexpr int blocks(const ConvertJob& /*same*/) const {
    return tiles_across * divide_up(job.rows, kTileHeight);
  }

  VPIPE_DEVICE void run(const ConvertJob& /*same*/, int block, Shared& tiles) const {
    const int top = block / tiles_across * kTileHeight;
    const int left = block % tiles_across * kTileWidth;
    stage_components<Stored, kHasAlpha>(job, left, top, tiles);
    simt::sync_block();
    constexpr unsigned kQuadsAcross = kTileWidth / 2;
    const int i = simt::thread() % kQuadsAcross;
    if (left + 2 * i >= job.columns) return;
#pragma unroll 1
    for (int j = simt::thread() / kQuadsAcross; 2 * j < minimum(kTileHeight, job.rows - top);
         j += kThreads / kQuadsAcross)
      map_quad<kMapsLight, kHasAlpha>(job, tiles, left, top, i, j);
  }
};

template <class Stored>
void map_frame(const ColorJob& job, const Launch<ConvertJob>& frame) {
  const auto run = [&](const auto& kernel) { launch(kernel, &StageTimes::filter_us, frame); };
  if (job.tables == nullptr) {
    job.has_alpha() ? run(MapColors<Stored, false, true>{job}) : run(MapColors<Stored, false, false>{job});
  } else {
    job.has_alpha() ? run(MapColors<Stored, true, true>{job}) : run(MapColors<Stored, true, false>{job});
  }
}

}  // namespace

void map_colors(const Launch<ConvertJob>& frames) {
  for (int i = frames.first; i < frames.first + frames.count; ++i) {
    const ColorJob& job = frames.host_jobs[i].colors;
    job.coding.is_wide() ? map_frame<std::uint16_t>(job, frames.part(i, 1))
                         : map_frame<std::uint8_t>(job, frames.part(i, 1));
  }
}

}  // namespace vpipe::gpu
