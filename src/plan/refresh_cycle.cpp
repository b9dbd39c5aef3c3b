#include "src/plan/refresh_cycle.hpp"

namespace vpipe {

RefreshCycle::RefreshCycle(const Geometry& size, const CodingTools& tools)
    : rows_(size.mb_height),
      period_(tools.refresh_period),
      crossing_(std::min({period_, rows_, kLongestCrossing, tools.refresh_frames})),
      recovery_frames_(tools.recovery_frames) {}

int RefreshCycle::most_intra_rows() const {
  // The row above the band would copy the lines that deblocking has made dirty.
  return std::min(divide_up(rows_, crossing()) * (recovery_frames_ + 1) + 1, rows_);
}

std::int64_t RefreshCycle::covered(int frames_since_idr) const {
  const std::int64_t periods = frames_since_idr / period_;
  if (periods == 0) return 0;  // The IDR picture stands for the first crossing.
  const int steps = std::min(frames_since_idr % period_ + 1, crossing());
  return (periods - 1) * rows_ + steps * rows_ / crossing();
}

void RefreshCycle::set(PicturePlan& plan) const {
  auto& list = plan.lists[0];
  const auto covered_in = [&](std::int64_t reference) {
    return covered(plan.frames_since_idr - static_cast<int>(plan.frame - reference));
  };
  const std::int64_t before = covered_in(list.front());
  const std::int64_t finished = before - before % rows_;
  if (covered_in(list.back()) < finished) list.pop_back();

  Refresh& refresh = plan.refresh;
  refresh.first = static_cast<int>(before - finished);
  const auto end =
      static_cast<int>(std::min<std::int64_t>(covered(plan.frames_since_idr) - finished, 2 * rows_));
  refresh.end = std::min(end, rows_);
  refresh.wrapped = end - refresh.end;
  for (std::size_t i = 0; i < list.size(); ++i)
    refresh.clean[i] = static_cast<int>(covered_in(list[i]) - finished);
  plan.starts_refresh = plan.frames_since_idr % period_ == 0;
}

}  // namespace vpipe
