#include "vpipe/stats.hpp"

#include <algorithm>

namespace vpipe {

double GpuInterval::utilization() const {
  const auto elapsed = static_cast<double>(std::max<std::int64_t>(end.elapsed_ns - begin.elapsed_ns, 1));
  return std::clamp(static_cast<double>(end.busy_ns - begin.busy_ns) / elapsed, 0.0, 1.0);
}

}  // namespace vpipe
