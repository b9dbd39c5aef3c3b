// H.264's side of the `PictureCoder` seam: a stream's references, and the job of each picture.

#include "gpu/backend/backends.hpp"
#include "gpu/backend/reference_pool.hpp"
#include "gpu/h264/encode_picture.hpp"
#include "gpu/h264/open_stream.hpp"
#include "gpu/h264/scratch_layout.hpp"

namespace vpipe::gpu::h264 {
namespace {

using vpipe::h264::StreamSyntax;
using vpipe::h264::Tools;

/// 8.4.2.3.1: the weight of the later reference, for a picture that lies between its two.
int implicit_weight(int frames_before, int frames_after) {
  const int td = 2 * (frames_before + frames_after);
  const int tx = (16384 + td / 2) / td;
  return (2 * frames_before * tx + 32) >> 8;
}

class Coder final : public PictureCoder {
 public:
  Coder(Pools& pools, const StreamConfig& config, std::shared_ptr<const StreamSyntax> syntax)
      : syntax_(std::move(syntax)),
        size_(config.format.width, config.format.height),
        references_(pools.device, ReferencePicture::bytes(size_), tools_, config.rings),
        fields_(pools.device, keeps_motion(tools_) ? 2 : 0, size_.macroblocks()),
        totals_(pools.mapped, config.rings.coded, 1),
        slices_(config.rings.frames) {}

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
    return {{slices_[plan.frame % slices_.size()], static_cast<std::size_t>(totals.bytes)},
            tools_.cabac ? cabac_zero_words(totals.bins, totals.bytes, slicing_) : 0};
  }

  [[nodiscard]] std::size_t scratch_bytes(int mini_gop_size) const override {
    return layout_.bytes(mini_gop_size);
  }
  [[nodiscard]] std::size_t max_slice_bytes() const override { return max_escaped_bytes(size_); }

 private:
  /// The jobs of the picture's references must have been made.
  PictureJob job_for(const PictureToCode& picture) {
    const PicturePlan& plan = picture.plan;
    PictureJob job{.size = size_,
                   .slicing = slicing_,
                   .type = plan.type,
                   .cabac = tools_.cabac,
                   .transform_8x8 = tools_.transform_8x8,
                   .effort = plan.is_anchor()    ? tools_.p_effort
                             : plan.is_reference ? tools_.b_effort
                                                 : tools_.leaf_effort,
                   .fidelity = tools_.fidelity,
                   .qp = plan.whole_qp(),
                   .qps = picture.qps,
                   .chroma_qp_offset = tools_.chroma_qp_offset,
                   .lambda_share = plan.lambda_share,
                   .rate = picture.rate,
                   .max_vertical_mv = syntax_->level().max_vertical_mv,
                   .source = picture.source,
                   .costs = picture.costs,
                   .look_ahead_blocks = picture.look_ahead_blocks,
                   .weights = plan.weights,
                   .refresh = plan.refresh,
                   .has_long_term = plan.long_term.lists,
                   .list_shrank = !tools_.has_look_ahead && plan.lists[0].size() < last_list_size_,
                   .fields = {fields_[0], fields_[1]},
                   .picture = picture.reconstruction,
                   .header = slice_header(plan),
                   .out = {.packet = picture.packet.data(),
                           .host_totals = totals_[plan.coded],
                           .packet_room = static_cast<int>(picture.packet.size())},
                   .sizes = picture.sizes};
    layout_.place(picture, job);
    slices_[plan.frame % slices_.size()] = job.out.escaped;
    set_references(plan, job);
    if (!plan.idr()) last_list_size_ = plan.lists[0].size();
    return job;
  }

  void set_references(const PicturePlan& plan, PictureJob& job) {
    for (int list = 0; list < 2; ++list) {
      for (const std::int64_t frame : plan.lists[list]) {
        const int index = job.list_sizes[list]++;
        job.references[list][index] = references_.find(frame);
        job.distances[list][index] = static_cast<int>(std::abs(frame - plan.frame));
      }
    }
    for (int i = 0; i < job.list_sizes[0]; ++i) {
      for (int k = 0; k < job.list_sizes[1]; ++k)
        job.bi_weights[i][k] = implicit_weight(job.distances[0][i], job.distances[1][k]);
    }
    job.as_reference = references_.add(plan, job.as_reference);
  }

  [[nodiscard]] SliceHeader slice_header(const PicturePlan& plan) const {
    const auto written = syntax_->slice_header(plan);
    SliceHeader header{vpipe::h264::nal_unit_header(plan), {}, written.bits()};
    if (written.bytes().size() > sizeof(header.bytes)) throw Error("a slice header is too long");
    std::ranges::copy(written.bytes(), header.bytes);
    return header;
  }

  std::shared_ptr<const StreamSyntax> syntax_;
  const Tools& tools_ = syntax_->tools();
  Geometry size_;
  Slicing slicing_{size_, tools_.slices};
  ScratchLayout layout_{size_, tools_};
  ReferencePool references_;
  Slab<FieldEntry> fields_;
  Slab<SliceTotals> totals_;
  std::vector<const std::uint8_t*> slices_;  ///< A ring in display order, of where each lies on the device.
  std::size_t last_list_size_ = 0;           ///< That of list 0 in the last inter picture.
};

}  // namespace

std::unique_ptr<BackendStream> open_stream(const StreamConfig& config,
                                           const std::shared_ptr<const StreamSyntax>& syntax) {
  return backend_of(config.settings.gpu)->open(config, [&](Pools& pools) {
    return std::make_unique<Coder>(pools, config, syntax);
  });
}

}  // namespace vpipe::gpu::h264
