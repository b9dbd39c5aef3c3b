#pragma once

#include "gpu/h264/picture_job.hpp"
#include "gpu/rate/rate.hpp"
#include "gpu/runtime/frame_store.hpp"
#include "gpu/runtime/intake.hpp"
#include "gpu/runtime/packet_ring.hpp"
#include "gpu/runtime/qp_maps.hpp"
#include "gpu/runtime/reference_pool.hpp"
#include "src/backend.hpp"
#include "src/h264/headers.hpp"

namespace vpipe::gpu {

/// A batch's B pictures and its slices are long chains on few warps, so this many batches run them side by
/// side, each on a CUDA stream and in scratch memory of its own.
inline constexpr int kLanes = 4;

/// All the memory of one video stream on a GPU, and the jobs that point into it.
class GpuStream final : public BackendStream {
 public:
  /// See `PacketRing` for `fetching`.
  GpuStream(const Pools& pools, const VideoFormat& format, const Settings& settings, const Rings& rings,
            cudaStream_t fetching);

  MutablePicture host_picture(int slot) override { return intake_.host_picture(slot); }
  void take(Task& task, const Directions& directions) override;
  [[nodiscard]] std::size_t device_memory() const override { return pools_.device.held(); }
  bool arrived(int slot) override { return intake_.arrived(slot); }
  std::span<const std::uint8_t> packet(const Task& task) override;

  [[nodiscard]] const Intake& intake() const { return intake_; }
  [[nodiscard]] const FrameStore& frames() const { return frames_; }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const CodingTools& tools() const { return tools_; }

  /// For frames of this stream that have been converted on `stream`, and lie at `first` in `timeline`'s
  /// batch.
  void run_custom_stages(std::span<Task* const> tasks, int first, Timeline& timeline,
                         cudaStream_t stream) const;
  void collect_analysis(Task& task) const;

  [[nodiscard]] PrepareJob prepare_job(const Task& task) const;
  /// After the jobs of its references. `place` counts this stream's pictures before it in its round.
  PictureJob picture_job(const Task& task, int lane, int place);
  [[nodiscard]] RateJob rate_job(const Task& task) const;
  [[nodiscard]] ErrorJob error_job(const Task& task) const;
  void download(const Task& task, cudaStream_t stream) const;
  void collect_encoding(Task& task);

 private:
  using Bytes = Slab<std::uint8_t>;

  /// What kernels hand the host besides the packet.
  struct Results {
    ErrorSums errors;
    SliceTotals totals;
    RateReport rate;
  };

  /// What a picture needs from the start of its encoding until its packet is released.
  struct Coded {
    Coded(Pools& pools, const Geometry& size, const CodingTools& tools, int slots, bool reconstruction);

    Slab<std::int16_t> exact_qps;
    Bytes qps;
    Bytes filtered;
    Slab<IntraEstimate> intra_estimates;
    Slab<Macroblock> macroblocks;
    Slab<Levels> levels;
    Bytes picture;
    Bytes host_picture;
    Slab<Results> results;
  };

  /// What it needs only in its round. The anchors, which are coded in turn, share the first.
  struct Searching {
    Searching(Pool& pool, const Geometry& size, int slots);

    Slab<FieldEntry> fields;
    Slab<SearchState<2>> searches;
    Slab<int> wavefront;
    Bytes unfiltered;
  };

  /// And what it needs for its slices.
  struct Writing {
    Writing(Pool& pool, const Geometry& size, const CodingTools& tools, int slots);

    Slab<SliceTotals> totals;
    Slab<InterSyntax> syntax;
    Slab<MacroblockBits> bits;
    Slab<Placement> placements;
    Slab<BinRange> bin_ranges;
    Slab<int> tiles;
    Slab<Handover> handovers;
    Slab<std::uint16_t> trial_sizes;
    Slab<int> slice_starts;
    Bytes bins_then_rbsp;
    Bytes digits_then_escaped;
  };

  [[nodiscard]] LedgerEntry* entry_of(const PicturePlan& plan) const;
  void warn_of(const RateReport& report, const PicturePlan& plan);
  void set_references(const PicturePlan& plan, PictureJob& job);
  void set_slice(const PicturePlan& plan, PictureJob& job) const;
  void drop_references(const PicturePlan& plan);

  Pools pools_;
  Geometry size_;
  h264::Slicing slicing_;
  Settings settings_;
  CodingTools tools_;
  h264::Headers headers_;
  int max_vertical_mv_;
  int round_size_;  ///< The most B pictures that it has in one round.
  FrameStore frames_;
  ReferencePool references_;
  Coded coded_;
  Searching searching_;
  Writing writing_;
  PacketRing packets_;
  Slab<Ledger> ledger_;
  RateReport warned_{};
  QpMaps qp_maps_;
  Intake intake_;
};

}  // namespace vpipe::gpu
