// Brings a frame of any format, size and orientation to the stream's, as conversion_job.hpp defines.

#include "gpu/preprocess/stages.hpp"
#include "gpu/runtime/kernel.cuh"
#include "gpu/warp/samples.cuh"

namespace vpipe::gpu {
namespace {

/// One plane of a job, as levels.
class Levels {
 public:
  VPIPE_DEVICE Levels(const ConversionJob& job, const PlaneConversion& plane) : job_(job), plane_(plane) {}

  /// Past its last column and row, it repeats them.
  VPIPE_DEVICE int at(int x, int y) const {
    int sum = plane_.bias;
    for (int i = 0; i < plane_.count; ++i) {
      const ComponentView& from = job_.components[plane_.first + i];
      const std::uint8_t* bytes = from.origin + minimum(x, plane_.columns - 1) * from.x_step +
                                  minimum(y, plane_.rows - 1) * from.y_step;
      sum += plane_.gains[i] * (job_.coding.is_wide() ? job_.coding.wide_sample(bytes) : *bytes);
    }
    return level_of_sum(sum);
  }

 private:
  const ConversionJob& job_;
  const PlaneConversion& plane_;
};

/// The weighted sum of `input(i)` that is the filter's `output`.
template <class Input>
VPIPE_DEVICE int apply(const AxisFilter& filter, int output, Input input) {
  if (filter.taps == 0) return input(output) * (1 << kWeightBits);
  const std::int16_t* record = filter.record(output);
  int sum = 0;
  for (int tap = 0; tap < filter.taps; ++tap) sum += record[1 + tap] * input(record[0] + tap);
  return sum;
}

/// A thread makes four adjacent values of one plane. `Pass` says how large a plane is, and makes them.
template <class Pass>
struct OverPlanes {
  static constexpr int kThreads = 256;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int words_in_row(const PlaneConversion& plane) { return divide_up(Pass::width(plane), 4); }
  static constexpr int blocks(const PlaneConversion& plane) {
    return divide_up(words_in_row(plane) * Pass::height(plane), kThreads);
  }
  static constexpr int blocks(const ConvertJob& job) {
    return blocks(job.from.planes[0]) + 2 * blocks(job.from.planes[1]);
  }

  VPIPE_DEVICE void run(const ConvertJob& job, int block, Shared& /*shared*/) const {
    int index = 0;
    for (; block >= blocks(job.from.planes[index]); ++index) block -= blocks(job.from.planes[index]);
    const PlaneConversion& plane = job.from.planes[index];
    const int word = block * kThreads + simt::thread();
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): a plane with no words has no block.
    const int y = word / words_in_row(plane);
    if (y < Pass::height(plane)) Pass::make(job, index, 4 * (word - y * words_in_row(plane)), y);
  }
};

/// Runs only for planes that `Rows` filters; the others go from the frame to the picture in one pass.
struct Columns {
  static constexpr int width(const PlaneConversion& plane) {
    return plane.horizontal.taps != 0 ? plane.columns : 0;
  }
  static constexpr int height(const PlaneConversion& plane) { return plane.height; }

  static VPIPE_DEVICE int level(const ConversionJob& job, const PlaneConversion& plane, int x, int y) {
    const Levels levels(job, plane);
    return level_of_sum(apply(plane.vertical, y, [&](int row) { return levels.at(x, row); }));
  }

  static VPIPE_DEVICE void make(const ConvertJob& job, int index, int x, int y) {
    const PlaneConversion& plane = job.from.planes[index];
    for (int column = x; column < minimum(x + 4, plane.columns); ++column) {
      job.filtered[index][y * plane.columns + column] = level(job.from, plane, column, y);
    }
  }
};

struct Rows {
  static constexpr int width(const PlaneConversion& plane) { return plane.whole_width; }
  static constexpr int height(const PlaneConversion& plane) { return plane.whole_height; }

  static VPIPE_DEVICE void make(const ConvertJob& job, int index, int x, int y) {
    const PlaneConversion& plane = job.from.planes[index];
    Word& samples = word_at(job.to.plane(index).at(x, y));
    // Samples that only change their place, as those of NVDEC's NV12 do, take a short cut.
    if (plane.only_moves() && !plane.has_bars() && x + 4 <= plane.columns && y < plane.rows) {
      const ComponentView from = job.from.components[plane.first];
      const std::uint8_t* first = from.origin + x * from.x_step + y * from.y_step;
      samples = make_word([&](int i) { return first[i * from.x_step]; });
      return;
    }
    const int line = y - plane.top;
    samples = make_word([&](int i) {
      const int column = x + i - plane.left;
      if (column < 0 || column >= plane.width || line < 0 || line >= plane.height) return plane.black;
      const int threshold = threshold_at(job.from.dithers, column, line);
      if (plane.horizontal.taps == 0)
        return sample_of_level(Columns::level(job.from, plane, column, line), threshold);
      const std::int16_t* row = job.filtered[index] + line * plane.columns;
      return sample_of_sum(apply(plane.horizontal, column, [&](int input) { return row[input]; }), threshold);
    });
  }
};

}  // namespace

void convert(const Launch<ConvertJob>& frames) {
  map_colors(frames);
  launch(OverPlanes<Columns>{}, &StageTimes::filter_us, frames);
  launch(OverPlanes<Rows>{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
