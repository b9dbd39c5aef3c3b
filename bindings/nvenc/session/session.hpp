#pragma once

#include <atomic>
#include <boost/circular_buffer.hpp>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>

#include "bindings/nvenc/api/directions.hpp"
#include "bindings/nvenc/session/inputs.hpp"
#include "bindings/nvenc/session/outputs.hpp"
#include "bindings/nvenc/session/stats_file.hpp"

namespace vpipe::nvenc {

/// An encode session: an `Encoder`, and the caller's buffers round it. Any thread may call it.
///
/// A packet is promised once it will come with no further frame. A wait for any other packet could last for
/// ever, so if the caller cannot or does not send that frame, the look-ahead is cut short.
class Session {
 public:
  /// Throws unless vpipe can run on the context's GPU.
  explicit Session(CUcontext context);

  void initialize(const Request& request);
  void reconfigure(Request request);
  /// Before the session is initialised, they are those of `init`.
  void get_parameter_sets(NV_ENC_INITIALIZE_PARAMS* init, NV_ENC_SEQUENCE_PARAM_PAYLOAD& payload);
  void set_stream(CUstream stream) { stream_ = stream; }

  [[nodiscard]] NVENCSTATUS encode(const NV_ENC_PIC_PARAMS& picture);
  void invalidate(std::uint64_t timestamp);

  // These throw until the session is initialised.
  [[nodiscard]] Inputs& inputs();
  [[nodiscard]] Outputs& outputs();
  [[nodiscard]] Standard codec() const;

  /// Returns whether the first `packets` have come, which is always so if it `blocks`.
  bool await(std::int64_t packets, bool blocks);
  /// Makes them come, and waits for that, or for the encoder's failure.
  void settle(std::int64_t packets);

  /// Stops the encoder, and ends the calls of other threads that wait.
  void close();

 private:
  using Clock = std::chrono::steady_clock;

  struct SentFrame {
    std::uint64_t timestamp;
    std::int64_t pts;
  };

  void require_initialized() const;
  void open(const Configuration& next);
  bool change_rates(const Configuration& next);
  void end_stream();
  [[nodiscard]] Submission submission_of(const NV_ENC_PIC_PARAMS& picture,
                                         const Directions& directions) const;
  void submit(const NV_ENC_PIC_PARAMS& picture, const Directions& directions);
  [[nodiscard]] bool must_flush(bool is_idr);
  void flush();

  CUcontext context_;
  int gpu_;
  std::atomic<CUstream> stream_ = nullptr;
  std::atomic<bool> is_initialized_ = false;
  Standard codec_ = Standard::h264;  ///< It is set once, before `is_initialized_`.
  Inputs inputs_{context_};
  Outputs outputs_;
  std::unique_ptr<StatsFile> stats_;

  std::atomic<std::int64_t> promised_ = 0;
  std::atomic<std::thread::id> feeding_thread_;
  std::atomic<Clock::time_point> last_frame_time_{};

  std::mutex feeding_;  ///< Guards all that follows.
  std::optional<Configuration> configuration_;
  std::vector<std::uint8_t> parameter_sets_;
  bool owes_parameter_sets_ = false;  ///< They have changed since the caller last got them.
  bool owes_idr_ = false;
  bool has_ended_ = false;
  std::int64_t submitted_ = 0;
  int frames_in_gop_ = 0;
  int idr_pic_id_ = 0;            ///< The current encoder's `Settings::idr_pic_id`.
  std::int64_t first_frame_ = 0;  ///< Of the current encoder, as is its time in microseconds.
  std::int64_t first_pts_ = 0;
  std::int64_t next_pts_ = 0;
  boost::circular_buffer<SentFrame> latest_{kMaxRecoveryFrames + 1};
  DirectionsReader directions_;
  std::optional<Encoder> encoder_;  ///< It reads the inputs and fills the outputs, so it goes first.
};

}  // namespace vpipe::nvenc
