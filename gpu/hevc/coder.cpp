// HEVC's side of the `PictureCoder` seam: a stream's references, and the job of each picture.

#include <algorithm>
#include <cstdlib>

#include "gpu/backend/backends.hpp"
#include "gpu/backend/reference_pool.hpp"
#include "gpu/hevc/encode_picture.hpp"
#include "gpu/hevc/open_stream.hpp"
#include "gpu/hevc/scratch_layout.hpp"

namespace vpipe::gpu::hevc {
namespace {

using vpipe::hevc::StreamSyntax;
using vpipe::hevc::Tools;

/// The members that all of a stream's jobs share.
PictureJob model_job(const VideoFormat& format, const Tools& tools) {
  PictureJob job{};
  job.size = Geometry(format.width, format.height);
  job.grid = CtuGrid(job.size);
  job.slicing = {kUnitsInQuadrant * job.grid.quadrants()};
  job.bit_depth = format.bit_depth;
  job.has_chroma = !format.grey;
  job.lossless = tools.lossless;
  job.chroma_qp_offset = tools.chroma_qp_offset;
  job.deblocking_offset = tools.deblocking_offset;
  job.lambda = tools.lambda;
  return job;
}

class Coder final : public PictureCoder {
 public:
  Coder(Pools& pools, const StreamConfig& config, std::shared_ptr<const StreamSyntax> syntax)
      : syntax_(std::move(syntax)),
        model_(model_job(config.format, tools_)),
        references_(pools.device, ReferencePicture::bytes(model_.grid, model_.deep()), tools_, config.rings),
        totals_(pools.mapped, config.rings.coded, 1),
        slices_(config.rings.coded) {}

  void enqueue(EncodeBatch& batch) override {
    const bool is_new = batch.is_new();
    if (is_new) batch.upload(&Coder::job_for);
    encode_pictures(batch, batch.pictures<PictureJob>(), is_new);
  }

  int retire(const PicturePlan& plan) override {
    references_.retire(plan);
    return totals_[plan.coded]->qp;
  }

  [[nodiscard]] std::span<const std::uint8_t> prefix(const PicturePlan& plan) const override {
    return syntax_->headers().prefix(plan);
  }

  [[nodiscard]] CodedSlices slices(const PicturePlan& plan) const override {
    const SliceTotals& totals = *totals_[plan.coded];
    return {{slices_[plan.coded % slices_.size()], static_cast<std::size_t>(totals.bytes)},
            model_.zero_words(totals.bins, totals.bytes)};
  }

  [[nodiscard]] std::size_t scratch_bytes(int mini_gop_size) const override {
    return layout_.bytes(mini_gop_size);
  }
  [[nodiscard]] std::size_t max_slice_bytes() const override { return layout_.max_slice_bytes(); }

 private:
  /// The jobs of the picture's references must have been made.
  PictureJob job_for(const PictureToCode& picture) {
    const PicturePlan& plan = picture.plan;
    PictureJob job = model_;
    job.type = plan.type;
    job.effort = tools_.effort_for(plan);
    job.qp = plan.whole_qp();
    job.qps = job.lossless ? nullptr : picture.qps;
    job.lambda_share = plan.lambda_share;
    job.rate = picture.rate;
    job.analysed = picture.source;
    job.source = job.deep() ? Planes{picture.deep_source.luma.data} : Planes{picture.source.luma.data};
    job.costs = picture.costs;
    job.look_ahead_blocks = picture.look_ahead_blocks;
    job.picture =
        job.deep() ? Planes{picture.deep_reconstruction.luma.data} : Planes{picture.reconstruction.luma.data};
    job.header = slice_header(plan);
    job.out.packet = picture.packet.data();
    job.out.packet_room = static_cast<int>(picture.packet.size());
    job.out.host_totals = totals_[plan.coded];
    job.sizes = picture.sizes;
    layout_.place(picture, job);
    slices_[plan.coded % slices_.size()] = job.out.escaped;
    set_references(plan, job);
    return job;
  }

  void set_references(const PicturePlan& plan, PictureJob& job) {
    const auto lists = vpipe::hevc::reference_lists(plan);
    for (int list = 0; list < 2; ++list) {
      for (const std::int64_t frame : lists.at(list)) {
        const int index = job.list_sizes[list]++;
        job.references[list][index] = references_.find(frame);
        job.distances[list][index] = static_cast<int>(plan.frame - frame);
      }
    }
    job.weights = plan.weights;
    job.has_long_term = plan.long_term.lists && job.is_b_slice();
    job.as_reference = references_.add(plan, job.as_reference);
  }

  [[nodiscard]] SliceHeader slice_header(const PicturePlan& plan) const {
    const auto written = syntax_->slice_header(plan);
    SliceHeader header{{}, written.bits()};
    if (written.bytes().size() > sizeof(header.bytes)) throw Error("a slice header is too long");
    std::ranges::copy(written.bytes(), header.bytes);
    return header;
  }

  std::shared_ptr<const StreamSyntax> syntax_;
  const Tools& tools_ = syntax_->tools();
  PictureJob model_;
  ScratchLayout layout_{model_, tools_.b_layers};
  ReferencePool references_;
  Slab<SliceTotals> totals_;
  std::vector<const std::uint8_t*> slices_;  ///< A ring in coding order, of where each lies on the device.
};

}  // namespace

std::unique_ptr<BackendStream> open_stream(const StreamConfig& config,
                                           const std::shared_ptr<const StreamSyntax>& syntax) {
  return backend_of(config.settings.gpu)->open(config, [&](Pools& pools) {
    return std::make_unique<Coder>(pools, config, syntax);
  });
}

}  // namespace vpipe::gpu::hevc
