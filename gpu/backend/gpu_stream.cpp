#include "gpu/backend/gpu_stream.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "gpu/runtime/publish.hpp"
#include "src/image/picture_view.hpp"
#include "src/image/psnr.hpp"

namespace vpipe::gpu {

GpuStream::Coded::Coded(Pools& pools, const Geometry& size, const CodingTools& tools, int slots,
                        std::size_t downloaded_bytes)
    : qps_q8(pools.device, slots, size.macroblocks()),
      qps(pools.device, slots, qp_map_bytes(size)),
      host_reconstruction(pools.mapped, slots, downloaded_bytes),
      bits(pools.device, tools.rate_control() != RateControl::none ? slots : 0, 1),
      sizes(pools.device, tools.vbv ? slots : 0, std::size_t{3} * size.macroblocks()),
      results(pools.mapped, slots, 1) {}

// NOLINTNEXTLINE(modernize-pass-by-value): a copy of the pools counts its own memory.
GpuStream::GpuStream(const StreamConfig& config, const Pools& pools, Scratch& scratch,
                     const MakeCoder& make_coder)
    : BackendStream(config),
      pools_(pools),
      size_(config.format.width, config.format.height),
      tools_(config.settings),
      frames_(pools_, config.format, config.settings, config.rings),
      coder_(make_coder(pools_)),
      coded_(pools_, size_, tools_, config.rings.coded,
             config.settings.reconstruction ? picture_bytes(config.format) : 0),
      packets_(pools_.mapped, size_, coder_->max_slice_bytes(), config.rings.coded),
      rate_state_(pools_.device, tools_.rate_control() == RateControl::none ? 0 : 1, 1),
      qp_maps_(pools_, size_, config.settings.gpu, config.rings.frames),
      intake_(pools_, config.format, config.settings.gpu, config.rings.inputs, config.settings.lossless),
      scratch_(scratch),
      claim_(scratch, largest_block(), config.rings.coded / config.rings.mini_gop),
      working_(config.rings.coded) {}

/// Only anchors are filtered in time.
GpuStream::Working GpuStream::carve(Carver& carver, int mini_gop_size, int index) const {
  const std::size_t bytes = picture_bytes(config().format);
  const std::size_t samples = tools_.filter_reach > 0 ? size_.picture_samples() : 0;
  auto* const block = carver.take<std::byte>(coder_->scratch_bytes(mini_gop_size));
  auto* const filtered = carver.take<Sample>(samples);
  auto* const deep_filtered = carver.take<DeepSample>(frames_.deep().is_used() ? samples : 0);
  auto* const pictures = carver.take<std::uint8_t>(tools_.measures_psnr ? mini_gop_size * bytes : 0);
  return {block, index == 0 ? filtered : nullptr, index == 0 ? deep_filtered : nullptr,
          pictures != nullptr ? pictures + index * bytes : nullptr};
}

std::size_t GpuStream::block_bytes(int mini_gop_size) const {
  Carver carver;
  carve(carver, mini_gop_size, 0);
  return carver.bytes();
}

std::size_t GpuStream::largest_block() const {
  std::size_t largest = 0;
  for (int size = 1; size <= config().rings.mini_gop; ++size) largest = std::max(largest, block_bytes(size));
  return largest;
}

bool GpuStream::reserve(const PicturePlan& anchor) {
  std::byte* const block = scratch_.take(block_bytes(anchor.mini_gop_size));
  if (block == nullptr) return false;
  for (int i = 0; i < anchor.mini_gop_size; ++i) {
    Carver carver(block);
    working_[(anchor.coded + i) % working_.size()] = carve(carver, anchor.mini_gop_size, i);
  }
  return true;
}

BackendStream::Copies GpuStream::take(std::int64_t number, int slot, const Frame& frame,
                                      const Directions& directions) {
  qp_maps_.prepare(directions);
  const Frame taken = intake_.take(slot, frame, directions.in_place);
  auto* stream = static_cast<cudaStream_t>(frame.cuda_stream);
  const bool on_device = !directions.qp_offsets.empty() && directions.qp_memory == Memory::device;
  std::optional<DeviceScope> scope;
  if (on_device) scope.emplace(config().settings.gpu);
  if (on_device) require_not_capturing(stream);
  const float* qp_offsets = qp_maps_.take(number, directions, stream);
  if (on_device) intake_.await(slot, stream);
  return {taken, qp_offsets};
}

void GpuStream::run_custom_stages(std::span<const Task> tasks, int first, Timeline& timeline,
                                  cudaStream_t stream) const {
  std::array<StageFrame, kMaxBatchFrames> frames;
  std::ranges::transform(tasks, frames.begin(), [&](const Task& task) {
    return StageFrame{view_of(intake_.picture(task.input->slot)), task.input->number, task.input->frame.pts};
  });
  const CustomStages& stages = *config().stages;
  for (int i = 0; i < stages.size(); ++i) {
    Span* span = timeline.add({nullptr, first, static_cast<int>(tasks.size()), i});
    mark(span, Mark::begin, stream);
    stages.run(i, {std::span(frames).first(tasks.size()), size_.width, size_.height, Memory::device, stream,
                   config().format.bit_depth});
    // The stage may have selected another device, or left an error of its own with a runtime that we share.
    cudaGetLastError();
    check(cudaSetDevice(config().settings.gpu), "start");
    mark(span, Mark::end, stream);
  }
}

PictureRate* GpuStream::rate_of(const PicturePlan& plan) const {
  return rate_state_[0] == nullptr ? nullptr : &(*rate_state_[0])[plan.coded];
}

CodedSizes GpuStream::sizes_of(const PicturePlan& plan) const {
  return {coded_.bits[plan.coded], coded_.sizes[plan.coded]};
}

PrepareJob GpuStream::prepare_job(const Task& task) const {
  const PicturePlan& plan = task.plan->picture;
  const PictureRate* rate = rate_of(plan);
  return {.frames = frames_.from(plan.frame),
          .qp = plan.qp,
          .mb_tree_strength =
              tools_.look_ahead_frames > 0 && plan.is_reference ? tools_.tuning.mb_tree_strength : 0,
          .anchor = plan.is_anchor(),
          .later_anchors = plan.later_anchors,
          .unseen_anchors = plan.unseen_anchors,
          .aq_strength = tools_.tuning.aq_strength,
          .banding_qps = tools_.tuning.banding_qps,
          .refresh = plan.refresh,
          .offsets = task.input->qp_offsets,
          .qps_q8 = varies_qp(task) ? coded_.qps_q8[plan.coded] : nullptr,
          .rate_shift = rate != nullptr ? &rate->shift : nullptr,
          .filter_strength = plan.filter_strength,
          .filter_frames = {plan.filter_frames[0], plan.filter_frames[1]},
          .filtered = Yuv(working(plan).filtered, size_),
          .deep_frames = frames_.deep(),
          .deep_filtered = DeepYuv(working(plan).deep_filtered, size_)};
}

QpJob GpuStream::qp_job(const Task& task) const {
  const PicturePlan& plan = task.plan->picture;
  return {.size = size_,
          .qps_q8 = coded_.qps_q8[plan.coded],
          .rate = rate_of(plan),
          .refresh = plan.refresh,
          .renews_still = plan.renews_still,
          .min_qp = tools_.min_qp,
          .max_qp = tools_.max_qp,
          .bounded_shift = task.plan->target.bounded_shift,
          .holds_qps = tools_.look_ahead_frames > 0 && task.input->qp_offsets == nullptr,
          .qps = varies_qp(task) ? coded_.qps[plan.coded] : nullptr};
}

RateJob GpuStream::rate_job(const Task& task) const {
  const PicturePlan& plan = task.plan->picture;
  return {
      .target = task.plan->target,
      .state = rate_state_[0],
      .picture = rate_of(plan),
      .anchor = plan.is_anchor(),
      .forecast = task.plan->forecast,
      .qps_q8 = coded_.qps_q8[plan.coded],
      .sizes = sizes_of(plan),
      .trial_sizes = tools_.vbv ? coded_.sizes[plan.coded] + size_.macroblocks() : nullptr,
      .prefix_bytes = static_cast<int>(coder_->prefix(plan).size() + task.input->sei.size()),
      .first_refreshed = plan.refresh.end == 0 ? -1 : std::max(plan.refresh.first - 1, 0) * size_.mb_width,
      .report = &coded_.results[plan.coded]->rate};
}

PictureToCode GpuStream::picture_to_code(const Task& task, const MiniGopPlace& place) const {
  const PicturePlan& plan = task.plan->picture;
  const PrepareJob prepared = prepare_job(task);
  const AnyYuv reconstruction = picture_at(working(plan).reconstruction);
  PictureToCode picture{
      .plan = plan,
      .place = place,
      .scratch = working(plan).block,
      .source = prepared.filters() ? prepared.filtered : prepared.frames.source(0),
      .costs = prepared.frames.costs(0),
      .look_ahead_blocks = tools_.has_look_ahead ? prepared.frames.look_ahead_blocks(0) : nullptr,
      .qps = qp_job(task).qps,
      .rate = rate_of(plan),
      .sizes = sizes_of(plan),
      .reconstruction = reconstruction.is_deep() ? Yuv() : reconstruction.as<Sample>(),
      .packet = packets_.slot(plan.coded)};
  if (!reconstruction.is_deep()) return picture;
  picture.deep_source =
      prepared.filters() ? prepared.deep_filtered : prepared.deep_frames.source(prepared.frames, 0);
  picture.deep_reconstruction = reconstruction.as<DeepSample>();
  return picture;
}

ErrorJob GpuStream::error_job(const Task& task) const {
  const PicturePlan& plan = task.plan->picture;
  return {size_, frames_.deep().picture(frames_.from(plan.frame), 0),
          picture_at(working(plan).reconstruction), &coded_.results[plan.coded]->errors};
}

void GpuStream::download(const Task& task, cudaStream_t stream) const {
  if (!config().settings.reconstruction) return;
  const PicturePlan& plan = task.plan->picture;
  check(cudaMemcpyAsync(coded_.host_reconstruction[plan.coded], working(plan).reconstruction,
                        picture_bytes(config().format), cudaMemcpyDeviceToHost, stream),
        "copy a reconstruction out");
}

bool GpuStream::overflows_slot(const Task& task) const {
  return packets_.overflows(coder_->slices(task.plan->picture));
}

void GpuStream::fetch(const Task& task, cudaStream_t stream) {
  packets_.fetch(task.plan->picture.coded, coder_->slices(task.plan->picture), stream);
}

void GpuStream::collect(Completion& done) {
  switch (done.task.phase) {
    case Phase::analyse:
      done.clipped = intake_.clipped(done.task.input->slot);
      done.exceeds_depth = intake_.exceeds_depth(done.task.input->slot);
      return frames_.collect_analysis(done);
    case Phase::look_ahead:
      done.fade = frames_.fade(done.task.plan->picture);
      return;
    case Phase::encode:
      return collect_encoding(done);
  }
}

void GpuStream::collect_encoding(Completion& done) {
  const PicturePlan& plan = done.task.plan->picture;
  const auto& [errors, rate] = *coded_.results[plan.coded];
  if (tools_.vbv) warn_of(rate, plan);
  done.qp = coder_->retire(plan);
  if (plan.is_anchor()) scratch_.give_back(working(plan).block);
  if (tools_.measures_psnr) done.psnr_y = luma_psnr(errors.total(size_), size_, config().format.bit_depth);
  if (config().settings.reconstruction)
    done.picture = read_only(picture_at(coded_.host_reconstruction[plan.coded]));
}

void GpuStream::warn_of(const RateReport& report, const PicturePlan& plan) {
  if (report.skipped && !std::exchange(warned_.skipped, true)) {
    spdlog::warn(
        "frame {} fits the VBV buffer at no QP, so some or all of it is {}; later frames may be too. Raise "
        "`maxrate` or `bufsize`",
        plan.frame, plan.idr() ? "blank" : "frozen");
  }
  if (report.underflowed && !std::exchange(warned_.underflowed, true))
    spdlog::warn(
        "frame {} underflows the VBV buffer: the timestamps before it are too close for any picture to fit",
        plan.frame);
}

std::span<const std::uint8_t> GpuStream::packet(const Input& input, const Plan& plan) {
  return packets_.assemble(plan.picture.coded, coder_->prefix(plan.picture), input.sei,
                           coder_->slices(plan.picture));
}

}  // namespace vpipe::gpu
