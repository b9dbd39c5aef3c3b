#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>

#include "io/decode/nvdec_decoder.hpp"
#include "io/decode/parallel_decoder.hpp"
#include "vpipe/device.hpp"
#include "vpipe/io/nvdec.hpp"

namespace vpipe::io {

/// A video to decode, and how many readers share the machine with it.
struct Workload {
  const CodedVideo& video;
  std::optional<std::int64_t> frames;
  bool can_read_ahead;
  int peers;
};

/// Returns the plan that decodes everything on the CPU.
[[nodiscard]] DecoderPlan cpu_plan(int peers);

class Nvdec : public std::enable_shared_from_this<Nvdec> {
 public:
  explicit Nvdec(NvdecOptions options) : options_(std::move(options)) {}

  /// Picks the fastest decoders that give the right pictures. `work.video` must outlive them. Any thread may
  /// call it.
  [[nodiscard]] DecoderPlan plan(const Workload& work);

 private:
  struct Gpu {
    int index;
    GpuProbe probe;
  };

  const std::optional<Gpu>& gpu();
  bool outruns_encoder();
  /// Returns how many videos may have NVDEC as their main decoder.
  int max_sessions();
  std::shared_ptr<Decoder> open_main(const Workload& work);
  std::shared_ptr<Decoder> open(const CodedVideo& video, bool is_main);
  WorkerPlan plan_workers(const Workload& work, bool main_is_nvdec);

  NvdecOptions options_;
  std::once_flag probed_;
  std::optional<Gpu> gpu_;

  std::mutex mutex_;
  std::condition_variable session_freed_;
  int sessions_ = 0;
  bool refused_ = false;  ///< This machine has no NVDEC that FFmpeg can use.
  std::deque<std::unique_ptr<NvdecDecoder>> idle_;
};

}  // namespace vpipe::io
