// Brings a frame of any format, size and orientation to the stream's, as conversion_job.hpp defines. A block
// makes one tile of one plane, and keeps all that lies between the frame and the picture in shared memory.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"
#include "gpu/warp/warp.cuh"

namespace vpipe::gpu {
namespace {

constexpr int kWarps = 8;
constexpr int kRowsInThread = Tiling::kMostRows / kWarps;

/// Four levels that move in one instruction, and that a filter gives the same weight.
struct alignas(8) Quad {
  std::int16_t levels[4];
};

/// Lines of quads. One more at the end of each spreads a column over the banks.
template <int kLines, int kQuads>
using Lines = Quad[kLines][kQuads + 1];

// Quad q of a row has the columns q, q + 32, q + 64 and q + 96, so a warp reads and writes adjacent samples.
// Quad q of a column has the rows q, q + 8, q + 16 and q + 24, which are those of warp q.
struct Levels {
  Lines<Tiling::kWindowRows, 32> rows;
  Lines<Tiling::kWindowColumns, kWarps> columns;
};
static_assert(Tiling::kWindowColumns == 4 * 32 && kRowsInThread == 4);

/// Adjacent columns or rows.
struct Run {
  int first;
  int count;

  /// At most `most` of them, from `from` on.
  constexpr Run part(int from, int most) const { return {from, minimum(most, end() - from)}; }
  constexpr int end() const { return first + count; }
};

/// One direction of a tile.
class TileAxis {
 public:
  VPIPE_DEVICE TileAxis(const AxisFilter& filter, Run own)
      : outputs(own), filter_{simt::global(filter.records), filter.taps} {}

  /// It also starts to fetch the weights, so that they are there once the inputs have been read.
  VPIPE_DEVICE Run inputs() const {
    if (filter_.taps == 0) return outputs;
    if (simt::thread() < outputs.count) simt::prefetch(filter_.record(outputs.first + simt::thread()));
    const int first = *filter_.record(outputs.first);
    return {first, *filter_.record(outputs.end() - 1) + filter_.taps - first};
  }

  /// Makes every `stride`th output from `output` on. The lines of `from` are the inputs of `window`. It takes
  /// one `quad` of each, and calls `put(output, i, sum)` for each of that quad's levels.
  ///
  /// A tile with several windows has no more than `stride` outputs. Their `sums` then go from each window to
  /// the next, and only the last one puts them.
  template <class Window, class Put>
  VPIPE_DEVICE void filter(int output, int stride, int quad, Run window, bool is_last, const Window& from,
                           int (&sums)[4], Put put) const {
    const auto add = [&](int weight, Quad line) {
#pragma unroll
      for (int i = 0; i < 4; ++i) sums[i] += weight * line.levels[i];
    };
#pragma unroll 1
    for (; output < outputs.count; output += stride) {
      if (filter_.taps == 0) {
        add(1 << kWeightBits, from[output][quad]);
      } else {
        const std::int16_t* record = filter_.record(outputs.first + output);
        const int offset = record[0] - window.first;
        const int end = minimum(filter_.taps, window.count - offset);
#pragma unroll 4
        for (int tap = maximum(-offset, 0); tap < end; ++tap) add(record[1 + tap], from[offset + tap][quad]);
      }
      if (!is_last) return;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        put(output, i, sums[i]);
        sums[i] = 0;
      }
    }
  }

  const Run outputs;

 private:
  AxisFilter filter_;
};

/// Reads a window of a plane's input as levels, each of which mixes `kCount` samples of the type `Stored`.
/// Past the plane's last column and row, it repeats them. The frame is our own copy, so its samples are
/// aligned, and an int spans a window.
template <class Stored, int kCount>
class WindowReader {
 public:
  static constexpr bool suits(const ConversionJob& job) {
    return job.coding.is_wide() == (sizeof(Stored) == 2) && job.planes[0].count == kCount;
  }

  VPIPE_DEVICE WindowReader(const ConversionJob& job, const PlaneConversion& plane, Run columns, Run rows)
      : coding_(job.coding),
        bias_(plane.bias),
        rows_(rows.count),
        last_x_(minimum(columns.end(), plane.columns) - 1 - columns.first),
        last_y_(minimum(rows.end(), plane.rows) - 1 - rows.first) {
    // The chroma of a grey frame has no component. It reads the luma, with a gain of 0.
    const ComponentView* from = job.components + (plane.count == 0 ? 0 : plane.first);
    // The components that are mixed have the same steps.
    x_step_ = static_cast<int>(from->x_step);
    y_step_ = static_cast<int>(from->y_step);
    is_dense_ = x_step_ == kBytes && columns.first + Tiling::kWindowColumns <= plane.columns;
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      corners_[k] = simt::global(from[k].origin) + columns.first * from->x_step + rows.first * from->y_step;
      gains_[k] = plane.gains[k];
    }
  }

