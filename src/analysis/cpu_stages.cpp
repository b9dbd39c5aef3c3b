// The stages in plain C++. The kernels in gpu/analysis/ must match them exactly.

#include <array>
#include <bit>
#include <cstdlib>

#include "src/analysis/engines.hpp"
#include "src/analysis/tally.hpp"
#include "src/cpu/block_errors.hpp"
#include "src/cpu/vectorised.hpp"

namespace vpipe::cpu {
namespace {

Visible visible_part(const SamplePlane& plane) {
  return {{row_of(plane, 0), plane.pitch}, plane.width, plane.height};
}

/// Calls `visit(block, x, y, index)` for each block, whose size is in its type.
template <int kSide = 8, class Visit>
void for_each_block(const SamplePlane& plane, int block_size, Visit visit) {
  if constexpr (kSide < 64) {
    if (block_size != kSide) return for_each_block<2 * kSide>(plane, block_size, visit);
  }
  for (int y = 0, index = 0; y < plane.height; y += kSide) {
    for (int x = 0; x < plane.width; x += kSide)
      visit(Patch<kSide>(visible_part(plane), x, y), x, y, index++);
  }
}

int signed_golomb_bits(int value) {
  return 2 * static_cast<int>(std::bit_width(2U * std::abs(value) + 1)) - 1;
}

template <int kSide>
VPIPE_VECTORISED BlockMotion search_block(const Patch<kSide>& block, const Visible& reference, int x0, int y0,
                                          BlockVector centre, const MotionSettings& settings) {
  const auto by_bits = [&](int x, int y) {
    const int bits = signed_golomb_bits(x - centre.x) + signed_golomb_bits(y - centre.y);
    return VectorPrice{static_cast<std::uint32_t>(settings.lambda * bits), bits};
  };
  Match best;
  search<kMaxSearchRange>(block, reference, x0, y0, {centre.x, centre.y}, settings.range, by_bits, best);
  return {{best.vector.x, best.vector.y}, best.error, best.total.cost};
}

template <class PartialOf>
Tally merge_partials(PartialOf partial_of) {
  std::array<Tally, kPartialTallies> partials;
  for (int i = 0; i < kPartialTallies; ++i) partials[i] = partial_of(i);
  for (int step = 1; step < kPartialTallies; step *= 2) {
    for (int i = 0; i < kPartialTallies; i += 2 * step) partials[i].add(partials[i + step]);
  }
  return partials[0];
}

Tally tally_row(const ReduceJob& job, int y) {
  const auto as_float = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
  if (job.plane.samples != SampleType::integer)
    return merge_partials([&](int partial) { return tally_floats(job, y, partial, as_float); });
  const std::uint8_t* row = row_of(job.plane, y);
  const std::uint8_t* other = job.reference.data != nullptr ? row_of(job.reference, y) : row;
  int sum = 0;
  int squares = 0;  // Even the widest row's sum is under 2^31.
  int error = 0;
  std::uint8_t low = 255;
  std::uint8_t high = 0;
  for (int x = 0; x < job.plane.width; ++x) {
    sum += row[x];
    squares += row[x] * row[x];
    error += (row[x] - other[x]) * (row[x] - other[x]);
    low = std::min(low, row[x]);
    high = std::max(high, row[x]);
  }
  return Tally::of(sum, squares, error, low, high);
}

PlaneSums reduce_plane(const ReduceJob& job) {
  const auto rows_of_partial = [&](int partial) {
    Tally tally = Tally::none();
    for (int y = partial; y < job.plane.height; y += kPartialTallies) tally.add(tally_row(job, y));
    return tally;
  };
  return sums_of(merge_partials(rows_of_partial), job);
}

class CpuStages final : public StageEngine {
 public:
  void search_motion(std::span<const MotionJob> jobs, const MotionSettings& settings,
                     void* /*stream*/) override {
    for (const MotionJob& job : jobs) {
      for_each_block(job.plane, settings.block_size, [&](const auto& block, int x, int y, int index) {
        job.motion.data[index] =
            search_block(block, visible_part(job.reference), x, y, predictor_of(job, index), settings);
      });
    }
  }

  void intra_costs(std::span<const IntraJob> jobs, int block_size, void* /*stream*/) override {
    for (const IntraJob& job : jobs) {
      for_each_block(job.plane, block_size, [&](const auto& block, int x, int y, int index) {
        job.costs.data[index] = intra_error(block, visible_part(job.plane), x, y);
      });
    }
  }

  void denoise(std::span<const DenoiseJob> jobs, int strength, void* /*stream*/) override {
    for (const DenoiseJob& job : jobs) {
      for (int y = 0; y < job.plane.height; ++y)
        filter_row(visible_part(job.plane), y, strength, {row_of(job.filtered, y), row_bytes(job.filtered)});
    }
  }

  void reduce(std::span<const ReduceJob> jobs, void* /*stream*/) override {
    for (const ReduceJob& job : jobs) {
      for (int i = 0; i < job.count; ++i) job.sums.data[i] = reduce_plane(layer_of(job, i));
    }
  }
};

}  // namespace
}  // namespace vpipe::cpu

std::unique_ptr<vpipe::StageEngine> vpipe::cpu_stages() {
  return std::make_unique<cpu::CpuStages>();
}
