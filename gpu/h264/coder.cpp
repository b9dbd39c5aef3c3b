// H.264's side of the `PictureCoder` seam: a stream's working memory, and the job of each picture.

#include "gpu/backend/backends.hpp"
#include "gpu/backend/reference_pool.hpp"
#include "gpu/h264/encode_picture.hpp"
#include "gpu/h264/open_stream.hpp"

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

/// What a picture needs only in its round. The anchors are coded in turn, so they share the first slot.
struct RoundMemory {
  RoundMemory(Pool& pool, const Geometry& size, int slots)
      : fields(pool, slots, std::size_t{2} * size.macroblocks()),
        searches(pool, slots, search_bytes(size, {})),
        wavefront(pool, slots, Wavefront::ints(size)),
        unfiltered(pool, slots, size.picture_samples()) {}

  Slab<FieldEntry> fields;
  Slab<std::byte> searches;
  Slab<int> wavefront;
  Slab<Sample> unfiltered;
};

/// What a picture needs from the start of its encoding until its packet is released.
struct PictureMemory {
  PictureMemory(Pools& pools, const Geometry& size, bool cabac, int slots)
      : intra_estimates(pools.device, slots, size.macroblocks()),
        macroblocks(pools.device, slots, size.macroblocks()),
        levels(pools.device, slots, size.macroblocks()),
        syntax(pools.device, slots, size.macroblocks()),
        bits(pools.device, cabac ? 0 : slots, size.macroblocks()),
        placements(pools.device, cabac ? 0 : slots, size.macroblocks() + 1),
        bin_ranges(pools.device, cabac ? slots : 0, size.macroblocks()),
        tiles(pools.device, cabac ? slots : 0, size.macroblocks() + 1),
        handovers(pools.device, cabac ? slots : 0, handover_slots(size)),
        slice_starts(pools.device, slots, size.mb_height),
        bins_then_rbsp(pools.device, slots,
                       std::max(max_rbsp_bytes(size), cabac ? sizeof(Bin) * max_pooled_bins(size) : 0)),
        digits_then_escaped(pools.device, slots, 2 * max_rbsp_bytes(size)),
        totals(pools.device, slots, 1),
        host_totals(pools.mapped, slots, 1) {}

  Slab<IntraEstimate> intra_estimates;
  Slab<Macroblock> macroblocks;
  Slab<Levels> levels;
  Slab<InterSyntax> syntax;
  Slab<MacroblockBits> bits;
  Slab<Placement> placements;
  Slab<BinRange> bin_ranges;
  Slab<int> tiles;
  Slab<Handover> handovers;
  Slab<int> slice_starts;
  // Each of these two serves one stage, and then a later one.
  Slab<std::uint8_t> bins_then_rbsp;
  Slab<std::uint8_t> digits_then_escaped;
  Slab<SliceTotals> totals;
  Slab<SliceTotals> host_totals;
};

class Coder final : public PictureCoder {
 public:
  Coder(Pools& pools, const StreamConfig& config, std::shared_ptr<const StreamSyntax> syntax)
      : syntax_(std::move(syntax)),
        size_(config.format.width, config.format.height),
        round_size_(tools_.bframes > 0 ? config.rings.batch / 2 : 0),  // No round has two adjacent frames.
        references_(pools.device, ReferencePicture::bytes(size_),
                    tools_.dpb_frames() + (tools_.bframes > 0 ? config.rings.references : 0)),
        rounds_(pools.device, size_, 1 + kSideStreams * round_size_),
        pictures_(pools, size_, tools_.cabac, config.rings.coded) {}

  void enqueue(EncodeBatch& batch) override { encode_pictures(batch, batch.upload(&Coder::job_for)); }

  int retire(const PicturePlan& plan) override {
    if (tools_.bframes > 0) drop_references(plan);
    return pictures_.host_totals[plan.coded]->qp;
  }

  [[nodiscard]] std::span<const std::uint8_t> prefix(const PicturePlan& plan) const override {
    return syntax_->headers().prefix(plan);
  }

  [[nodiscard]] CodedSlices slices(const PicturePlan& plan) const override {
    const SliceTotals& totals = *pictures_.host_totals[plan.coded];
    return {{pictures_.digits_then_escaped[plan.coded], static_cast<std::size_t>(totals.bytes)},
            tools_.cabac ? cabac_zero_words(totals.bins, totals.bytes, slicing_) : 0};
  }