  /// A warp's lanes go along the frame's rows as they are stored.
  VPIPE_DEVICE void read(Levels& levels) const {
    if (is_dense_) return read_quads<true>(lane(), warp(), kWarps, levels);
    const bool transposes = absolute(x_step_) > absolute(y_step_);
#pragma unroll 1
    for (int quad = transposes ? warp() : lane(); quad < 32; quad += transposes ? kWarps : 32)
      read_quads<false>(quad, transposes ? lane() : warp(), transposes ? 32 : kWarps, levels);
  }

 private:
  static constexpr int kBytes = sizeof(Stored);

  /// Reads `quad` of every `stride`th row from `top` on.
  template <bool kDense>
  VPIPE_DEVICE void read_quads(int quad, int top, int stride, Levels& levels) const {
    constexpr int kRowsAtOnce = 3 / kCount + (kDense ? 1 : 0);  // All their loads are in flight together.
    static_assert(Tiling::kWindowRows % (kRowsAtOnce * (kDense ? kWarps : 32)) == 0);
#pragma unroll 1
    for (; top < rows_; top += kRowsAtOnce * stride) {
      Quad quads[kRowsAtOnce];
#pragma unroll
      for (int i = 0; i < 4 * kRowsAtOnce; ++i)
        quads[i / 4].levels[i % 4] = level_at<kDense>(quad, 32 * (i % 4), top + i / 4 * stride);
#pragma unroll
      for (int j = 0; j < kRowsAtOnce; ++j) levels.rows[top + j * stride][quad] = quads[j];
    }
  }

  /// The level in column `x + beyond`. If the window is dense, one address serves every constant `beyond`.
  template <bool kDense>
  VPIPE_DEVICE int level_at(int x, int beyond, int y) const {
    const int across = kDense ? x * kBytes : minimum(x + beyond, last_x_) * x_step_;
    const int offset = minimum(y, last_y_) * y_step_ + across;
    int sum = bias_;
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      const int word = word_at<Stored>(corners_[k] + offset + (kDense ? beyond * kBytes : 0));
      sum += gains_[k] * (kBytes == 1 ? word : coding_.sample_of(word));
    }
    return level_of_sum(sum);
  }

  SampleCoding coding_;
  int bias_;
  int rows_;
  int last_x_;
  int last_y_;
  int x_step_;
  int y_step_;
  bool is_dense_;  ///< Its samples follow each other, and the plane has a whole window's columns.
  const std::uint8_t* corners_[kCount];
  int gains_[kCount];
};

/// One tile of one plane. Every thread of the block makes each call.
template <class Reader>
class Tile {
 public:
  VPIPE_DEVICE Tile(const ConversionJob& job, const PlaneConversion& plane, const Tiling& tiling, int index,
                    Levels& levels)
      : job_(job),
        plane_(plane),
        x_(plane.horizontal, Run{0, plane.width}.part(index % tiling.across * tiling.width, tiling.width)),
        y_(plane.vertical, Run{0, plane.height}.part(index / tiling.across * tiling.height, tiling.height)),
        levels_(levels) {}

  /// This and `filter` leave the tile's levels in the first of the `rows`.
  VPIPE_DEVICE void read_unfiltered() const { read(x_.outputs, y_.outputs); }

  VPIPE_DEVICE void filter() const {
    const Run columns = x_.inputs();
    const Run rows = y_.inputs();
    int sums[4] = {};
#pragma unroll 1
    for (int left = columns.first; left < columns.end(); left += Tiling::kWindowColumns) {
      const Run window = columns.part(left, Tiling::kWindowColumns);
      filter_columns(window, rows);
      filter_rows(window, window.end() == columns.end(), sums);
    }
    simt::sync_block();
  }

