#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace vpipe::tools {

/// Bounds the memory of the files that are open together, and spreads them over the tables, of which each GPU
/// has one. A seat is for 1080p, and a larger picture takes several. A file's size is known only once it is
/// open, so only a few open at a time.
class Seating {
 public:
  explicit Seating(int seats_each, std::size_t tables = 1) : free_pixels_(tables, seats_each * kSeatPixels) {}

  class Seat {
   public:
    /// Blocks until there is room, and takes it at the least loaded table.
    explicit Seat(Seating& seating) : seating_(seating) {
      std::unique_lock lock(seating.mutex_);
      auto& free = seating.free_pixels_;
      seating.changed_.wait(lock, [&] {
        return seating.opening_ < kMostOpening * std::ssize(free) && std::ranges::max(free) > 0;
      });
      ++seating.opening_;
      table_ = seating.choose_table();
      free[table_] -= pixels_;
    }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { fit(0); }

    [[nodiscard]] std::size_t table() const { return table_; }

    void fit(std::int64_t pixels) {
      const std::lock_guard lock(seating_.mutex_);
      if (is_opening_) --seating_.opening_;
      is_opening_ = false;
      seating_.free_pixels_[table_] += pixels_ - pixels;
      pixels_ = pixels;
      seating_.changed_.notify_all();
    }

   private:
    Seating& seating_;
    std::size_t table_ = 0;
    std::int64_t pixels_ = kSeatPixels;
    bool is_opening_ = true;
  };

 private:
  /// Of those that are equally free, each has its turn.
  std::size_t choose_table() {
    const std::int64_t most = std::ranges::max(free_pixels_);
    while (free_pixels_[turn_ % free_pixels_.size()] < most) ++turn_;
    return turn_++ % free_pixels_.size();
  }

  static constexpr std::int64_t kSeatPixels = 1920 * 1080;
  static constexpr int kMostOpening = 4;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::int64_t> free_pixels_;
  std::size_t turn_ = 0;
  int opening_ = 0;
};

}  // namespace vpipe::tools
