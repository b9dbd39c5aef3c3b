#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <vector>

#include "io/base/frame_queue.hpp"
#include "io/decode/decoder.hpp"

namespace vpipe::io {

using Packets = std::deque<Owned<AVPacket>>;

/// What may decode a video's later GOPs while its main decoder is at an earlier one.
struct WorkerPlan {
  int decoders = 0;
  std::int64_t frames = 0;  ///< The most decoded frames that they may hold together.
  double lead = 1;          ///< A run is taken only if it lies this many of its own lengths ahead.
  std::function<std::shared_ptr<Decoder>()> open{};  ///< Called on each helper's own thread.
};

/// Decoders that each take a run of whole GOPs, on a thread of their own, and keep its frames.
class GopWorkers {
 public:
  /// A run that a helper has taken. Its queue closes with an error if the helper fails or meets damage.
  struct Job {
    explicit Job(std::size_t packets) : frames(packets), size(static_cast<std::int64_t>(packets)) {}

    FrameQueue frames;
    std::int64_t size;
    int worker = 0;
  };

  explicit GopWorkers(WorkerPlan plan);
  GopWorkers(const GopWorkers&) = delete;
  GopWorkers& operator=(const GopWorkers&) = delete;
  ~GopWorkers();

  [[nodiscard]] int count() const { return plan_.decoders; }

  /// Null unless a helper is free, has room, and the `lead` frames before these are enough.
  std::shared_ptr<Job> offer(const Packets& packets, std::int64_t lead);

  /// Call it when the job's frames have all been taken.
  void release(const Job& job);

 private:
  struct Worker {
    std::shared_ptr<Decoder> decoder{};
    std::shared_ptr<Job> job{};
    std::future<void> running{};
    std::int64_t held = 0;      ///< The frames of its jobs that are not yet released.
    std::int64_t reserved = 0;  ///< The most that it has held: its memory stays.
  };

  void run(Worker& worker, const Packets& packets) const;

  WorkerPlan plan_;
  std::vector<Worker> workers_;
  std::int64_t reserved_ = 0;
};

}  // namespace vpipe::io
