// The conversion stage a row at a time, in loops that a compiler can vectorise.

#include "vpipe/converter.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "src/cpu/vectorised.hpp"
#include "src/image/conversion.hpp"
#include "src/image/frame_checks.hpp"
#include "src/image/gather.hpp"
#include "src/image/pixel_layout.hpp"
#include "src/image/stamp.hpp"
#include "vpipe/error.hpp"
#include "vpipe/settings.hpp"

namespace vpipe {
namespace {

/// The samples of a plane's row `y`.
template <class T>
T* samples_in(MutablePlane plane, int y) {
  return reinterpret_cast<T*>(plane.row(y));
}

class PlaneConverter {
 public:
  explicit PlaneConverter(int bit_depth) : bit_depth_(bit_depth) {}

  VPIPE_VECTORISED void convert(const ConversionJob& job, const PlaneConversion& plane, MutablePlane whole) {
    bit_depth_ > kBitDepth ? convert_to<DeepSample>(job, plane, whole)
                           : convert_to<Sample>(job, plane, whole);
  }

 private:
  /// Rows are filtered this many at a time, one in each element of a SIMD vector. It is a multiple of the
  /// dither's period.
  static constexpr int kRowsAtOnce = 32;

  template <class T>
  void convert_to(const ConversionJob& job, const PlaneConversion& plane, MutablePlane whole) {
    for (int y = 0; plane.has_bars() && y < plane.whole_height; ++y)
      std::fill_n(samples_in<T>(whole, y), plane.whole_width, plane.black);
    const MutablePlane to{whole.row(plane.top) + sizeof(T) * plane.left, whole.pitch};
    dithers_ = job.dithers;
    const int kept_rows = std::max(plane.vertical.taps, 1);
    sums_.resize(plane.columns);
    window_.resize(static_cast<std::size_t>(kept_rows) * plane.columns);
    lines_.resize(static_cast<std::size_t>(kRowsAtOnce) * plane.columns);
    columns_.resize(plane.columns);
    for (int y = 0, unread = 0; y < plane.height; ++y) {
      const int last_row = std::min(y, plane.rows - 1);
      if (sizeof(T) == 1 && plane.only_moves()) {
        move_row(job.components[plane.first], plane, last_row, to.row(y));
        continue;
      }
      std::int16_t* line = &lines_[static_cast<std::size_t>(y % kRowsAtOnce) * plane.columns];
      if (plane.vertical.taps == 0) {
        read_row(job, plane, last_row, line);
      } else {
        const std::int16_t* record = plane.vertical.record(y);
        for (; unread < record[0] + kept_rows; ++unread)
          read_row(job, plane, unread, kept_row(plane, unread));
        filter_columns(plane, record, line);
      }
      if (plane.horizontal.taps == 0) {
        round_row(plane, line, y, samples_in<T>(to, y));
      } else if (y % kRowsAtOnce == kRowsAtOnce - 1 || y == plane.height - 1) {
        filter_rows<T>(plane, to, y - y % kRowsAtOnce, y % kRowsAtOnce + 1);
      }
    }
  }

  static void move_row(const ComponentView& from, const PlaneConversion& plane, int y,
                       std::uint8_t* __restrict row) {
    const std::uint8_t* samples = from.origin + y * from.y_step;
    if (samples == row) return;  // A borrowed picture is converted where it lies.
    specialised<1, 2, 4>(from.x_step, [=, columns = plane.columns](auto step) {
      for (int x = 0; x < columns; ++x) row[x] = samples[x * step];
    });
    row[plane.width - 1] = row[plane.columns - 1];
  }

  std::int16_t* kept_row(const PlaneConversion& plane, int y) {
    return &window_[static_cast<std::size_t>(y % plane.vertical.taps) * plane.columns];
  }

  void read_row(const ConversionJob& job, const PlaneConversion& plane, int y, std::int16_t* levels) {
    std::ranges::fill(sums_, plane.bias);
    for (int i = 0; i < plane.count; ++i) {
      const ComponentView& from = job.components[plane.first + i];
      const std::uint8_t* row = from.origin + y * from.y_step;
      const int gain = plane.gains[i];
      const SampleCoding coding = job.coding;
      if (coding.is_wide()) {
        specialised<2, 4>(from.x_step, [&](auto step) {
          accumulate([=](int x) { return gain * coding.wide_sample(row + x * step); });
        });
      } else {
        specialised<1, 2, 3, 4>(from.x_step,
                                [&](auto step) { accumulate([=](int x) { return gain * row[x * step]; }); });
      }
    }
    std::ranges::transform(sums_, levels, level_of_sum);
  }

  void filter_columns(const PlaneConversion& plane, const std::int16_t* record, std::int16_t* line) {
    const auto term = [&](int tap) {
      const bool exists = tap < plane.vertical.taps;
      const std::int16_t weight = exists ? record[1 + tap] : 0;
      return [weight, levels = kept_row(plane, record[0] + tap)](int x) { return weight * levels[x]; };
    };
    std::ranges::fill(sums_, 0);
    for (int tap = 0; tap < plane.vertical.taps; tap += 3) {
      accumulate([a = term(tap), b = term(tap + 1), c = term(tap + 2)](int x) { return a(x) + b(x) + c(x); });
    }
    std::ranges::transform(sums_, line, level_of_sum);
  }