  template <class T>
  VPIPE_DEVICE void store(const BasicImage<T>& to, int bit_depth) const {
    const int left = x_.outputs.first + lane();
    const int top = y_.outputs.first + warp();
    const int threshold = threshold_at(job_.dithers, left, top);  // The dither's period is 8.
    T* first = simt::global(to.at(plane_.left + left, plane_.top + top));
#pragma unroll
    for (int j = 0; j < kRowsInThread; ++j) {
      if (warp() + kWarps * j >= y_.outputs.count) break;
      const Quad quad = levels_.rows[warp() + kWarps * j][lane()];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (lane() + 32 * i < x_.outputs.count)
          first[kWarps * j * to.width + 32 * i] = sample_of_level<T>(quad.levels[i], threshold, bit_depth);
      }
    }
  }

 private:
  VPIPE_DEVICE void read(Run columns, Run rows) const {
    Reader(job_, plane_, columns, rows).read(levels_);
    simt::sync_block();
  }

  /// Fills the `columns` of the levels.
  VPIPE_DEVICE void filter_columns(Run columns, Run rows) const {
    static_assert(Tiling::kLeastSide <= kWarps);
    int sums[4] = {};
#pragma unroll 1
    for (int top = rows.first; top < rows.end(); top += Tiling::kWindowRows) {
      const Run window = rows.part(top, Tiling::kWindowRows);
      read(columns, window);
      y_.filter(warp(), kWarps, lane(), window, window.end() == rows.end(), levels_.rows, sums,
                [&](unsigned y, int i, int sum) {
                  levels_.columns[lane() + 32 * i][y % kWarps].levels[y / kWarps] = level_of_sum(sum);
                });
      simt::sync_block();
    }
  }

  VPIPE_DEVICE void filter_rows(Run window, bool is_last, int (&sums)[4]) const {
    const unsigned thread = simt::thread();
    const int quad = thread % kWarps;
    x_.filter(thread / kWarps, 32, quad, window, is_last, levels_.columns, sums,
              [&](unsigned x, int i, int sum) {
                levels_.rows[quad + kWarps * i][x % 32].levels[x / 32] = sum >> kWeightBits;
              });
  }

  const ConversionJob& job_;
  const PlaneConversion& plane_;
  TileAxis x_;
  TileAxis y_;
  Levels& levels_;
};

template <class Reader, class T>
struct Convert {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 5;
  using Shared = Levels;

  static constexpr int blocks(const ConvertJob& job) {
    return Reader::suits(job.from) && job.to.holds<T>()
               ? job.tilings[0].count + job.tilings[1].count + job.tilings[2].count
               : 0;
  }

  VPIPE_DEVICE void run(const ConvertJob& job, int block, Levels& levels) const {
    int index = 0;
    for (; block >= job.tilings[index].count; ++index) block -= job.tilings[index].count;
    const PlaneConversion& plane = job.from.planes[index];
    const Tile<Reader> tile(job.from, plane, job.tilings[index], block, levels);
    plane.vertical.taps == 0 && plane.horizontal.taps == 0 ? tile.read_unfiltered() : tile.filter();
    tile.store(job.to.as<T>().plane(index), job.to.bit_depth);
  }
};

/// A warp fills what is black of one row in each plane.
template <class T>
struct FillBars {
  static constexpr int kThreads = 32 * kWarps;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const ConvertJob& job) {
    const PlaneConversion& luma = job.from.planes[0];
    return luma.has_bars() && job.to.holds<T>() ? divide_up(luma.whole_height, kWarps) : 0;
  }

  VPIPE_DEVICE void run(const ConvertJob& job, int block, Shared& /*shared*/) const {
    const int y = kWarps * block + warp();
    for (int index = 0; index < 3 && y < job.from.planes[index].whole_height; ++index) {
      const PlaneConversion plane = job.from.planes[index];
      T* row = job.to.as<T>().plane(index).at(0, y);
      const int shown = y >= plane.top && y < plane.top + plane.height ? plane.width : 0;
      for (int i = lane(); i < plane.whole_width - shown; i += 32)
        row[i < plane.left ? i : i + shown] = plane.black;
    }
  }
};

/// Makes the planes of those pictures whose samples have the type `T`.
template <class T>
void convert_planes(const Launch<ConvertJob>& frames) {
  const auto run = [&](const auto& kernel) { launch(kernel, &StageTimes::filter_us, frames); };
  run(Convert<WindowReader<std::uint8_t, 1>, T>{});
  run(Convert<WindowReader<std::uint8_t, 3>, T>{});
  run(Convert<WindowReader<std::uint16_t, 1>, T>{});
  run(Convert<WindowReader<std::uint16_t, 3>, T>{});
  run(FillBars<T>{});
}

}  // namespace

void convert(const Launch<ConvertJob>& frames) {
  check_depth(frames);
  map_colors(frames);
  convert_planes<Sample>(frames);
  convert_planes<DeepSample>(frames);
  draw_stamps(frames);
}

}  // namespace vpipe::gpu
