#pragma once

// The seam between the control thread and whatever runs the stages: a GPU, or the CPU.

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "src/pipeline/custom_stages.hpp"
#include "src/pipeline/rings.hpp"
#include "src/pipeline/task.hpp"
#include "vpipe/directions.hpp"

namespace vpipe {

/// What a backend is told of a stream when that opens.
struct StreamConfig {
  VideoFormat format;
  Settings settings;
  Rings rings;
  int number;            ///< Its place among the process's streams, by which a trace names it.
  CustomStages* stages;  ///< The stream's own, which last as long as it has a frame in flight.
};

/// What a backend holds for one stream. These calls come from the thread that feeds it, unless they say
/// otherwise.
class BackendStream {
 public:
  /// Where the backend keeps a frame and its QP offsets.
  struct Copies {
    Frame frame;
    const float* qp_offsets;
  };

  explicit BackendStream(StreamConfig config) : config_(std::move(config)) {}
  BackendStream(const BackendStream&) = delete;
  BackendStream& operator=(const BackendStream&) = delete;
  virtual ~BackendStream() = default;

  /// For any thread.
  [[nodiscard]] const StreamConfig& config() const { return config_; }

  [[nodiscard]] virtual MutablePicture host_picture(int slot) = 0;

  /// Copies frame `number` into `slot`, with its QP offsets. What is on the device is copied on the caller's
  /// CUDA stream, and may not have arrived when this returns.
  [[nodiscard]] virtual Copies take(std::int64_t number, int slot, const Frame& frame,
                                    const Directions& directions) = 0;

  /// Tells the control thread whether those copies have ended. If one failed, so will the frame's batch.
  [[nodiscard]] virtual bool arrived(int slot) = 0;

  /// Gets the control thread the memory in which the mini-GOP of `anchor` is encoded, until it is done.
  /// Returns false if other mini-GOPs have to end first.
  [[nodiscard]] virtual bool reserve(const PicturePlan& anchor) = 0;

  /// For any thread.
  [[nodiscard]] virtual std::size_t device_memory() const = 0;

  /// Gives the thread that drains an encoded frame's bytes, which are valid until that frame is released. A
  /// backend that does not encode has none.
  [[nodiscard]] virtual std::span<const std::uint8_t> packet(const Input& input, const Plan& plan) = 0;

 private:
  StreamConfig config_;
};

/// `close`, `load` and `name` may be called from any thread. The rest are for the control thread, and never
/// block.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  /// False if the backend only analyses.
  [[nodiscard]] virtual bool encodes() const = 0;
  /// False if the backend wakes the control thread when a batch is done.
  [[nodiscard]] virtual bool needs_polling() const = 0;

  /// The macroblocks in one picture of each open stream that has a look-ahead.
  [[nodiscard]] virtual std::int64_t load() const = 0;

  /// The stream must have no frame in flight.
  virtual void close(std::unique_ptr<BackendStream> stream) noexcept = 0;

  [[nodiscard]] virtual bool has_room(Phase phase) const = 0;

  /// Starts a batch, in which each stream's frames stand in order. After the analysis, they are whole
  /// mini-GOPs in coding order.
  virtual void enqueue(Phase phase, std::span<const Task> batch) = 0;

  /// Appends the results of the batches that have finished. Once this or `enqueue` has thrown, the backend is
  /// dead: it touches no task again, and every poll throws the same error.
  virtual void poll(std::vector<Completion>& finished) = 0;
};

/// The process's backend for CUDA device `index`. Throws `Error` if that is not usable.
std::shared_ptr<Backend> gpu_backend(int index);

}  // namespace vpipe
