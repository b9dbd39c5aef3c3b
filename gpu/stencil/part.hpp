#pragma once

#include <span>

#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "gpu/stencil/work.hpp"

namespace vpipe::gpu {

/// A stream's place in its work, for other streams to wait for.
class Milestone {
 public:
  void record(cudaStream_t stream) const { check(cudaEventRecord(event_.get(), stream), "record an event"); }

  /// Later work on `stream` waits for what was last recorded.
  void hold(cudaStream_t stream) const {
    check(cudaStreamWaitEvent(stream, event_.get(), 0), "wait for an event");
  }

 private:
  CudaEvent event_ = make_event();
};

/// The streams and memory of one part of a plane. Its GPU must be current when it is made, or given work.
class Part {
 public:
  explicit Part(int device) : gpu(device) {}
  Part(const Part&) = delete;
  Part& operator=(const Part&) = delete;
  ~Part();

  /// The part must have no work when this is called.
  void reserve(std::size_t bytes);
  [[nodiscard]] std::size_t held() const { return pool_.held(); }

  /// Cuts the part's memory into buffers of `capacity` rows. Gives buffer `index`, as holding the plane's
  /// rows from `first` on.
  [[nodiscard]] Rows buffer(const StencilWork& work, int index, int capacity, int first) const {
    return {memory_.get() + work.pitch() * capacity * index, static_cast<std::ptrdiff_t>(work.pitch()), first,
            gpu};
  }

  const int gpu;
  const CudaStream kernels = make_stream();
  const CudaStream urgent = make_stream(Priority::high);  ///< For borders and halos, or for uploads.
  const CudaStream downloads = make_stream();

  // The steps of a pass over a split plane.
  Milestone interior_done;
  Milestone borders_done;
  Milestone halos_sent;

  /// The steps of each of the two bands that it has in hand.
  struct Band {
    Milestone uploaded;
    Milestone iterated;
    Milestone downloaded;
  } bands[2];

 private:
  Pool pool_ = pools_of(gpu).device;
  Buffer<std::uint8_t> memory_;
};

using Parts = std::span<const std::unique_ptr<Part>>;

/// Waits for all their streams, and returns the first error.
cudaError_t drain(Parts parts);

inline void finish(Parts parts) {
  check(drain(parts), "run a stencil");
}

}  // namespace vpipe::gpu
