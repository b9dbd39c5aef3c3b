#pragma once

#include "gpu/backend/batch_ring.hpp"
#include "gpu/backend/encode_batch.hpp"
#include "gpu/backend/profiler.hpp"

namespace vpipe::gpu {

/// Takes a GPU's batches of pictures through their steps. A step is a run of launches that ends with a flag.
/// Most batches have one, but rate control adds one for each attempt that may miss, and a very large packet
/// one for its copy.
class EncodeQueue {
 public:
  /// The GPU's clocks are cleared on `stream`.
  EncodeQueue(int device, Pools& pools, SpanRing& spans, Profiler& profiler, cudaStream_t stream);

  [[nodiscard]] bool empty() const { return slots_.empty(); }
  [[nodiscard]] bool full() const { return slots_.full(); }

  // See `Backend` for these two.
  void enqueue(std::span<const Task> tasks);
  void poll(std::vector<Completion>& finished);

  /// The CUDA stream of the oldest batch.
  [[nodiscard]] cudaStream_t oldest_stream() { return slots_[slots_.oldest()].pictures.stream(); }

 private:
  enum class Progress { coding, closed, fetched };

  struct Slot {
    explicit Slot(Pools& pools) : pictures(pools) {}

    EncodeBatch pictures;
    Progress progress = Progress::coding;
  };

  void start_step(Batch& batch);
  void end_step(std::int64_t number);
  void code(std::int64_t number);
  void close(Slot& slot);
  [[nodiscard]] bool may_close(std::int64_t number);
  [[nodiscard]] bool retire(Slot& slot, std::vector<Completion>& finished);

  int device_;
  SpanRing& spans_;
  Profiler& profiler_;
  BatchRing<Slot> slots_;
  Buffer<GpuClocks> clocks_;
  CudaEvent published_ = make_event();
};

}  // namespace vpipe::gpu
