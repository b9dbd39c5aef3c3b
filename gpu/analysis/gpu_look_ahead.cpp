// The public look-ahead on a GPU, which runs the stages of the encoder's look-ahead. The caller's thread
// queues them a batch at a time, on a CUDA stream that is the look-ahead's own.

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "gpu/analysis/kernels.hpp"
#include "gpu/analysis/spare_stream.hpp"
#include "gpu/backend/intake.hpp"
#include "gpu/lookahead/stages.hpp"
#include "gpu/runtime/slab.hpp"
#include "src/analysis/engines.hpp"
#include "src/image/frame_checks.hpp"
#include "src/image/picture_view.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {
namespace {

static_assert(kSpareFrames % kAnalysisBatch == 0, "a batch's jobs lie side by side");
/// The extra slot holds the results that were last collected, which the caller may still be reading.
constexpr int kResultSlots = kSpareFrames + 1;

/// A job for each slot of the intake.
template <class Job>
struct JobTable {
  Buffer<Job> host;
  Buffer<Job> device;

  explicit JobTable(Pools& pools)
      : host(pools.mapped.take<Job>(kSpareFrames)), device(pools.device.take<Job>(kSpareFrames)) {}

  Launch<Job> upload(int first, int count, cudaStream_t stream, Timeline& timeline) const {
    check(cudaMemcpyAsync(&device[first], &host[first], count * sizeof(Job), cudaMemcpyHostToDevice, stream),
          "take its jobs");
    return {host.get(), device.get(), first, count, stream, &timeline};
  }
};

class GpuLookAhead final : public LookAheadEngine {
 public:
  GpuLookAhead(const VideoFormat& format, const LookAheadSettings& settings)
      : gpu_(settings.gpu.value()), format_(format), settings_(settings) {
    std::ranges::generate(marks_, make_event);
  }

  void take(std::int64_t index, const Frame& frame) override {
    check_frame(frame, format_);
    const DeviceScope scope(gpu_);
    const auto slot = static_cast<int>(index % kSpareFrames);
    wait_for(matched_at_[slot]);
    Input& input = inputs_[slot];
    input.frame = intake_.take(slot, frame);
    input.slot = slot;
    input.number = index;
    if (frame.memory == Memory::device)
      order(static_cast<cudaStream_t>(frame.cuda_stream), stream_.get(), handover_);
    taken_ = index + 1;
  }

  void advance(std::int64_t end) override {
    const DeviceScope scope(gpu_);
    cudaEvent_t mark = marks_[advances_++ % marks_.size()].get();
    if (matched_ < taken_) match_new_frames(mark);
    hand_out(end, mark);
    check(cudaEventRecord(mark, stream_.get()), "record an event");
  }

  CostSums collect(FrameAnalysis& analysis) override {
    const std::int64_t frame = analysis.frame;
    wait_for(handed_out_at_[frame % kResultSlots]);
    analysis.inter_cost = totals_[frame]->inter;
    analysis.intra_cost = totals_[frame]->intra;
    analysis.macroblocks = {result_macroblocks_[frame], count_};
    analysis.qp_offsets = {result_offsets_[frame], count_};
    if (settings_.pictures) analysis.picture = read_only({result_pictures_[frame], size_, format_.bit_depth});
    lent_ = settings_.results == Memory::device;
    return *sums_[frame];
  }

  void release(void* stream) override {
    if (!std::exchange(lent_, false)) return;
    const DeviceScope scope(gpu_);
    order(static_cast<cudaStream_t>(stream), stream_.get(), handover_);
  }

  [[nodiscard]] std::size_t device_memory() const override { return pools_.device.held(); }

 private:
  static void wait_for(cudaEvent_t mark) {
    if (mark != nullptr) check(synchronize(mark), "analyse a frame");
  }

  [[nodiscard]] FrameRing ring_from(std::int64_t frame) const {
    return FrameRing::at(ring_.get(), size_, slots_, slots_, frame);
  }

  /// Each frame is an anchor, and predicts from the frame before.
  [[nodiscard]] LookAheadJob look_ahead_job(std::int64_t frame) const {
    return {.frames = ring_from(frame),
            .offsets = {frame > 0 ? -1 : 0, 0},
            .trusted_distance = 1,
            .layer = 0,
            .qp = kAssumedQp,
            .propagates = true,
            .brightness = nullptr,
            .report = reports_[frame]};
  }

