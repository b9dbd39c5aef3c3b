// Makes the CABAC bins of every macroblock at once. Contexts depend on syntax elements, never on the coder,
// so any macroblock can go first, and the bins go into the picture's pool in whatever order they finish.
//
// A block of threads takes a run of macroblocks, and lists their parts: a header, and each block of levels
// that is sent. A thread counts a part's bins, the counts place the parts, and then the thread writes them.

#include "gpu/h264/entropy/binarise.cuh"

#include "gpu/h264/common/pcm.cuh"
#include "gpu/h264/common/stages.hpp"
#include "gpu/runtime/kernel.cuh"

namespace vpipe::gpu::h264 {
namespace {

constexpr int kBinariserThreads = 128;
constexpr int kLongestRun = 64;

struct Part {
  std::uint8_t macroblock;  ///< It counts from the start of the run.
  std::uint8_t place;
};

/// The parts of a run of macroblocks. This struct is shared memory.
struct Parts {
  // Parts of one kind stand together, so that a warp's lanes take much the same path.
  enum Kind { header, luma, chroma };
  static constexpr int kKinds = 3;

  int counts[kKinds];
  Part lists[kKinds][kLongestRun * Levels::kChromaDc];

  VPIPE_DEVICE void add(Kind kind, int macroblock, std::uint32_t places) {
    if (places == 0) return;
    Part* next = lists[kind] + simt::atomic_add(&counts[kind], simt::population(places));
    while (places != 0)
      *next++ = {static_cast<std::uint8_t>(macroblock), static_cast<std::uint8_t>(take_last(places))};
  }

  /// Block-wide. Shares the parts out among the threads. Each kind starts on a new warp.
  template <class Visit>
  VPIPE_DEVICE void for_each(Visit visit) const {
    const int luma_start = (counts[header] + 31) & ~31;
    const int chroma_start = luma_start + ((counts[luma] + 31) & ~31);
#pragma unroll 1
    for (int i = simt::thread(); i < chroma_start + counts[chroma]; i += kBinariserThreads) {
      const Kind kind = i < luma_start ? header : i < chroma_start ? luma : chroma;
      const int index = i - (kind == header ? 0 : kind == luma ? luma_start : chroma_start);
      if (index < counts[kind]) visit(lists[kind][index]);
    }
  }
};

/// Binarises one run. This struct is its shared memory.
struct RunBinariser {
  Parts parts;
  /// By macroblock and place: first how many bins a part has, and then where they start among the
  /// macroblock's.
  std::int16_t bins[kLongestRun][kHeaderPart + 3];  // The last two stagger the banks.
  int firsts[kLongestRun];                          ///< See `BinRange::first`.

  /// Block-wide. The first `length` threads each look after a macroblock.
  VPIPE_DEVICE void run(const PictureJob& job, int start, int length) {
    if (simt::thread() < Parts::kKinds) parts.counts[simt::thread()] = 0;
    simt::sync_block();
    const int index = start + simt::thread();
    const std::uint32_t places = simt::thread() < length ? list_parts(MacroblockLayer(job, index)) : 0;
    simt::sync_block();
    count_parts(job, start);
    simt::sync_block();
    if (32 * warp() < length) place_parts(job, index, places);
    simt::sync_block();
    parts.for_each([&](Part part) { write_part(MacroblockLayer(job, start + part.macroblock), part); });
  }

 private:
  /// A skipped macroblock has a place of its own in the pool.
  static VPIPE_DEVICE void write_skip(const MacroblockLayer& mb) {
    const PictureJob& job = mb.job;
    Bin* const first = simt::global(job.out.bins) + kSkipBins * mb.pos.index;
    HeaderBins<BinWriter> header{mb, {first}};
    header.start();
    record(job, mb.pos.index,
           {kSkipBins * mb.pos.index, static_cast<std::int16_t>(header.out.next - first), 0});
  }

  /// Rate control gets the macroblock's size in bins, beyond those that a skip would have.
  static VPIPE_DEVICE void record(const PictureJob& job, int index, const BinRange& range) {
    job.out.bin_ranges[index] = range;
    if (job.sizes.macroblocks != nullptr)
      job.sizes.macroblocks[index] = maximum(range.count - kSkipBins, 0) + kPcmBits * range.pcm;
  }

