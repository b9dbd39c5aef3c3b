#include "runtime/gpu_stream.hpp"

#include <algorithm>

#include "h264/level.hpp"
#include "picture_view.hpp"
#include "psnr.hpp"

namespace vpipe::gpu {
namespace {

/// The GPU writes the slice this far into a packet's buffer, and the host puts the headers just before it.
constexpr std::size_t kPrefixRoom = 256;

}  // namespace

GpuStream::Slot::Slot(Pools& pools, const Geometry& size, bool reconstruction)
    : source(pools.device.take<std::uint8_t>(size.picture_bytes())),
      costs(pools.device.take<BlockCost>(size.macroblocks())),
      intra_estimates(pools.device.take<IntraEstimate>(size.macroblocks())),
      macroblocks(pools.device.take<Macroblock>(size.macroblocks())),
      levels(pools.device.take<Levels>(size.macroblocks())),
      picture(pools.device.take<std::uint8_t>(size.picture_bytes())),
      host_picture(reconstruction ? pools.mapped.take<std::uint8_t>(size.picture_bytes()) : nullptr),
      packet(pools.mapped.take<std::uint8_t>(kPrefixRoom + max_escaped_bytes(size))),
      results(pools.mapped.take<Results>(1)) {}

GpuStream::Scratch::Scratch(Pool& pool, const Geometry& size)
    : coarse(pool.take<Displacement>(size.quarter_blocks())),
      bits(pool.take<MacroblockBits>(size.macroblocks())),
      placements(pool.take<Placement>(size.macroblocks() + 1)),
      rbsp(pool.take<std::uint32_t>(max_rbsp_bytes(size) / 4)),
      escaped(pool.take<std::uint8_t>(max_escaped_bytes(size))) {}

GpuStream::GpuStream(Pools& pools, const VideoFormat& format, const Settings& settings, int slots)
    : intake_(pools, format, settings.gpu, slots),
      size_(format.width, format.height),
      settings_(settings),
      headers_(format, settings.qp.value_or(kDefaultQp)),
      max_vertical_mv_(h264::choose_level(format).max_vertical_mv),
      interpolated_(pools.device.take<std::uint8_t>(HalfPelPlanes::bytes(size_))),
      unfiltered_(pools.device.take<std::uint8_t>(size_.picture_bytes())),
      searches_(pools.device.take<SearchState>(size_.macroblocks())),
      wavefront_(pools.device.take<int>(Wavefront::ints(size_))) {
  for (int i = 0; i < slots; ++i) slots_.emplace_back(pools, size_, settings.reconstruction);
  for (int i = 0; i < kMaxBatchFramesPerStream; ++i) scratch_.emplace_back(pools.device, size_);
  for (Bytes& pyramid : pyramids_) pyramid = pools.device.take<std::uint8_t>(Pyramid::bytes(size_));
  for (auto& field : fields_) field = pools.device.take<FieldEntry>(size_.macroblocks());
}

AnalysisJob GpuStream::analysis_job(const Task& task) const {
  const Slot& slot = slots_[task.slot];
  const auto frame = static_cast<std::size_t>(task.stats.frame);
  const auto pyramid = [&](std::size_t index) {
    return Pyramid(pyramids_[index % pyramids_.size()].get(), size_);
  };
  return {.size = size_,
          .denoise = settings_.denoise,
          .input = intake_.picture(task.slot),
          .source = Yuv(slot.source.get(), size_),
          .pyramid = pyramid(frame),
          .previous = frame == 0 ? Pyramid() : pyramid(frame - 1),
          .coarse = scratch_[frame % scratch_.size()].coarse.get(),
          .costs = slot.costs.get(),
          .sums = &slot.results[0].costs};
}

void GpuStream::collect_analysis(Task& task) const {
  task.costs = slots_[task.slot].results[0].costs;
}

PictureJob GpuStream::picture_job(const Task& task, int round) const {
  const Slot& slot = slots_[task.slot];
  // The ring is used in order, and a slot's picture stays until the slot's next frame is deblocked.
  const Slot& previous = slots_[(task.slot + slots_.size() - 1) % slots_.size()];
  const Scratch& scratch = scratch_[round];
  PictureJob job{.size = size_,
                 .intra = task.plan.idr,
                 .qp = task.plan.qp,
                 .max_vertical_mv = max_vertical_mv_,
                 .source = Yuv(slot.source.get(), size_),
                 .costs = slot.costs.get(),
                 .reference = Yuv(previous.picture.get(), size_),
                 .interpolated = HalfPelPlanes(interpolated_.get(), size_),
                 .fields = {fields_[0].get(), fields_[1].get()},
                 .intra_estimates = slot.intra_estimates.get(),
                 .searches = searches_.get(),
                 .wavefront = {wavefront_.get(), size_.macroblocks()},
                 .macroblocks = slot.macroblocks.get(),
                 .levels = slot.levels.get(),
                 .unfiltered = Yuv(unfiltered_.get(), size_),
                 .picture = Yuv(slot.picture.get(), size_),
                 .bits = scratch.bits.get(),
                 .placements = scratch.placements.get(),
                 .rbsp = scratch.rbsp.get(),
                 .escaped = scratch.escaped.get(),
                 .slice = slot.packet.get() + kPrefixRoom,
                 .slice_bytes = &slot.results[0].slice_bytes};
  const h264::BitWriter header = headers_.slice_header(task.plan);
  if (header.bytes().size() > sizeof(job.header.bytes)) throw Error("a slice header is too long");
  std::ranges::copy(header.bytes(), job.header.bytes);
  job.header.bits = header.bits();
  return job;
}

ErrorJob GpuStream::error_job(const Task& task) const {
  const Slot& slot = slots_[task.slot];
  return {size_, Yuv(slot.source.get(), size_).luma, Yuv(slot.picture.get(), size_).luma,
          &slot.results[0].errors};
}

void GpuStream::download(const Task& task, cudaStream_t stream) const {
  const Slot& slot = slots_[task.slot];
  if (!slot.host_picture) return;
  check(cudaMemcpyAsync(slot.host_picture.get(), slot.picture.get(), size_.picture_bytes(),
                        cudaMemcpyDeviceToHost, stream),
        "copy a reconstruction out");
}

void GpuStream::collect_packet(Task& task) const {
  const Slot& slot = slots_[task.slot];
  const Results& results = slot.results[0];
  const auto prefix = headers_.prefix(task.plan);
  std::uint8_t* start = slot.packet.get() + kPrefixRoom - prefix.size();
  std::ranges::copy(prefix, start);
  task.packet = {start, prefix.size() + results.slice_bytes};
  task.stats.psnr_y = luma_psnr(results.errors.total(size_), size_);
  if (slot.host_picture) task.picture = read_only(Yuv(slot.host_picture.get(), size_));
}

}  // namespace vpipe::gpu
