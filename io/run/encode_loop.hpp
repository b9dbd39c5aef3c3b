#pragma once

#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <utility>

#include "vpipe/encoder.hpp"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::io {

/// Moves frames into an encoder and its packets out, for both `Transcode` and `Feed`. One thread calls `feed`
/// while another calls `drain`. The loop keeps the run's statistics and its first error, which any thread may
/// read.
class EncodeLoop {
 public:
  struct Input {
    Frame frame;
    bool is_idr;
  };
  using NextFrame = std::function<std::optional<Input>()>;
  using PacketHandler = std::function<void(const Packet&)>;
  using FailureHandler = std::function<void(const std::exception&)>;

  /// `on_failure` is called with the first error, on the thread that met it. It must make `feed` return.
  explicit EncodeLoop(FailureHandler on_failure) : on_failure_(std::move(on_failure)) {}

  /// Puts the encoder's names and `config` into the statistics.
  void describe(const Encoder& encoder, const RunConfig& config);

  /// Submits frames until `next` gives none. It does not finish the encoder.
  void feed(Encoder& encoder, const NextFrame& next);

  /// Gives each packet to `write`, counts it, and then gives it to `observe`. Returns true after the last
  /// packet. If either handler throws, it records the error, cancels the encoder and returns false. The
  /// encoder's own errors are thrown.
  bool drain(Encoder& encoder, const PacketHandler& write, const PacketHandler& observe);

  /// Runs `work`, and records what it throws. Returns false if it threw.
  template <class Work>
  bool attempt(Work work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      record(error);
      return false;
    }
  }

  /// Records the exception that is being handled, unless there was an earlier one.
  void record(const std::exception& error);
  void throw_if_failed() const;

  [[nodiscard]] RunStats stats() const;

 private:
  void count(const Packet& packet);

  FailureHandler on_failure_;
  mutable std::mutex mutex_;
  std::exception_ptr error_;
  RunStats stats_;
};

}  // namespace vpipe::io
