// What goes into summaries.

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

TEST_CASE("a run's utilization is its busy time over its elapsed time, in whatever order packets come") {
  const auto seed = GENERATE(range(0, 20));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const GpuClocks start{.elapsed_ns = 9000, .busy_ns = 100};
  GpuClocks now = start;
  std::vector<Packet> packets;
  for (int batch = 0; batch < 10; ++batch) {
    const GpuClocks before = now;
    const std::int64_t busy = random() % 1000;
    now.busy_ns += busy;
    now.elapsed_ns += busy + 1 + random() % 1000;
    packets.insert(packets.end(), 1 + random() % 4, {.stats = {.gpu_interval = GpuInterval{before, now}}});
  }
  std::shuffle(packets.begin(), packets.end(), random);

  Totals totals;
  for (const Packet& packet : packets) totals.add(packet);
  CHECK(totals.gpu_utilization().value() == GpuInterval{start, now}.utilization());
}

TEST_CASE("a run's utilization leaves out the pause since an earlier run") {
  const GpuClocks earlier{1'000'000, 900'000};
  const GpuClocks first{5'000'000, 901'000};
  Totals totals;
  totals.add({.stats = {.gpu_interval = GpuInterval{earlier, first}, .latency_us = 2}});
  totals.add({.stats = {.gpu_interval = GpuInterval{first, {5'002'000, 903'000}}, .latency_us = 4}});
  CHECK(totals.gpu_utilization().value() == 0.75);
}

TEST_CASE("totals leave out what was not measured") {
  Totals totals;
  totals.add({.stats = {.psnr_y = 30.0}});
  totals.add({});
  totals.add({.stats = {.psnr_y = 40.0}});
  CHECK(totals.frames == 3);
  CHECK(totals.psnr_y.value().value() == 35);
  CHECK_FALSE(totals.stage_us[0].value().has_value());
  CHECK_FALSE(totals.gpu_utilization().has_value());
}

}  // namespace vpipe::io