  template <class Term>
  void accumulate(Term term) {
    int* __restrict sums = sums_.data();
    for (int x = 0, count = static_cast<int>(sums_.size()); x < count; ++x) sums[x] += term(x);
  }

  /// Gives the sample for a level at (x, y). It holds copies, which no row can alias.
  template <class T>
  [[nodiscard]] auto rounding() const {
    return [dithers = dithers_, bit_depth = bit_depth_](int level, int x, int y) {
      return sample_of_level<T>(level, threshold_at(dithers, x, y), bit_depth);
    };
  }

  template <class T>
  void round_row(const PlaneConversion& plane, const std::int16_t* line, int y, T* __restrict row) const {
    const auto rounded = rounding<T>();
    const int columns = plane.columns;
    for (int x = 0; x < columns; ++x) row[x] = rounded(line[x], x, y);
    for (int x = columns; x < plane.width; ++x) row[x] = rounded(line[columns - 1], x, y);
  }

  template <class T>
  void filter_rows(const PlaneConversion& plane, MutablePlane to, int top, int rows) {
    const auto rounded = rounding<T>();
    const AxisFilter filter = plane.horizontal;
    const std::int16_t* lines = lines_.data();
    auto* columns = columns_.data();
    for (int x = 0, count = plane.columns; x < count; ++x) {
      for (int y = 0; y < kRowsAtOnce; ++y) columns[x][y] = lines[y * count + x];
    }
    for (int x = 0, width = plane.width; x < width; ++x) {
      const std::int16_t* record = filter.record(x);
      std::array<int, kRowsAtOnce> sums{};
      for (int tap = 0; tap < filter.taps; ++tap) {
        for (int y = 0; y < kRowsAtOnce; ++y) sums[y] += record[1 + tap] * columns[record[0] + tap][y];
      }
      std::array<T, kRowsAtOnce> samples{};
      for (int y = 0; y < kRowsAtOnce; ++y) samples[y] = rounded(sums[y] >> kWeightBits, x, y);
      for (int y = 0; y < rows; ++y) samples_in<T>(to, top + y)[x] = samples[y];
    }
  }

  int bit_depth_;
  bool dithers_ = false;
  std::vector<int> sums_;
  std::vector<std::int16_t> window_;  ///< The levels of the last rows read, as many as the filter has taps.
  std::vector<std::int16_t> lines_;   ///< Some rows, filtered down the columns.
  std::vector<std::array<std::int16_t, kRowsAtOnce>> columns_;  ///< `lines_`, transposed.
};

template <class T>
void draw_stamp(const Stamp& stamp, const MutablePicture& picture) {
  for (int y = 0; y < stamp.height; ++y) {
    for (int x = 0; x < stamp.width; ++x) samples_in<T>(picture[0], y)[x] = stamp.luma_at(kFont, x, y);
    for (int i = 1; i < 3; ++i) std::fill_n(samples_in<T>(picture[i], y / 2), stamp.width / 2, stamp.chroma);
  }
}

}  // namespace

struct Converter::State {
  VideoFormat format;
  std::optional<Conversion> conversion{};
  PlaneConverter planes{format.bit_depth};
  std::vector<std::uint8_t> gathered{};
  std::vector<std::uint8_t> mapped{};
  std::optional<double> clipped{};
};

Converter::Converter(const VideoFormat& format) : state_(std::make_unique<State>(State{format})) {
  validate(format);
}

Converter::Converter(Converter&& other) noexcept = default;
Converter& Converter::operator=(Converter&& other) noexcept = default;
Converter::~Converter() = default;

void Converter::convert(const Frame& frame, const MutablePicture& picture) {
  if (frame.memory == Memory::device) throw UsageError("frames in device memory need the GPU encoder");
  auto& [format, conversion, planes, scratch, mapped, clipped] = *state_;
  check_frame(frame, format);
  for (const auto [data, pitch] : picture) {
    if ((reinterpret_cast<std::intptr_t>(data) | pitch) % format.sample_bytes() != 0)
      throw UsageError("the picture is not aligned to its samples of 2 bytes");
  }
  const FrameFormat given = frame.format.value_or(plain_format(format));
  const FrameFormat from = gathered(given, format);
  Planes source = planes_of(frame);
  clipped.reset();
  if (needs_gathering(given)) {
    scratch.resize(packed_bytes(from));
    const MutablePlanes packed = packed_planes(scratch.data(), from);
    clipped = clipped_share(given, cpu::gather(gather_job(source, given, format, packed)));
    source = as_planes(packed);
  }
  if (!conversion || conversion->from() != from) conversion.emplace(from, format);
  mapped.resize(conversion->scratch_bytes());
  const auto jobs = conversion->jobs(
      source, {conversion->records().data(), conversion->tables().data(), mapped.data()}, picture);
  cpu::map_colors(jobs.colors);
  for (int i = 0; i < 3; ++i) planes.convert(jobs.planes, jobs.planes.planes[i], picture[i]);
  const auto draw = format.bit_depth > kBitDepth ? draw_stamp<DeepSample> : draw_stamp<Sample>;
  draw(stamp_of(frame, format), picture);
}

std::optional<double> Converter::clipped() const {
  return state_->clipped;
}

}  // namespace vpipe
