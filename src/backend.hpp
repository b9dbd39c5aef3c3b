#pragma once

// The seam between the control thread and whatever runs the stages: a GPU, or the CPU.

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/clock.hpp"
#include "src/doorbell.hpp"
#include "src/picture_plan.hpp"
#include "src/profile/idle.hpp"
#include "src/rate/forecast.hpp"
#include "src/rings.hpp"
#include "src/span_costs.hpp"
#include "src/stage_definitions.hpp"
#include "vpipe/directions.hpp"
#include "vpipe/settings.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// A frame goes to the backend up to three times. After the analysis the host plans its group; the look then
/// matches it with its references, which tells the frames before it what they are worth.
enum class Phase { analyse, look, encode };
inline constexpr std::array kPhaseNames{"analyse", "look", "encode"};

class BackendStream;
class Stream;

/// A frame, from its submission until its packet is released.
struct Task {
  Stream* stream = nullptr;
  BackendStream* memory = nullptr;
  int slot = 0;  ///< In the ring of inputs, until its analysis ends.

  Frame frame{};
  bool forces_idr = false;
  int lost_frames = 0;                ///< Just before it.
  const float* qp_offsets = nullptr;  ///< The backend's copy, if there are any.
  std::vector<std::uint8_t> sei{};    ///< A NAL unit, or nothing.
  Bitrates rates{};
  std::int64_t demanded = 0;  ///< The packets that were not to wait for this frame.

  Phase phase = Phase::analyse;
  Clock::time_point submitted{};
  Clock::time_point waiting_since{};
  Waits waited{};  ///< Before it was issued for `phase`.
  FrameStats stats{};

  std::optional<CostSums> costs{};   ///< From the analysis, if it searched.
  const SpanCosts* spans = nullptr;  ///< From the analysis, if the backend encodes.
  PicturePlan plan{};
  std::int64_t dts = 0;
  Forecast forecast{};  ///< An anchor's, if the rate is controlled.
  RateTarget target{};
  bool encoded = false;
  /// The reconstruction, if asked for; from a backend that does not encode, the picture for the codec.
  std::optional<Picture> picture{};
};

/// What a backend holds for one stream. These calls come from the thread that feeds it, unless they say.
class BackendStream {
 public:
  BackendStream() = default;
  BackendStream(const BackendStream&) = delete;
  BackendStream& operator=(const BackendStream&) = delete;
  virtual ~BackendStream() = default;

  [[nodiscard]] virtual MutablePicture host_picture(int slot) = 0;

  /// Copies the task's frame into its slot, and the QP offsets, or for those on the device starts to, on the
  /// caller's CUDA stream. The task then points to the copies. Only a frame that needs converting has a
  /// `format`.
  virtual void take(Task& task, const Directions& directions) = 0;

  /// From the control thread: whether those copies have ended. If one failed, so will the frame's batch.
  [[nodiscard]] virtual bool arrived(int slot) = 0;

  /// From any thread.
  [[nodiscard]] virtual std::size_t device_memory() const = 0;

  /// From the thread that drains, if the backend encodes: a finished task's bytes, valid until its release.
  [[nodiscard]] virtual std::span<const std::uint8_t> packet(const Task& task) = 0;
};

/// `open`, `close` and `name` may be called from any thread, the rest only from the control thread. None of
/// the rest blocks.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// False if the backend has no encode phase.
  [[nodiscard]] virtual bool encodes() const = 0;

  /// False if it rings the control thread's doorbell when a batch is done.
  [[nodiscard]] virtual bool needs_polling() const = 0;

  [[nodiscard]] virtual std::unique_ptr<BackendStream> open(const VideoFormat& format,
                                                            const Settings& settings, const Rings& rings) = 0;

  /// For a stream with no frame in flight.
  virtual void close(std::unique_ptr<BackendStream> stream) noexcept = 0;

  [[nodiscard]] virtual bool has_room(Phase phase) const = 0;

  /// Starts a batch, in which each stream's frames stand in order: after the analysis, whole groups in coding
  /// order. All that it encodes have the same `RateControl`.
  virtual void enqueue(Phase phase, std::span<Task* const> batch) = 0;

  /// Appends the tasks whose batches have finished. Once this or `enqueue` has thrown, the backend is dead:
  /// it touches no task again, and every poll throws the same error.
  virtual void poll(std::vector<Task*>& finished) = 0;
};

/// The process's backend for CUDA device `index`. Throws `Error` if that is not usable.
std::shared_ptr<Backend> gpu_backend(int index);

/// A backend with a worker thread of its own, for one stream. It rings `finished` after each batch.
std::shared_ptr<Backend> cpu_backend(Doorbell& finished);

}  // namespace vpipe
