#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "gpu/backend/frame_store.hpp"
#include "gpu/backend/intake.hpp"
#include "gpu/backend/packet_ring.hpp"
#include "gpu/backend/picture_coder.hpp"
#include "gpu/backend/qp_maps.hpp"
#include "gpu/backend/sum_squared_errors.hpp"
#include "gpu/ratecontrol/stages.hpp"
#include "gpu/runtime/scratch.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {

/// Makes a stream's coder, whose memory must come from the pools that it is given.
using MakeCoder = std::function<std::unique_ptr<PictureCoder>(Pools&)>;

/// What one video stream has on a GPU whatever its codec is: the memory, and the jobs that point into it.
class GpuStream final : public BackendStream {
 public:
  GpuStream(const StreamConfig& config, const Pools& pools, Scratch& scratch, const MakeCoder& make_coder);

  MutablePicture host_picture(int slot) override { return intake_.host_picture(slot); }
  Copies take(std::int64_t number, int slot, const Frame& frame, const Directions& directions) override;
  [[nodiscard]] std::size_t device_memory() const override { return pools_.device.held() + claim_.held(); }
  bool arrived(int slot) override { return intake_.arrived(slot); }
  bool reserve(const PicturePlan& anchor) override;
  std::span<const std::uint8_t> packet(const Input& input, const Plan& plan) override;

  [[nodiscard]] const Intake& intake() const { return intake_; }
  void leave_other_contexts() { intake_.leave_other_contexts(); }
  [[nodiscard]] const FrameStore& frames() const { return frames_; }
  [[nodiscard]] PictureCoder& coder() const { return *coder_; }

  /// `tasks` are this stream's frames that have been converted on `stream`. They start at `first` in the
  /// batch.
  void run_custom_stages(std::span<const Task> tasks, int first, Timeline& timeline,
                         cudaStream_t stream) const;

  // These describe a picture that is to be encoded.
  [[nodiscard]] PrepareJob prepare_job(const Task& task) const;
  [[nodiscard]] QpJob qp_job(const Task& task) const;
  [[nodiscard]] RateJob rate_job(const Task& task) const;
  [[nodiscard]] PictureToCode picture_to_code(const Task& task, const MiniGopPlace& place) const;
  [[nodiscard]] ErrorJob error_job(const Task& task) const;
  /// Copies the reconstruction to the host, if the settings ask for it.
  void download(const Task& task, cudaStream_t stream) const;

  /// Notes that batch `number` encodes some of its pictures, and returns the last batch that did, or -1.
  std::int64_t enter_batch(std::int64_t number) { return std::exchange(last_batch_, number); }

  /// Whether a coded picture's slices did not fit their slot, so that they need `fetch`.
  [[nodiscard]] bool overflows_slot(const Task& task) const;
  void fetch(const Task& task, cudaStream_t stream);

  /// Fills in the results of a task whose batch is done.
  void collect(Completion& done);

 private:
  /// What kernels hand the host besides the packet.
  struct Results {
    ErrorSums errors;
    RateReport rate;
  };

  /// What a picture needs from the start of its encoding until its packet is released.
  struct Coded {
    Coded(Pools& pools, const Geometry& size, const CodingTools& tools, int slots,
          std::size_t downloaded_bytes);

    Slab<std::int16_t> qps_q8;
    Slab<std::uint8_t> qps;
    Slab<std::uint8_t> host_reconstruction;
    Slab<int> bits;
    Slab<std::uint16_t> sizes;  ///< The macroblocks' sizes in the latest attempt, and then in the two trials.
    Slab<Results> results;
  };

  /// What a picture has in its mini-GOP's block of scratch memory.
  struct Working {
    std::byte* block;  ///< It starts with the coder's part.
    Sample* filtered;
    DeepSample* deep_filtered;
    std::uint8_t* reconstruction;  ///< It has the stream's depth.
  };

  Working carve(Carver& carver, int mini_gop_size, int index) const;
  [[nodiscard]] std::size_t block_bytes(int mini_gop_size) const;
  [[nodiscard]] std::size_t largest_block() const;
  [[nodiscard]] const Working& working(const PicturePlan& plan) const {
    return working_[plan.coded % working_.size()];
  }
  [[nodiscard]] AnyYuv picture_at(std::uint8_t* data) const {
    return {data, size_, config().format.bit_depth};
  }
  [[nodiscard]] bool varies_qp(const Task& task) const {
    return tools_.varies_qp || task.input->qp_offsets != nullptr;
  }
  [[nodiscard]] PictureRate* rate_of(const PicturePlan& plan) const;
  [[nodiscard]] CodedSizes sizes_of(const PicturePlan& plan) const;
  void collect_encoding(Completion& done);
  void warn_of(const RateReport& report, const PicturePlan& plan);

  Pools pools_;
  Geometry size_;
  CodingTools tools_;
  FrameStore frames_;
  std::unique_ptr<PictureCoder> coder_;
  Coded coded_;
  PacketRing packets_;
  Slab<RateState> rate_state_;
  RateReport warned_{};
  QpMaps qp_maps_;
  Intake intake_;
  Scratch& scratch_;
  Scratch::Claim claim_;
  std::vector<Working> working_;  ///< A ring in coding order.
  std::int64_t last_batch_ = -1;
};

inline GpuStream& stream_of(const Task& task) {
  return *static_cast<GpuStream*>(task.stream);
}

}  // namespace vpipe::gpu
