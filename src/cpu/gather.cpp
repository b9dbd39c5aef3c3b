#include "src/image/gather.hpp"

#include <bit>
#include <cstring>

#include "src/cpu/vectorised.hpp"

namespace vpipe::cpu {
namespace {

template <class T>
T load(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <SampleType kSamples, class Code>
int gather_row(const GatherJob& whole, const GatherJob::Component& component, int y) {
  const GatherJob job = whole;  // A copy cannot alias the row.
  const std::uint8_t* from = component.from.origin + y * component.from.y_step;
  auto* __restrict to = reinterpret_cast<Code*>(component.to + y * component.pitch);
  int clipped = 0;
  constexpr int kSize = kSamples == SampleType::integer ? 1 : kSamples == SampleType::float32 ? 4 : 2;
  specialised<kSize, 3 * kSize>(
      component.from.x_step, [&, columns = component.columns, black = component.black](auto step) {
        for (int x = 0; x < columns; ++x) {
          const std::uint8_t* bytes = from + x * step;
          if constexpr (kSamples == SampleType::integer || kSamples == SampleType::uint16) {
            to[x] = load<Code>(bytes);
          } else {
            const float halves =
                job.halves(kSize == 4 ? load<float>(bytes)
                                      : std::bit_cast<float>(widened(load<std::uint16_t>(bytes), kSamples)));
            to[x] = sizeof(Code) == 1 ? code_of(halves, black) : wide_code_of(halves, black, job.widening);
            clipped += is_clipped(halves) ? 1 : 0;
          }
        }
      });
  return clipped;
}

template <class Code>
int gather_row(const GatherJob& job, const GatherJob::Component& component, int y) {
  using enum SampleType;
  constexpr SampleType kWhole = sizeof(Code) == 1 ? integer : uint16;
  return job.samples == kWhole    ? gather_row<kWhole, Code>(job, component, y)
         : job.samples == float32 ? gather_row<float32, Code>(job, component, y)
         : job.samples == float16 ? gather_row<float16, Code>(job, component, y)
                                  : gather_row<bfloat16, Code>(job, component, y);
}

VPIPE_VECTORISED std::int64_t gather_rows(const GatherJob& job) {
  std::int64_t clipped = 0;
  // Row by row, so that packed components come from memory once.
  for (int y = 0; y < job.components[0].rows; ++y) {
    for (const GatherJob::Component& component : job.components) {
      if (y >= component.rows) continue;
      clipped += job.is_wide ? gather_row<std::uint16_t>(job, component, y)
                             : gather_row<std::uint8_t>(job, component, y);
    }
  }
  return clipped;
}

}  // namespace

std::int64_t gather(const GatherJob& job) {
  return gather_rows(job);
}

}  // namespace vpipe::cpu
