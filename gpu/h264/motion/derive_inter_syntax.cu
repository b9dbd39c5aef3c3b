// Derives the shortest way to send each macroblock's final motion: as a skip, as direct, or with mvds.

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/motion/vector_prediction.cuh"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

/// Derives one macroblock's `InterSyntax`, in one thread.
template <int kLists>
class Derivation {
 public:
  VPIPE_DEVICE Derivation(const PictureJob& job, const MbPosition& pos) : job_(job), pos_(pos) {}

  VPIPE_DEVICE void run() const {
    const Macroblock& record = job_.macroblocks[pos_.index];
    const Motion motion = record.motion;
    InterSyntax& syntax = job_.syntax[pos_.index];
    syntax = {};
    if (!motion.at<kLists>(0).inter()) return;
    const int inferred = inferred_quadrants(motion);
    InterSyntax::Header header{shape_of<kLists>(motion), inferred == 15 && record.header.cbp == 0, 0, 0, 0};
    if (header.skipped || (kLists == 2 && (inferred == 15 || header.shape == Shape::p8x8)))
      header.direct = inferred;
#pragma unroll 1
    for (int i = 0; i < kLists * partition_count(header.shape) && header.direct != 15; ++i)
      send(i % kLists, i / kLists, header, syntax);
    syntax.header = header;
  }

 private:
  VPIPE_DEVICE Predictors predictors(int list, Shape shape, int partition) const {
    return predictors_of(shape, partition, [&](int x, int y) {
      const MotionVector* first = Cell{x, y}.in(job_.macroblocks, job_.size, pos_);
      return first != nullptr ? first[4 * list] : MotionVector::outside();
    });
  }

  /// Bit i is set if quadrant i moves as a skip would.
  VPIPE_DEVICE int inferred_quadrants(const Motion& motion) const {
    const int col_zero = job_.col_zero(pos_.index);
    const auto inferred =
        infer<kLists>([&](int list) { return predictors(list, Shape::p16x16, 0); }, col_zero);
    int quadrants = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      quadrants |= motion.at<kLists>(i) == inferred.applied((col_zero >> i & 1) != 0) ? 1 << i : 0;
    return quadrants;
  }

  VPIPE_DEVICE void send(int list, int partition, InterSyntax::Header& header, InterSyntax& syntax) const {
    const int first = first_quadrant(header.shape, partition);
    const MotionVector vector = job_.macroblocks[pos_.index].motion.lists[list][first];
    if (!vector.used() || (header.direct >> first & 1) != 0) return;
    const MotionVector predicted =
        predictors(list, header.shape, partition).predict(vector.reference(), header.shape, partition);
    const int quadrants = quadrants_of(header.shape, partition);
    header.sent |= InterSyntax::bit(list, first);
    if (vector.reference() != 0) header.far |= quadrants << 4 * list;
    const Word mvd = simt::permute(vector.x() - predicted.x(), vector.y() - predicted.y(), 0x5410);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if ((quadrants >> i & 1) != 0) word_at(reinterpret_cast<std::uint8_t*>(syntax.mvd[list][i])) = mvd;
    }
  }

  const PictureJob& job_;
  const MbPosition& pos_;
};

struct DeriveInterSyntax {
  static constexpr int kThreads = 128;
  static constexpr int kMinBlocks = 8;
  using Shared = NoSharedMemory;

  static constexpr int blocks(const PictureJob& job) { return divide_up(job.size.macroblocks(), kThreads); }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& /*shared*/) const {
    const int index = block * kThreads + simt::thread();
    if (index >= job.size.macroblocks()) return;
    if (index == 0) {
      *job.out.totals = {};
      job.out.totals->qp = job.slice_qp();
    }
    const MbPosition pos = MbPosition::at(index, job);
    job.type == PictureType::b ? Derivation<2>(job, pos).run() : Derivation<1>(job, pos).run();
  }
};

}  // namespace

void derive_inter_syntax(const Pictures& pictures) {
  launch(DeriveInterSyntax{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
