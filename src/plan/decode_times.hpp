#pragma once

#include <algorithm>
#include <boost/circular_buffer.hpp>
#include <cstdint>

namespace vpipe {

/// Gives each packet as its dts the pts of an earlier frame, which keeps the order at any frame rate.
class DecodeTimes {
 public:
  /// Takes frames in display order.
  void add(std::int64_t pts) {
    if (times_.full()) times_.set_capacity(2 * times_.capacity() + 1);
    times_.push_back(pts);
  }

  /// The first frame that `take` has not had.
  [[nodiscard]] std::int64_t next() const { return first_; }

  /// The time of `frame`, which rises by one from call to call. Those before frame 0 are extrapolated.
  std::int64_t take(std::int64_t frame) {
    if (frame < first_) {
      if (step_ == 0) step_ = times_.size() > 1 ? std::max<std::int64_t>(times_[1] - times_[0], 1) : 1;
      return times_.front() + (frame - first_) * step_;
    }
    const std::int64_t time = times_.front();
    times_.pop_front();
    ++first_;
    return time;
  }

 private:
  boost::circular_buffer<std::int64_t> times_{128};
  std::int64_t first_ = 0;
  std::int64_t step_ = 0;
};

}  // namespace vpipe
