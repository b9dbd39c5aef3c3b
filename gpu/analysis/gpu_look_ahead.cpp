// The look-ahead on a GPU. Its work goes on one stream of its own, a batch at a time, from the caller's
// thread.

#include <algorithm>
#include <array>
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
/// The caller still has the one last collected.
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
    wait_for(measured_at_[slot]);
    Input& task = tasks_[slot];
    task.frame = intake_.take(slot, frame);
    task.slot = slot;
    task.number = index;
    if (frame.memory == Memory::device)
      order(static_cast<cudaStream_t>(frame.cuda_stream), stream_.get(), handover_);
    taken_ = index + 1;
  }

  void advance(std::int64_t weighed) override {
    const DeviceScope scope(gpu_);
    cudaEvent_t mark = marks_[advances_++ % marks_.size()].get();
    if (measured_ < taken_) measure(mark);
    weigh(weighed, mark);
    check(cudaEventRecord(mark, stream_.get()), "record an event");
  }

  CostSums collect(FrameAnalysis& analysis) override {
    const std::int64_t frame = analysis.frame;
    wait_for(weighed_at_[frame % kResultSlots]);
    analysis.inter_cost = totals_[frame]->inter;
    analysis.intra_cost = totals_[frame]->intra;
    analysis.macroblocks = {result_macroblocks_[frame], count_};
    analysis.qp_offsets = {result_offsets_[frame], count_};
    if (settings_.pictures) analysis.picture = read_only(Yuv(result_pictures_[frame], size_));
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

  [[nodiscard]] int slot_of(std::int64_t frame) const { return static_cast<int>(frame % frames_.slots); }

  void measure(cudaEvent_t mark) {
    const auto first = static_cast<int>(measured_ % kSpareFrames);
    const auto count = static_cast<int>(taken_ - measured_);
    bool converts = false;
    measure_jobs_.clear();
    for (int slot = first; slot < first + count; ++slot) {
      const Input& task = tasks_[slot];
      const std::int64_t frame = task.number;
      const Yuv source(sources_[frame], size_);
      intake_.upload(task, stream_.get());
      converts |= task.frame.format.has_value();
      convert_jobs_.host[slot] = intake_.convert_job(task);
      analysis_jobs_.host[slot] = {.size = size_,
                                   .denoise = settings_.denoise,
                                   .input = intake_.picture(slot),
                                   .source = source,
                                   .pyramid = {pyramids_[frame], size_},
                                   .previous = frame == 0 ? Pyramid() : Pyramid(pyramids_[frame - 1], size_),
                                   .coarse = coarse_[frame],
                                   .costs = costs_[frame],
                                   .sums = sums_[frame]};
      const Image previous = frame == 0 ? Image() : Yuv(sources_[frame - 1], size_).luma;
      measure_jobs_.push_back({frames_, slot_of(frame), source, previous, costs_[frame], totals_[frame]});
      measured_at_[slot] = mark;
    }
    timeline_.entries.clear();
    if (converts) {
      const auto jobs = convert_jobs_.upload(first, count, stream_.get(), timeline_);
      for (int i = 0; i < count; i += kMaxBatchRounds)
        convert(jobs.part(first + i, std::min(count - i, kMaxBatchRounds)));
    }
    analyse(analysis_jobs_.upload(first, count, stream_.get(), timeline_));
    measure_frames(measure_jobs_, stream_.get());
    measured_ = taken_;
  }

  void weigh(std::int64_t end, cudaEvent_t mark) {
    weigh_jobs_.clear();
    for (std::int64_t frame = weighed_; frame < end; ++frame) {
      const auto later = static_cast<int>(std::min<std::int64_t>(settings_.depth, taken_ - 1 - frame));
      weigh_jobs_.push_back({frames_, slot_of(frame), later, in_256ths(settings_.strength),
                             result_offsets_[frame], result_macroblocks_[frame]});
      weighed_at_[frame % kResultSlots] = mark;
      if (!settings_.pictures) continue;
      check(cudaMemcpyAsync(result_pictures_[frame], sources_[frame], size_.picture_bytes(),
                            cudaMemcpyDefault, stream_.get()),
            "copy a picture out");
    }
    weigh_frames(weigh_jobs_, stream_.get());
    weighed_ = end;
  }

  int gpu_;
  Pools pools_ = pools_of(gpu_);
  VideoFormat format_;
  LookAheadSettings settings_;
  Geometry size_{format_.width, format_.height};
  std::size_t count_ = size_.macroblocks();
  int slots_ = settings_.depth + kSpareFrames;

  // For a frame until it is measured.
  Intake intake_{pools_, format_, gpu_, kSpareFrames};
  std::array<Input, kSpareFrames> tasks_{};
  JobTable<ConvertJob> convert_jobs_{pools_};
  JobTable<AnalysisJob> analysis_jobs_{pools_};
  Slab<std::uint8_t> sources_{pools_.device, settings_.pictures ? slots_ : kAnalysisBatch + 1,
                              size_.picture_bytes()};
  Slab<std::uint8_t> pyramids_{pools_.device, kAnalysisBatch + 1, Pyramid::bytes(size_)};
  Slab<Displacement> coarse_{pools_.device, kAnalysisBatch, static_cast<std::size_t>(size_.quarter_blocks())};
  Slab<BlockCost> costs_{pools_.device, kAnalysisBatch, count_};
  Buffer<Span> spans_ = pools_.device.take<Span>(kSpanRing);  // The encoder's stages time themselves.
  Timeline timeline_{spans_.get()};

  // Until it is collected.
  Buffer<MacroblockAnalysis> macroblocks_ = pools_.device.take<MacroblockAnalysis>(slots_ * count_);
  Buffer<int> inflows_ = pools_.device.take<int>(slots_ * count_);
  MeasuredFrames frames_{size_, slots_, macroblocks_.get(), inflows_.get()};
  Slab<CostSums> sums_{pools_.mapped, slots_, 1};
  Slab<CostTotals> totals_{pools_.mapped, slots_, 1};

  Pool& result_pool_ = settings_.results == Memory::device ? pools_.device : pools_.mapped;
  Slab<MacroblockAnalysis> result_macroblocks_{result_pool_, kResultSlots, count_};
  Slab<float> result_offsets_{result_pool_, kResultSlots, count_};
  Slab<std::uint8_t> result_pictures_{result_pool_, settings_.pictures ? kResultSlots : 0,
                                      size_.picture_bytes()};

  std::vector<MeasureJob> measure_jobs_;
  std::vector<WeighJob> weigh_jobs_;
  std::int64_t taken_ = 0;
  std::int64_t measured_ = 0;
  std::int64_t weighed_ = 0;
  bool lent_ = false;

  /// One follows each advance. To wait for one that has been used again is only to wait longer.
  std::array<CudaEvent, kResultSlots> marks_;
  std::size_t advances_ = 0;
  std::array<cudaEvent_t, kSpareFrames> measured_at_{};
  std::array<cudaEvent_t, kResultSlots> weighed_at_{};
  CudaEvent handover_ = make_event();
  SpareStream stream_{gpu_};  // Last, so that its work ends before any memory is let go.
};

}  // namespace
}  // namespace vpipe::gpu

std::unique_ptr<vpipe::LookAheadEngine> vpipe::gpu_look_ahead(const VideoFormat& format,
                                                              const LookAheadSettings& settings) {
  gpu_backend(settings.gpu.value());
  return gpu::with_device(*settings.gpu,
                          [&] { return std::make_unique<gpu::GpuLookAhead>(format, settings); });
}
