// Gives a frame the stream's colours, as color_job.hpp defines.

#include "common/samples.cuh"
#include "runtime/kernel.cuh"
#include "stages/stages.hpp"

namespace vpipe::gpu {
namespace {

/// The codes of 2x2 pixels, by component, row and column.
struct Quad {
  int codes[4][2][2];
};

template <bool kWide>
class QuadReader {
 public:
  VPIPE_DEVICE explicit QuadReader(const ColorJob& job) : job_(job) {}

  VPIPE_DEVICE void read(int component, int i, int j, Quad& quad) const {
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      quad.codes[component][pixel / 2][pixel % 2] = sample(
          component, minimum(2 * i + pixel % 2, job_.columns - 1), minimum(2 * j + pixel / 2, job_.rows - 1));
    }
  }

  VPIPE_DEVICE void interpolate(int component, int i, int j, Quad& quad) const {
    int rows[3][2] = {};
#pragma unroll
    for (int tap = 0; tap < 9; ++tap) {
      const int code = sample(component, job_.across.sample(i, tap % 3), job_.down.sample(j, tap / 3));
      for (int x = 0; x < 2; ++x) rows[tap / 3][x] += job_.across.weights[x][tap % 3] * code;
    }
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel) {
      int& sum = quad.codes[component][pixel / 2][pixel % 2] = 0;
      for (int tap = 0; tap < 3; ++tap) sum += job_.down.weights[pixel / 2][tap] * rows[tap][pixel % 2];
    }
  }

 private:
  /// The frame is our own copy, so its words are aligned.
  VPIPE_DEVICE int sample(int component, int x, int y) const {
    const ComponentView& from = job_.components[component];
    const std::uint8_t* bytes = simt::global(from.origin) +
                                std::ptrdiff_t{x} * static_cast<int>(from.x_step) +
                                std::ptrdiff_t{y} * static_cast<int>(from.y_step);
    return kWide ? job_.coding.sample_of(word_at<std::uint16_t>(bytes)) : *bytes;
  }

  const ColorJob& job_;
};

VPIPE_DEVICE void store_code(const ColorJob& job, int plane, int x, int y, Triple rgb) {
  const int code = job.map.code(plane, rgb);
  std::uint8_t* row = simt::global(job.to[plane].data) + y * job.to[plane].pitch;
  if (job.is_last) {
    row[x] = sample_of_level(code, threshold_at(job.dithers, x, y));
  } else {
    word_at<std::uint16_t>(row + 2 * x) = code;
  }
}

template <bool kWide, bool kMapsLight, bool kHasAlpha>
VPIPE_DEVICE void map_quad(const ColorJob& job, int i, int j) {
  const QuadReader<kWide> reader(job);
  Quad quad{};
  reader.read(0, i, j, quad);
  if (kHasAlpha) reader.read(3, i, j, quad);
#pragma unroll
  for (int component = 1; component < 3; ++component)
    job.interpolates() ? reader.interpolate(component, i, j, quad) : reader.read(component, i, j, quad);

  Triple rgb[4];
#pragma unroll
  for (int pixel = 0; pixel < 4; ++pixel) {
    const auto code = [&](int component) {
      return static_cast<float>(quad.codes[component][pixel / 2][pixel % 2]);
    };
    rgb[pixel] =
        job.map.signal<kMapsLight, kHasAlpha>({code(0), code(1), code(2)}, code(3), simt::global(job.tables));
  }
#pragma unroll
  for (int plane = 0; plane < 3; ++plane) {
    if (plane > 0 && job.subsamples) {
      store_code(job, plane, i, j, ((rgb[0] + rgb[1]) + (rgb[2] + rgb[3])) * 0.25F);
      continue;
    }
#pragma unroll
    for (int pixel = 0; pixel < 4; ++pixel)
      store_code(job, plane, 2 * i + pixel % 2, 2 * j + pixel / 2, rgb[pixel]);
  }
}

/// A block maps a square of 2x2 pixels for each thread. Its warps follow the rows of the frame as it is
/// stored.
struct MapColors {
  static constexpr int kSide = 16;
  static constexpr int kThreads = kSide * kSide;
  static constexpr int kMinBlocks = 4;
  using Shared = NoSharedMemory;

  static constexpr int blocks_across(const ColorJob& job) { return divide_up(job.columns, 2 * kSide); }
  static constexpr int blocks(const ConvertJob& job) {
    return blocks_across(job.colors) * divide_up(job.colors.rows, 2 * kSide);
  }

  VPIPE_DEVICE void run(const ConvertJob& whole, int block, Shared& /*shared*/) const {
    const ColorJob& job = whole.colors;
    const int along = simt::thread() % kSide;
    const int aside = simt::thread() / kSide;
    const int i = block % blocks_across(job) * kSide + (job.transposes ? aside : along);
    const int j = block / blocks_across(job) * kSide + (job.transposes ? along : aside);
    if (2 * i >= job.columns || 2 * j >= job.rows) return;
    job.coding.is_wide() ? map<true>(job, i, j) : map<false>(job, i, j);
  }

  template <bool kWide>
  static VPIPE_DEVICE void map(const ColorJob& job, int i, int j) {
    if (job.tables == nullptr) {
      job.has_alpha() ? map_quad<kWide, false, true>(job, i, j) : map_quad<kWide, false, false>(job, i, j);
    } else {
      job.has_alpha() ? map_quad<kWide, true, true>(job, i, j) : map_quad<kWide, true, false>(job, i, j);
    }
  }
};

}  // namespace

void map_colors(const Launch<ConvertJob>& frames) {
  launch(MapColors{}, &StageTimes::filter_us, frames);
}

}  // namespace vpipe::gpu