  /// Returns a bit for the place of each part.
  VPIPE_DEVICE std::uint32_t list_parts(const MacroblockLayer& mb) {
    if (mb.inter.skipped) {
      write_skip(mb);
      return 0;
    }
    constexpr std::uint32_t kLumaPlaces = (1U << Levels::kChromaDc) - 1;
    const std::uint32_t places = sent_places(mb.header);
    parts.add(Parts::header, simt::thread(), 1U << kHeaderPart);
    parts.add(Parts::luma, simt::thread(), places & kLumaPlaces);
    parts.add(Parts::chroma, simt::thread(), places & ~kLumaPlaces);
    return places | 1U << kHeaderPart;
  }

  VPIPE_DEVICE void count_parts(const PictureJob& job, int start) {
    int merged = 0;
    parts.for_each([&](Part part) {
      const BinCounter counter = count_bins(MacroblockLayer(job, start + part.macroblock), part.place);
      bins[part.macroblock][part.place] = static_cast<std::int16_t>(counter.count);
      merged += counter.merged;
    });
    merged = simt::group_sum<32>(merged);
    if (lane() == 0 && merged != 0) simt::atomic_add(&job.out.totals->bins, merged);
  }

  /// Replaces the counts of this thread's macroblock with starts, and returns their sum.
  VPIPE_DEVICE int sum_counts(std::uint32_t places) {
    std::int16_t* const own = bins[simt::thread()];
    int sum = own[kHeaderPart];
    own[kHeaderPart] = 0;
    for_each_bit(places ^ 1U << kHeaderPart, [&](int place) {
      const int count = own[place];
      own[place] = static_cast<std::int16_t>(sum);
      sum += count;
    });
    return sum;
  }

  /// Warp-wide. Takes room in the pool for the warp's macroblocks.
  VPIPE_DEVICE void place_parts(const PictureJob& job, int index, std::uint32_t places) {
    const int count = places != 0 ? sum_counts(places) : 0;
    const int through = simt::group_inclusive_sum<32>(count);
    const int taken =
        lane() == 31 && through != 0 ? simt::atomic_add(&job.out.totals->pooled_bins, through) : 0;
    const int end = kSkipBins * job.size.macroblocks() + simt::shuffle(taken, 31) + through;
    if (places == 0) return;
    const bool is_pcm = job.macroblocks[index].header.kind == MbKind::pcm;
    if (is_pcm) simt::atomic_add(&job.out.totals->pcm_units, 1);
    firsts[simt::thread()] = end <= job.out.bin_room ? end - count : -1;
    record(job, index, {firsts[simt::thread()], static_cast<std::int16_t>(count), is_pcm});
  }

  VPIPE_DEVICE void write_part(const MacroblockLayer& mb, Part part) const {
    const int first = firsts[part.macroblock];
    if (first >= 0)
      write_bins(mb, part.place, simt::global(mb.job.out.bins) + first + bins[part.macroblock][part.place]);
  }
};

struct Binarise {
  static constexpr int kThreads = kBinariserThreads;
  static constexpr int kMinBlocks = 8;
  using Shared = RunBinariser;

  /// A run has about as many parts as the block has threads.
  static constexpr int run_length(const PictureJob& job) {
    return job.type == PictureType::i   ? kLongestRun / 4
           : job.type == PictureType::p ? kLongestRun / 2
                                        : kLongestRun;
  }
  static constexpr int blocks(const PictureJob& job) {
    return job.cabac ? divide_up(job.size.macroblocks(), run_length(job)) : 0;
  }

  VPIPE_DEVICE void run(const PictureJob& job, int block, Shared& binariser) const {
    const int start = block * run_length(job);
    binariser.run(job, start, minimum(run_length(job), job.size.macroblocks() - start));
  }
};

}  // namespace

void binarise(const Pictures& pictures) {
  launch(Binarise{}, &StageTimes::entropy_us, pictures);
}

}  // namespace vpipe::gpu::h264
