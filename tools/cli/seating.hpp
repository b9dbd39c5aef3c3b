#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>

namespace vpipe::tools {

/// Bounds the memory of the files that are open together. A seat is for 1080p, and a larger picture takes
/// several. A file's size is known only once it is open, so only a few open at a time.
class Seating {
 public:
  explicit Seating(int seats) : free_pixels_(seats * kSeatPixels) {}

  class Seat {
   public:
    /// Blocks until there is room.
    explicit Seat(Seating& seating) : seating_(seating) {
      std::unique_lock lock(seating.mutex_);
      seating.changed_.wait(lock,
                            [&] { return seating.opening_ < kMostOpening && seating.free_pixels_ > 0; });
      ++seating.opening_;
      seating.free_pixels_ -= pixels_;
    }
    Seat(const Seat&) = delete;
    Seat& operator=(const Seat&) = delete;
    ~Seat() { fit(0); }

    void fit(std::int64_t pixels) {
      const std::lock_guard lock(seating_.mutex_);
      if (is_opening_) --seating_.opening_;
      is_opening_ = false;
      seating_.free_pixels_ += pixels_ - pixels;
      pixels_ = pixels;
      seating_.changed_.notify_all();
    }

   private:
    Seating& seating_;
    std::int64_t pixels_ = kSeatPixels;
    bool is_opening_ = true;
  };

 private:
  static constexpr std::int64_t kSeatPixels = 1920 * 1080;
  static constexpr int kMostOpening = 4;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::int64_t free_pixels_;
  int opening_ = 0;
};

}  // namespace vpipe::tools
