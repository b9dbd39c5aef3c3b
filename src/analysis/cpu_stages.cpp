// The stages in plain C++. The kernels in gpu/analysis/ must match them exactly.

#include <array>
#include <bit>
#include <cstdlib>
#include <tuple>

#include "src/analysis/engines.hpp"
#include "src/analysis/patch.hpp"
#include "src/analysis/tally.hpp"
#include "src/cpu/vectorised.hpp"

namespace vpipe::cpu {
namespace {

Visible visible(const SamplePlane& plane) {
  return {{row_of(plane, 0), plane.pitch}, plane.width, plane.height};
}

/// Calls `visit(block, x, y, index)` for each block, whose size is in its type.
template <int kSide = 8, class Visit>
void for_each_block(const SamplePlane& plane, int block_size, Visit visit) {
  if constexpr (kSide < 64) {
    if (block_size != kSide) return for_each_block<2 * kSide>(plane, block_size, visit);
  }
  for (int y = 0, index = 0; y < plane.height; y += kSide) {
    for (int x = 0; x < plane.width; x += kSide) visit(Patch<kSide>(visible(plane), x, y), x, y, index++);
  }
}

template <int kSide, class Predict>
int error_against(const Patch<kSide>& block, Predict predict) {
  return squared_error<kSide>([&](int x, int y) { return block.rows[y][x]; }, predict);
}

int signed_golomb_bits(int value) {
  return 2 * static_cast<int>(std::bit_width(2U * std::abs(value) + 1)) - 1;
}

template <int kSide>
VPIPE_VECTORISED BlockMotion search(const Patch<kSide>& block, const Visible& reference, int x0, int y0,
                                    BlockVector centre, const MotionSettings& settings) {
  const int range = settings.range;
  const Patch<kSide + 2 * kMaxSearchRange> window(reference, x0 + centre.x - range, y0 + centre.y - range,
                                                  kSide + 2 * range);
  BlockMotion best{.cost = UINT32_MAX};
  int best_bits = 0;
  for (int dy = -range; dy <= range; ++dy) {
    for (int dx = -range; dx <= range; ++dx) {
      const int bits = signed_golomb_bits(dx) + signed_golomb_bits(dy);
      const std::uint32_t error =
          error_against(block, [&](int x, int y) { return window.rows[range + dy + y][range + dx + x]; });
      const std::uint32_t cost = error + settings.lambda * bits;
      if (std::tie(cost, bits) >= std::tie(best.cost, best_bits)) continue;
      best = {
          {static_cast<std::int16_t>(centre.x + dx), static_cast<std::int16_t>(centre.y + dy)}, error, cost};
      best_bits = bits;
    }
  }
  return best;
}

template <class OfLane>
Tally merge_lanes(OfLane of_lane) {
  std::array<Tally, kTallyLanes> lanes;
  for (int i = 0; i < kTallyLanes; ++i) lanes[i] = of_lane(i);
  for (int step = 1; step < kTallyLanes; step *= 2) {
    for (int i = 0; i < kTallyLanes; i += 2 * step) lanes[i].add(lanes[i + step]);
  }
  return lanes[0];
}

Tally tally_row(const ReduceJob& job, int y) {
  const auto as_float = [](std::uint32_t bits) { return std::bit_cast<float>(bits); };
  if (job.plane.samples != SampleType::integer)
    return merge_lanes([&](int lane) { return tally_floats(job, y, lane, as_float); });
  const std::uint8_t* row = row_of(job.plane, y);
  const std::uint8_t* other = job.reference.data != nullptr ? row_of(job.reference, y) : row;
  int sum = 0;
  int squares = 0;  // The widest row's are under 2^31.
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
  const auto rows_of_lane = [&](int lane) {
    Tally tally = Tally::none();
    for (int y = lane; y < job.plane.height; y += kTallyLanes) tally.add(tally_row(job, y));
    return tally;
  };
  return sums_of(merge_lanes(rows_of_lane), job);
}

class CpuStages final : public StageEngine {
 public:
  void search_motion(std::span<const MotionJob> jobs, const MotionSettings& settings,
                     void* /*stream*/) override {
    for (const MotionJob& job : jobs) {
      for_each_block(job.plane, settings.block_size, [&](const auto& block, int x, int y, int index) {
        job.motion.data[index] =
            search(block, visible(job.reference), x, y, predictor_of(job, index), settings);
      });
    }
  }

  void intra_costs(std::span<const IntraJob> jobs, int block_size, void* /*stream*/) override {
    for (const IntraJob& job : jobs) {
      for_each_block(job.plane, block_size, [&](const auto& block, int x, int y, int index) {
        job.costs.data[index] = intra_cost(block, visible(job.plane), x, y,
                                           [&](auto predict) { return error_against(block, predict); });
      });
    }
  }

  void denoise(std::span<const DenoiseJob> jobs, int strength, void* /*stream*/) override {
    for (const DenoiseJob& job : jobs) {
      for (int y = 0; y < job.plane.height; ++y)
        filter_row(visible(job.plane), y, strength, {row_of(job.filtered, y), row_bytes(job.filtered)});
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
