#include "gpu/runtime/gpu_stream.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "gpu/runtime/publish.hpp"
#include "src/h264/level.hpp"
#include "src/picture_view.hpp"
#include "src/psnr.hpp"
#include "src/stream.hpp"

namespace vpipe::gpu {
namespace {

/// 8.4.2.3.1, for a picture that lies between its references: the later one's weight.
int implicit_weight(int frames_before, int frames_after) {
  const int td = 2 * (frames_before + frames_after);
  const int tx = (16384 + td / 2) / td;
  return (2 * frames_before * tx + 32) >> 8;
}

}  // namespace

GpuStream::Coded::Coded(Pools& pools, const Geometry& size, const CodingTools& tools, int slots,
                        bool reconstruction)
    : exact_qps(pools.device, slots, size.macroblocks()),
      qps(pools.device, slots, size.macroblocks() + 1),
      filtered(pools.device, tools.filter_reach > 0 ? slots : 0, size.picture_bytes()),
      intra_estimates(pools.device, slots, size.macroblocks()),
      macroblocks(pools.device, slots, size.macroblocks()),
      levels(pools.device, slots, size.macroblocks()),
      picture(pools.device, slots, size.picture_bytes()),
      host_picture(pools.mapped, reconstruction ? slots : 0, size.picture_bytes()),
      results(pools.mapped, slots, 1) {}

GpuStream::Searching::Searching(Pool& pool, const Geometry& size, int slots)
    : fields(pool, slots, std::size_t{2} * size.macroblocks()),
      searches(pool, slots, size.macroblocks()),
      wavefront(pool, slots, Wavefront::ints(size)),
      unfiltered(pool, slots, size.picture_bytes()) {}

GpuStream::Writing::Writing(Pool& pool, const Geometry& size, const CodingTools& tools, int slots)
    : totals(pool, slots, 1),
      syntax(pool, slots, size.macroblocks()),
      bits(pool, tools.cabac ? 0 : slots, size.macroblocks()),
      placements(pool, tools.cabac ? 0 : slots, size.macroblocks() + 1),
      bin_ranges(pool, tools.cabac ? slots : 0, size.macroblocks()),
      tiles(pool, tools.cabac ? slots : 0, size.macroblocks() + 1),
      handovers(pool, tools.cabac ? slots : 0, handover_slots(size)),
      trial_sizes(pool, tools.cap ? slots : 0, std::size_t{2} * size.macroblocks()),
      slice_starts(pool, slots, size.mb_height),
      bins_then_rbsp(pool, slots,
                     std::max(max_rbsp_bytes(size), tools.cabac ? sizeof(Bin) * max_pooled_bins(size) : 0)),
      digits_then_escaped(pool, slots, 2 * max_rbsp_bytes(size)) {}

// NOLINTNEXTLINE(modernize-pass-by-value): a copy of the pools is a new account.
GpuStream::GpuStream(const Pools& pools, const VideoFormat& format, const Settings& settings,
                     const Rings& rings, cudaStream_t fetching)
    : pools_(pools),
      size_(format.width, format.height),
      slicing_(size_, settings.slices),
      settings_(settings),
      tools_(settings),
      headers_(format, tools_),
      max_vertical_mv_(h264::choose_level(format, tools_).max_vertical_mv),
      round_size_(tools_.bframes > 0 ? rings.batch / 2 : 0),  // No round has two adjacent frames.
      frames_(pools_, format, settings, rings),
      references_(pools_.device, size_, tools_.stored_frames() + (tools_.bframes > 0 ? rings.references : 0)),
      coded_(pools_, size_, tools_, rings.coded, settings.reconstruction),
      searching_(pools_.device, size_, 1 + kLanes * round_size_),
      writing_(pools_.device, size_, tools_, rings.coded),
      packets_(pools_.mapped, size_, settings.gpu, rings.coded, fetching),
      ledger_(pools_.device, tools_.rate_control() == RateControl::none ? 0 : 1, 1),
      qp_maps_(pools_, size_, settings.gpu, rings.frames),
      intake_(pools_, format, settings.gpu, rings.inputs) {}

void GpuStream::take(Task& task, const Directions& directions) {
  qp_maps_.prepare(directions);
  task.frame = intake_.take(task.slot, task.frame);
  auto* stream = static_cast<cudaStream_t>(task.frame.cuda_stream);
  const bool on_device = !directions.qp_offsets.empty() && directions.qp_memory == Memory::device;
  std::optional<DeviceScope> scope;
  if (on_device) scope.emplace(settings_.gpu);
  if (on_device) require_not_capturing(stream);
  task.qp_offsets = qp_maps_.take(task.stats.frame, directions, stream);
  if (on_device) intake_.await(task.slot, stream);
}

void GpuStream::run_custom_stages(std::span<Task* const> tasks, int first, Timeline& timeline,
                                  cudaStream_t stream) const {
  std::array<StageFrame, kMaxBatchFrames> frames;
  std::ranges::transform(tasks, frames.begin(), [&](const Task* task) {
    return StageFrame{view_of(intake_.picture(task->slot)), task->stats.frame, task->frame.pts};
  });
  Stream& owner = *tasks.front()->stream;
  for (int i = 0; i < owner.stages().size(); ++i) {
    Span* span = timeline.add({nullptr, first, static_cast<int>(tasks.size()), i});
    mark(span, Mark::begin, stream);
    owner.run_stage(
        i, {std::span(frames).first(tasks.size()), size_.width, size_.height, Memory::device, stream});
    // The stage may have selected another device, or left an error of its own with a runtime that we share.
    cudaGetLastError();
    check(cudaSetDevice(settings_.gpu), "start");
    mark(span, Mark::end, stream);
  }
}

void GpuStream::collect_analysis(Task& task) const {
  task.stats.clipped = intake_.clipped(task.slot);
  frames_.collect_analysis(task);
}

LedgerEntry* GpuStream::entry_of(const PicturePlan& plan) const {
  return ledger_[0] == nullptr ? nullptr : &(*ledger_[0])[plan.coded];
}

PrepareJob GpuStream::prepare_job(const Task& task) const {
  const PicturePlan& plan = task.plan;
  return {.frames = frames_.round(task),
          .qp = plan.qp,
          .worth_strength = tools_.look_ahead > 0 && plan.is_reference ? tools_.tuning.worth_strength : 0,
          .anchor = plan.layer == 0,
          .later_anchors = plan.later_anchors,
          .aq_strength = tools_.tuning.aq_strength,
          .banding_qps = tools_.tuning.banding_qps,
          .refresh = plan.refresh,
          .renews_still = plan.renews_still,
          .offsets = task.qp_offsets,
          .exact_qps = coded_.exact_qps[plan.coded],
          .qps = tools_.varies_qp || task.qp_offsets != nullptr ? coded_.qps[plan.coded] : nullptr,
          .rate = entry_of(plan),
          .filter_strength = plan.filter_strength,
          .filter_frames = {plan.filter_frames[0], plan.filter_frames[1]},
          .filtered = Yuv(coded_.filtered[plan.coded], size_)};
}

PictureJob GpuStream::picture_job(const Task& task, int lane, int place) {
  const PicturePlan& plan = task.plan;
  const PrepareJob prepared = prepare_job(task);
  const int scratch = plan.layer == 0 ? 0 : 1 + lane * round_size_ + place;
  FieldEntry* const fields = searching_.fields[scratch];
  PictureJob job{.size = size_,
                 .slicing = slicing_,
                 .type = plan.type,
                 .cabac = tools_.cabac,
                 .transform_8x8 = tools_.transform_8x8,
                 .effort = plan.layer == 0     ? tools_.p_effort
                           : plan.is_reference ? tools_.b_effort
                                               : tools_.leaf_effort,
                 .qp = plan.whole_qp(),
                 .qps = prepared.qps,
                 .chroma_qp_offset = tools_.tuning.chroma_qp_offset,
                 .lambda_share = plan.lambda_share,
                 .rate = prepared.rate,
                 .max_vertical_mv = max_vertical_mv_,
                 .source = prepared.filters() ? prepared.filtered : prepared.frames.source(0),
                 .costs = prepared.frames.costs(0),
                 .leads = tools_.looks ? prepared.frames.leads(0) : nullptr,
                 .weights = plan.weights,
                 .refresh = plan.refresh,
                 .list_shrank = tools_.survives_loss() && std::ssize(plan.lists[0]) < tools_.p_references,
                 .fields = {fields, fields + size_.macroblocks()},
                 .intra_estimates = coded_.intra_estimates[plan.coded],
                 .searches = searching_.searches[scratch],
                 .wavefront = {searching_.wavefront[scratch], size_.macroblocks()},
                 .macroblocks = coded_.macroblocks[plan.coded],
                 .levels = coded_.levels[plan.coded],
                 .unfiltered = Yuv(searching_.unfiltered[scratch], size_),
                 .picture = Yuv(coded_.picture[plan.coded], size_)};
  set_references(plan, job);
  set_slice(plan, job);
  return job;
}

void GpuStream::set_references(const PicturePlan& plan, PictureJob& job) {
  for (int list = 0; list < 2; ++list) {
    for (const Reference& reference : plan.lists[list]) {
      const int index = job.list_sizes[list]++;
      job.references[list][index] = references_.find(reference.frame);
      job.distances[list][index] = static_cast<int>(std::abs(reference.frame - plan.frame));
    }
  }
  for (int i = 0; i < job.list_sizes[0]; ++i) {
    for (int k = 0; k < job.list_sizes[1]; ++k)
      job.bi_weights[i][k] = implicit_weight(job.distances[0][i], job.distances[1][k]);
  }
  // Anchors are coded in turn, and each reads its references before it becomes one.
  if (tools_.bframes == 0) drop_references(plan);
  if (plan.is_reference && tools_.idr_period > 1) job.as_reference = references_.add(plan.frame);
}

void GpuStream::drop_references(const PicturePlan& plan) {
  if (tools_.idr_period == 1) return;
  for (const Reference& reference : plan.dropped) references_.drop(reference.frame);
}

void GpuStream::set_slice(const PicturePlan& plan, PictureJob& job) const {
  const h264::BitWriter header = headers_.slice_header(plan);
  if (header.bytes().size() > sizeof(job.header.bytes)) throw Error("a slice header is too long");
  std::ranges::copy(header.bytes(), job.header.bytes);
  job.header.nal_unit_header = h264::nal_unit_header(plan);
  job.header.bits = header.bits();
  job.totals = writing_.totals[plan.coded];
  job.syntax = writing_.syntax[plan.coded];
  job.bits = writing_.bits[plan.coded];
  job.placements = writing_.placements[plan.coded];
  job.bin_ranges = writing_.bin_ranges[plan.coded];
  job.tiles = writing_.tiles[plan.coded];
  job.handovers = writing_.handovers[plan.coded];
  job.slice_starts = writing_.slice_starts[plan.coded];
  job.bin_room = max_pooled_bins(size_);
  job.bins = reinterpret_cast<Bin*>(writing_.bins_then_rbsp[plan.coded]);
  job.rbsp = reinterpret_cast<std::uint32_t*>(job.bins);
  job.escaped = writing_.digits_then_escaped[plan.coded];
  job.digits = reinterpret_cast<std::uint32_t*>(job.escaped);
  job.packet = packets_.slices(plan.coded);
  job.packet_room = packets_.room();
  job.host_totals = &coded_.results[plan.coded]->totals;
}

RateJob GpuStream::rate_job(const Task& task) const {
  const PicturePlan& plan = task.plan;
  return {
      .target = task.target,
      .ledger = ledger_[0],
      .entry = entry_of(plan),
      .anchor = plan.layer == 0,
      .forecast = task.forecast,
      .exact_qps = coded_.exact_qps[plan.coded],
      .totals = writing_.totals[plan.coded],
      .slicing = slicing_,
      .bin_ranges = writing_.bin_ranges[plan.coded],
      .placements = writing_.placements[plan.coded],
      .sizes = writing_.trial_sizes[plan.coded],
      .prefix_bytes = static_cast<int>(headers_.prefix(plan).size() + task.sei.size()),
      .first_refreshed = plan.refresh.end == 0 ? -1 : std::max(plan.refresh.first - 1, 0) * size_.mb_width,
      .report = &coded_.results[plan.coded]->rate};
}

ErrorJob GpuStream::error_job(const Task& task) const {
  const std::int64_t coded = task.plan.coded;
  return {size_, frames_.round(task).source(0).luma, Yuv(coded_.picture[coded], size_).luma,
          &coded_.results[coded]->errors};
}

void GpuStream::download(const Task& task, cudaStream_t stream) const {
  if (!settings_.reconstruction) return;
  check(cudaMemcpyAsync(coded_.host_picture[task.plan.coded], coded_.picture[task.plan.coded],
                        size_.picture_bytes(), cudaMemcpyDeviceToHost, stream),
        "copy a reconstruction out");
}

void GpuStream::collect_encoding(Task& task) {
  const PicturePlan& plan = task.plan;
  if (tools_.bframes > 0) drop_references(plan);
  const auto& [errors, totals, rate] = *coded_.results[plan.coded];
  if (tools_.cap) warn_of(rate, plan);
  task.stats.qp = totals.qp;
  task.stats.psnr_y = luma_psnr(errors.total(size_), size_);
  if (settings_.reconstruction) task.picture = read_only(Yuv(coded_.host_picture[plan.coded], size_));
}

void GpuStream::warn_of(const RateReport& report, const PicturePlan& plan) {
  if (report.held && !std::exchange(warned_.held, true)) {
    spdlog::warn(
        "frame {} fits the cap at no QP, so some or all of it is {}; later frames may be too. Raise "
        "--maxrate or --bufsize",
        plan.frame, plan.idr() ? "blank" : "frozen");
  }
  if (report.underflowed && !std::exchange(warned_.underflowed, true))
    spdlog::warn("frame {} breaks the cap: the timestamps before it are too close for any picture to fit",
                 plan.frame);
}

std::span<const std::uint8_t> GpuStream::packet(const Task& task) {
  const std::int64_t coded = task.plan.coded;
  const SliceTotals& totals = coded_.results[coded]->totals;
  const int zero_words = tools_.cabac ? h264::cabac_zero_words(totals.bins, totals.bytes, slicing_) : 0;
  return packets_.assemble(coded, headers_.prefix(task.plan), task.sei,
                           {writing_.digits_then_escaped[coded], static_cast<std::size_t>(totals.bytes)},
                           zero_words);
}

}  // namespace vpipe::gpu
