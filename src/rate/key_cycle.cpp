#include "src/rate/key_cycle.hpp"

#include <algorithm>
#include <cstdint>

#include "src/base/fixed_point.hpp"
#include "src/plan/refresh_cycle.hpp"

namespace vpipe {

KeyCycle::KeyCycle(const Geometry& size, const CodingTools& tools)
    : period_(tools.refresh_period > 0 ? std::min(tools.refresh_period, tools.idr_period)
                                       : tools.idr_period) {
  if (tools.refresh_period == 0) return;
  run_ = RefreshCycle(size, tools).crossing();
  // Much of the row above a band is intra too.
  share_ = 256 * (size.mb_height + run_ - 1) / (size.mb_height * run_);
}

ComplexityQ4 KeyCycle::key_complexity(ComplexityQ4 intra_complexity) const {
  return std::max(intra_complexity * share_ >> 8, 1);
}

/// The IDR picture at position 0 is not counted.
int KeyCycle::keys_before(int position) const {
  return position < period_ ? 0 : (position / period_ - 1) * run_ + std::min(position % period_, run_);
}

int KeyCycle::frames_to_key(int position) const {
  return position >= period_ && position % period_ < run_ ? 0 : period_ - position % period_;
}

Tail KeyCycle::tail(int position, int pictures) const {
  if (pictures <= 0) return {};
  const int before = std::min(frames_to_key(position), pictures);
  const int keys = keys_before(position + pictures) - keys_before(position);
  return {pictures, before, std::min(run_ - (position + before) % period_ % run_, keys), keys};
}

ShareQ8 KeyCycle::phase(int position) const {
  // The phase falls to 0 over a run, and rises evenly until the next.
  const int since_run = position < period_ ? position - run_ : (position - 1) % period_ + 1 - run_;
  const std::int64_t frames = since_run >= 0       ? since_run
                              : position < period_ ? 0
                                                   : std::int64_t{-since_run} * (period_ - run_) / run_;
  return static_cast<int>(256 * frames / period_);
}

}  // namespace vpipe
