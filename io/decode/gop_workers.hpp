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

/// Describes the workers that decode a video's later GOPs while its main decoder is at an earlier one.
struct WorkerPlan {
  int decoders = 0;
  std::int64_t frames = 0;  ///< The most decoded frames that they may hold together.
  double lead = 1;          ///< A run is taken only if it lies this many of its own lengths ahead.
  std::function<std::shared_ptr<Decoder>()> open{};  ///< Each worker calls it on its own thread.
};

/// A pool of decoders. Each takes a run of whole GOPs, on a thread of its own, and keeps the frames until
/// they are wanted.
class GopWorkers {
 public:
  /// A run that a worker has taken. Its queue closes with an error if the worker fails or meets damage.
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

  /// Offers a run that starts `lead` frames ahead of the main decoder. Returns null unless that is far
  /// enough, and a worker is free and has room.
  std::shared_ptr<Job> offer(const Packets& packets, std::int64_t lead);

  /// Call it when the job's frames have all been taken.
  void release(const Job& job);

 private:
  struct Worker {
    std::shared_ptr<Decoder> decoder{};
    std::shared_ptr<Job> job{};
    std::future<void> running{};
    std::int64_t held = 0;      ///< The frames of its jobs that are not yet released.
    std::int64_t reserved = 0;  ///< The most frames that it has held, since their memory stays allocated.
  };

  void run(Worker& worker, const Packets& packets) const;

  WorkerPlan plan_;
  std::vector<Worker> workers_;
  std::int64_t reserved_ = 0;
};

}  // namespace vpipe::io
