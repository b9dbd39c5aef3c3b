#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <vector>

namespace vpipe::io {

/// Gives each new video to the GPU with the least load. The caller chooses the unit of load: a `Station`
/// counts pixels a second, and a `Workshop` counts pixels, which stand for memory. Any thread may call it.
class GpuBalancer {
 public:
  /// A GPU whose load has reached `capacity` gets no further video.
  explicit GpuBalancer(std::size_t gpus, std::int64_t capacity = INT64_MAX)
      : loads_(gpus), capacity_(capacity) {}

  /// One video's load on one GPU, for as long as this exists. The balancer must outlive it.
  class Lease {
   public:
    /// Blocks until a GPU has room. `estimate` counts as the load until `set_load` is called.
    Lease(GpuBalancer& balancer, std::int64_t estimate);
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { set_load(0); }

    /// The index counts the balancer's GPUs from 0. It is no CUDA device number.
    [[nodiscard]] std::size_t gpu_index() const { return gpu_index_; }
    void set_load(std::int64_t load);

   private:
    GpuBalancer& balancer_;
    std::size_t gpu_index_ = 0;
    std::int64_t load_;
    bool is_estimate_ = true;
  };

 private:
  [[nodiscard]] bool has_room() const;
  std::size_t least_loaded();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::int64_t> loads_;
  std::int64_t capacity_;
  std::size_t estimates_ = 0;  ///< The number of leases whose true load is not yet known.
  std::size_t turn_ = 0;
};

}  // namespace vpipe::io
