// Colour mapping a row at a time, in loops that a compiler can vectorise.

#include <algorithm>
#include <array>
#include <cstring>

#include "src/cpu/vectorised.hpp"
#include "src/image/color_job.hpp"

namespace vpipe::cpu {
namespace {

/// Maps a strip of the frame that is narrow enough for its rows to stay in the cache, even if it is turned.
class ColorStrip {
 public:
  static constexpr int kWidth = 256;

  ColorStrip(const ColorJob& job, int left)
      : job_(job), left_(left), pairs_((std::min(kWidth, job.columns - left) + 1) / 2) {}

  /// The rows 2 `pair` and 2 `pair` + 1.
  void map(int pair) {
    for (int i = 1; i < 3; ++i) read_chroma(i, pair);
    for (int row = 0; row < 2; ++row) {
      const int y = 2 * pair + row;
      for (int i = 0; i < (job_.has_alpha() ? 4 : 3); ++i)
        i == 1 || i == 2 ? interpolate(i, row) : read(i, std::min(y, job_.rows - 1));
      map_row(row);
      for (int plane = 0; plane < (job_.subsamples ? 1 : 3); ++plane)
        write(plane, left_, y, 2 * pairs_, [&](int x) { return signal(row, x); });
    }
    for (int plane = 1; plane < 3 && job_.subsamples; ++plane) {
      write(plane, left_ / 2, pair, pairs_, [&](int x) {
        return ((signal(0, 2 * x) + signal(0, 2 * x + 1)) + (signal(1, 2 * x) + signal(1, 2 * x + 1))) *
               0.25F;
      });
    }
  }

 private:
  using Row = std::array<float, kWidth>;

  /// `count` samples from column `x` on, of `columns` in all. Outside those, the edge is repeated.
  void load(int component, int x, int y, int columns, int count, int* __restrict to) const {
    const ComponentView& from = job_.components[component];
    const int before = x < 0 ? -x : 0;
    const int inside = std::min(count, columns - x);
    const std::uint8_t* row = from.origin + y * from.y_step + (x + before) * from.x_step;
    const SampleCoding coding = job_.coding;
    const auto fill = [&](auto sample) {
      specialised<1, 2, 4>(from.x_step, [&](auto step) {
        for (int i = 0; i < inside - before; ++i) to[before + i] = sample(row + i * step);
      });
    };
    if (coding.is_wide()) {
      fill([=](const std::uint8_t* bytes) { return coding.wide_sample(bytes); });
    } else {
      fill([](const std::uint8_t* bytes) { return *bytes; });
    }
    std::fill(to, to + before, to[before]);
    std::fill(to + inside, to + count, to[inside - 1]);
  }

  void read(int component, int y) {
    load(component, left_, y, job_.columns, 2 * pairs_, numbers_.data());
    for (int x = 0; x < 2 * pairs_; ++x) codes_[component][x] = static_cast<float>(numbers_[x]);
  }

  void read_chroma(int component, int pair) {
    const int shift = job_.across.shift;
    for (int tap = 0; tap < 3; ++tap) {
      load(component, job_.across.first(left_ / 2),
           std::clamp(job_.down.first(pair) + tap, 0, job_.down.samples - 1), job_.across.samples,
           (2 * pairs_ >> shift) + 2, chroma_[component - 1][tap].data());
    }
  }

  void interpolate(int component, int row) {
    const ChromaTaps across = job_.across;
    const auto& [a, b, c] = chroma_[component - 1];
    const auto [wa, wb, wc] = job_.down.weights[row];
    for (int i = 0; i < (2 * pairs_ >> across.shift) + 2; ++i)
      numbers_[i] = wa * a[i] + wb * b[i] + wc * c[i];
    specialised<1, 2>(2 >> across.shift, [&](auto step) {
      for (int i = 0; i < pairs_; ++i) {
        for (int pixel = 0; pixel < 2; ++pixel) {
          int sum = 0;
          for (int tap = 0; tap < 3; ++tap) sum += across.weights[pixel][tap] * numbers_[i * step + tap];
          codes_[component][2 * i + pixel] = static_cast<float>(sum);
        }
      }
    });
  }

  /// A loop for each step, so that no look-up waits for the one before.
  void map_row(int row) {
    const PixelMap map = job_.map;
    const float* tables = job_.tables;
    std::array<Row, 3> rgb;  // A local cannot alias the tables.
    const auto apply = [&, count = 2 * pairs_](const auto& from, auto step) {
      for (int x = 0; x < count; ++x) {
        const Triple color = step(Triple{from[0][x], from[1][x], from[2][x]}, x);
        rgb[0][x] = color.x;
        rgb[1][x] = color.y;
        rgb[2][x] = color.z;
      }
    };
    apply(codes_, [&](Triple codes, int /*x*/) { return map.signal(codes); });
    if (tables != nullptr) {
      apply(rgb, [&](Triple signal, int /*x*/) { return map.light(signal, tables); });
      apply(rgb, [&](Triple light, int /*x*/) { return map.in_gamut(light, tables); });
      apply(rgb, [&](Triple light, int /*x*/) { return PixelMap::tone_mapped(light, tables); });
    }
    if (job_.has_alpha())
      apply(rgb, [&](Triple color, int x) { return map.over_background(color, codes_[3][x]); });
    if (tables != nullptr)
      apply(rgb, [&](Triple light, int /*x*/) { return PixelMap::encoded(light, tables); });
    for (int i = 0; i < 3; ++i) std::copy_n(rgb[i].begin(), 2 * pairs_, signals_[row][i].begin());
  }

  [[nodiscard]] Triple signal(int row, int x) const {
    return {signals_[row][0][x], signals_[row][1][x], signals_[row][2][x]};
  }

  template <class Signal>
  void write(int plane, int left, int y, int count, Signal signal_at) const {
    const PixelMap map = job_.map;
    std::array<std::uint16_t, kWidth> codes;
    for (int x = 0; x < count; ++x) codes[x] = map.code(plane, signal_at(x));
    std::uint8_t* __restrict row = job_.to[plane].data + y * job_.to[plane].pitch;
    if (!job_.is_last) {
      std::memcpy(row + 2 * left, codes.data(), std::size_t{2} * count);
      return;
    }
    const bool dithers = job_.dithers;
    for (int x = 0; x < count; ++x)
      row[left + x] = sample_of_level(codes[x], threshold_at(dithers, left + x, y));
  }

  const ColorJob& job_;
  int left_;
  int pairs_;
  std::array<int, kWidth + 2> numbers_{};
  std::array<std::array<std::array<int, kWidth + 2>, 3>, 2> chroma_{};  ///< Each one's three rows.
  std::array<Row, 4> codes_{};
  std::array<std::array<Row, 3>, 2> signals_{};
};

VPIPE_VECTORISED void map_strips(const ColorJob& job) {
  for (int left = 0; left < job.columns; left += ColorStrip::kWidth) {
    ColorStrip strip(job, left);
    for (int pair = 0; 2 * pair < job.rows; ++pair) strip.map(pair);
  }
}

}  // namespace

void map_colors(const ColorJob& job) {
  map_strips(job);
}

}  // namespace vpipe::cpu