  /// Runs the encoder's stages on the frames that have been taken since the last batch.
  void match_new_frames(cudaEvent_t mark) {
    const auto first = static_cast<int>(matched_ % kSpareFrames);
    const auto count = static_cast<int>(taken_ - matched_);
    // Frames from the host cross the bus while the batch before is matched. Frames on the device stay with
    // one stream: their copies run only in the gaps between our kernels, so closing those gaps makes them
    // late.
    const bool from_host =
        std::ranges::any_of(std::span(inputs_).subspan(first, count),
                            [](const Input& input) { return input.frame.memory != Memory::device; });
    cudaStream_t uploads = (from_host ? uploads_ : stream_).get();
    bool converts = false;
    for (int slot = first; slot < first + count; ++slot) {
      const Input& input = inputs_[slot];
      const std::int64_t frame = input.number;
      intake_.upload(input, uploads);
      converts |= input.frame.format.has_value() || has_stamp(input.frame);
      convert_jobs_.host[slot] = intake_.convert_job(input);
      analysis_jobs_.host[slot] = analysis_job_for(ring_from(frame), deep_ring_, intake_.picture(slot),
                                                   frame > 0, settings_.denoise, sums_[frame]);
      look_ahead_jobs_.host[slot] = look_ahead_job(frame);
      matched_at_[slot] = mark;
    }
    timeline_.entries.clear();
    // The tables go up first, so that no copy comes between two kernels.
    const auto upload = [&](const auto& table) {
      return table.upload(first, count, uploads, timeline_).on(stream_.get());
    };
    const auto convert_jobs = converts ? upload(convert_jobs_) : Launch<ConvertJob>{};
    const auto analysis_jobs = upload(analysis_jobs_);
    const auto look_ahead_jobs = upload(look_ahead_jobs_);
    if (from_host) order(uploads, stream_.get(), handover_);
    for (int i = 0; i < convert_jobs.count; i += Intake::kConversionTurns)
      convert(convert_jobs.part(first + i, std::min(count - i, Intake::kConversionTurns)));
    analyse(analysis_jobs);
    look_ahead(look_ahead_jobs);
    matched_ = taken_;
  }

  void hand_out(std::int64_t end, cudaEvent_t mark) {
    result_jobs_.clear();
    for (std::int64_t frame = handed_out_; frame < end; ++frame) {
      result_jobs_.push_back(
          {.frames = ring_from(frame),
           .report = reports_[frame],
           .later = {static_cast<int>(std::min<std::int64_t>(settings_.depth, taken_ - 1 - frame))},
           .strength = rounded_to_q8(settings_.strength),
           .offsets = result_offsets_[frame],
           .macroblocks = result_macroblocks_[frame],
           .totals = totals_[frame]});
      handed_out_at_[frame % kResultSlots] = mark;
      if (!settings_.pictures) continue;
      check(cudaMemcpyAsync(result_pictures_[frame], deep_ring_.picture(ring_from(frame), 0).data,
                            picture_bytes(format_), cudaMemcpyDefault, stream_.get()),
            "copy a picture out");
    }
    hand_out_results(result_jobs_, {stream_.get()});
    handed_out_ = end;
  }

  int gpu_;
  Pools pools_ = pools_of(gpu_);
  VideoFormat format_;
  LookAheadSettings settings_;
  Geometry size_{format_.width, format_.height};
  std::size_t count_ = size_.macroblocks();
  int slots_ = settings_.depth + kSpareFrames;

  // A frame needs these until it is matched.
  Intake intake_{pools_, format_, gpu_, kSpareFrames};
  std::array<Input, kSpareFrames> inputs_{};
  JobTable<ConvertJob> convert_jobs_{pools_};
  JobTable<AnalysisJob> analysis_jobs_{pools_};
  JobTable<LookAheadJob> look_ahead_jobs_{pools_};
  Buffer<Span> spans_ = pools_.device.take<Span>(kSpanRing);  // The encoder's stages always time themselves.
  Timeline timeline_{spans_.get()};

  // A frame needs these until it is collected.
  Buffer<std::uint8_t> ring_ = pools_.device.take<std::uint8_t>(FrameRing::bytes(size_, slots_, slots_));
  Slab<DeepSample> deep_memory_{pools_.device, 1, DeepRing::samples(format_, slots_)};
  DeepRing deep_ring_{deep_memory_[0], format_.bit_depth};
  Slab<MacroblockAnalysis> reports_{pools_.device, slots_, count_};
  Slab<CostSums> sums_{pools_.mapped, slots_, 1};
  Slab<CostTotals> totals_{pools_.mapped, kResultSlots, 1};

  Pool& result_pool_ = settings_.results == Memory::device ? pools_.device : pools_.mapped;
  Slab<MacroblockAnalysis> result_macroblocks_{result_pool_, kResultSlots, count_};
  Slab<float> result_offsets_{result_pool_, kResultSlots, count_};
  Slab<std::uint8_t> result_pictures_{result_pool_, settings_.pictures ? kResultSlots : 0,
                                      picture_bytes(format_)};

  std::vector<ResultJob> result_jobs_;
  std::int64_t taken_ = 0;
  std::int64_t matched_ = 0;
  std::int64_t handed_out_ = 0;
  bool lent_ = false;  ///< Whether a stream of the caller may be reading results on the device.

  /// Each `advance` ends by recording the next of these. Waiting for one that has since been recorded again
  /// is safe, and only takes longer.
  std::array<CudaEvent, kResultSlots> marks_;
  std::size_t advances_ = 0;
  std::array<cudaEvent_t, kSpareFrames> matched_at_{};
  std::array<cudaEvent_t, kResultSlots> handed_out_at_{};
  CudaEvent handover_ = make_event();

  // These are the last members, so that their work ends before any memory is let go.
  SpareStream uploads_{gpu_};
  SpareStream stream_{gpu_};
};

}  // namespace
}  // namespace vpipe::gpu

std::unique_ptr<vpipe::LookAheadEngine> vpipe::gpu_look_ahead(const VideoFormat& format,
                                                              const LookAheadSettings& settings) {
  gpu_backend(settings.gpu.value());
  return gpu::with_device(*settings.gpu,
                          [&] { return std::make_unique<gpu::GpuLookAhead>(format, settings); });
}
