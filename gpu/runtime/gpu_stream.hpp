#pragma once

#include <array>
#include <vector>

#include "backend.hpp"
#include "h264/headers.hpp"
#include "h264/picture_job.hpp"
#include "runtime/intake.hpp"
#include "runtime/pool.hpp"
#include "stages/stages.hpp"

namespace vpipe::gpu {

/// All the memory of one video stream on a GPU, and the jobs that point into it.
class GpuStream final : public BackendStream {
 public:
  GpuStream(Pools& pools, const VideoFormat& format, const Settings& settings, int slots);

  MutablePicture host_picture(int slot) override { return intake_.host_picture(slot); }
  Frame take(int slot, const Frame& frame) override { return intake_.take(slot, frame); }
  bool arrived(int slot) override { return intake_.arrived(slot); }

  [[nodiscard]] const Intake& intake() const { return intake_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }

  [[nodiscard]] AnalysisJob analysis_job(const Task& task) const;
  void collect_analysis(Task& task) const;

  /// `round` counts this stream's earlier frames in the batch.
  [[nodiscard]] PictureJob picture_job(const Task& task, int round) const;
  [[nodiscard]] ErrorJob error_job(const Task& task) const;
  void download(const Task& task, cudaStream_t stream) const;
  void collect_packet(Task& task) const;

 private:
  using Bytes = Buffer<std::uint8_t>;

  /// What kernels hand the host besides the packet.
  struct Results {
    CostSums costs;
    ErrorSums errors;
    int slice_bytes;
  };

  /// What a frame needs from its submission until its packet is released.
  struct Slot {
    Slot(Pools& pools, const Geometry& size, bool reconstruction);

    Bytes source;
    Buffer<BlockCost> costs;
    Buffer<IntraEstimate> intra_estimates;
    Buffer<Macroblock> macroblocks;
    Buffer<Levels> levels;
    Bytes picture;
    Bytes host_picture;
    Bytes packet;
    Buffer<Results> results;
  };

  /// What a frame needs only within one batch's analysis, or its entropy coding.
  struct Scratch {
    Scratch(Pool& pool, const Geometry& size);

    Buffer<Displacement> coarse;
    Buffer<MacroblockBits> bits;
    Buffer<Placement> placements;
    Buffer<std::uint32_t> rbsp;
    Bytes escaped;
  };

  Intake intake_;
  Geometry size_;
  Settings settings_;
  h264::Headers headers_;
  int max_vertical_mv_;
  std::vector<Slot> slots_;
  std::vector<Scratch> scratch_;
  std::array<Bytes, kMaxBatchFramesPerStream + 1> pyramids_;

  // Pictures are coded one after the other, so one of each of these serves them all.
  Bytes interpolated_;
  Bytes unfiltered_;
  std::array<Buffer<FieldEntry>, 2> fields_;
  Buffer<SearchState> searches_;
  Buffer<int> wavefront_;
};

}  // namespace vpipe::gpu