  [[nodiscard]] std::size_t max_slice_bytes() const override { return max_escaped_bytes(size_); }

 private:
  /// The jobs of the picture's references must have been made.
  PictureJob job_for(const PictureToCode& picture) {
    const PicturePlan& plan = picture.plan;
    const int scratch = plan.is_anchor() ? 0 : 1 + picture.side_stream * round_size_ + picture.place;
    FieldEntry* const fields = rounds_.fields[scratch];
    PictureJob job{.size = size_,
                   .slicing = slicing_,
                   .type = plan.type,
                   .cabac = tools_.cabac,
                   .transform_8x8 = tools_.transform_8x8,
                   .effort = plan.is_anchor()    ? tools_.p_effort
                             : plan.is_reference ? tools_.b_effort
                                                 : tools_.leaf_effort,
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
                   .list_shrank = tools_.survives_loss() && std::ssize(plan.lists[0]) < tools_.p_references,
                   .fields = {fields, fields + size_.macroblocks()},
                   .intra_estimates = pictures_.intra_estimates[plan.coded],
                   .searches = rounds_.searches[scratch],
                   .wavefront = {rounds_.wavefront[scratch], size_.macroblocks()},
                   .macroblocks = pictures_.macroblocks[plan.coded],
                   .levels = pictures_.levels[plan.coded],
                   .unfiltered = Yuv(rounds_.unfiltered[scratch], size_),
                   .picture = picture.reconstruction,
                   .header = slice_header(plan),
                   .syntax = pictures_.syntax[plan.coded],
                   .bits = pictures_.bits[plan.coded],
                   .placements = pictures_.placements[plan.coded],
                   .out = slice_buffers(plan.coded, picture.packet),
                   .sizes = picture.sizes};
    set_references(plan, job);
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
    // With no B pictures, what this picture drops can be reused at once. Anchors are coded in turn, and each
    // has read its references before it becomes one.
    if (tools_.bframes == 0) drop_references(plan);
    if (plan.is_reference && tools_.idr_period > 1) job.as_reference = references_.add(plan.frame);
  }

  void drop_references(const PicturePlan& plan) {
    if (tools_.idr_period == 1) return;
    for (const std::int64_t frame : plan.dropped) references_.drop(frame);
  }

  [[nodiscard]] SliceHeader slice_header(const PicturePlan& plan) const {
    const auto written = syntax_->slice_header(plan);
    SliceHeader header{vpipe::h264::nal_unit_header(plan), {}, written.bits()};
    if (written.bytes().size() > sizeof(header.bytes)) throw Error("a slice header is too long");
    std::ranges::copy(written.bytes(), header.bytes);
    return header;
  }

  [[nodiscard]] SliceBuffers slice_buffers(std::int64_t coded, std::span<std::uint8_t> packet) const {
    std::uint8_t* const first = pictures_.bins_then_rbsp[coded];
    std::uint8_t* const second = pictures_.digits_then_escaped[coded];
    return {.totals = pictures_.totals[coded],
            .bins = reinterpret_cast<Bin*>(first),
            .bin_room = max_pooled_bins(size_),
            .bin_ranges = pictures_.bin_ranges[coded],
            .tiles = pictures_.tiles[coded],
            .handovers = pictures_.handovers[coded],
            .digits = reinterpret_cast<std::uint32_t*>(second),
            .rbsp = reinterpret_cast<std::uint32_t*>(first),
            .slice_starts = pictures_.slice_starts[coded],
            .escaped = second,
            .packet = packet.data(),
            .host_totals = pictures_.host_totals[coded],
            .packet_room = static_cast<int>(packet.size()),
            .rbsp_room = static_cast<int>(max_rbsp_bytes(size_))};
  }

  std::shared_ptr<const StreamSyntax> syntax_;
  const Tools& tools_ = syntax_->tools();
  Geometry size_;
  Slicing slicing_{size_, tools_.slices};
  int round_size_;  ///< The most B pictures that this stream has in one round.
  ReferencePool references_;
  RoundMemory rounds_;
  PictureMemory pictures_;
};

}  // namespace

std::unique_ptr<BackendStream> open_stream(const StreamConfig& config,
                                           const std::shared_ptr<const StreamSyntax>& syntax) {
  return backend_of(config.settings.gpu)->open(config, [&](Pools& pools) {
    return std::make_unique<Coder>(pools, config, syntax);
  });
}

}  // namespace vpipe::gpu::h264
