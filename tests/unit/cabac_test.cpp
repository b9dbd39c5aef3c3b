// The parallel CABAC coder must write the serial one's bytes.

#include <algorithm>

#include "gpu/cabac/bin.hpp"
#include "src/base/bit_writer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/encoding.hpp"
#include "tests/support/lone_picture.hpp"
#include "tests/support/serial_cabac.hpp"

namespace vpipe::test {
namespace {

using gpu::Bin;
using gpu::bypass_bins;
using gpu::context_bin;

void code(Bin bin, SerialCabac& coder) {
  if (gpu::is_bypass(bin)) {
    for (int i = (bin >> gpu::kBypassCountShift) - 1; i >= 0; --i) coder.bypass((bin >> i & 1) != 0);
  } else if (bin / 2 == gpu::kTerminate) {
    coder.terminate(false);
  } else {
    coder.decision(bin / 2, bin % 2 != 0);
  }
}

void write_pcm(const LonePicture& picture, int index, SerialCabac& coder) {
  coder.terminate(true);
  coder.align(false);
  const int columns = picture.job().size.mb_width;
  for (int plane = 0; plane < 3; ++plane) {
    const int side = plane == 0 ? 16 : 8;
    for (int i = 0; i < side * side; ++i) {
      const std::uint8_t* row = picture.source()[plane].row(index / columns * side + i / side);
      coder.raw(std::max<int>(row[index % columns * side + i % side], 1), 8);
    }
  }
}

Bytes serial_bytes(const LonePicture& picture, const std::vector<MacroblockBins>& macroblocks) {
  const gpu::h264::PictureJob& job = picture.job();
  Bytes stream;
  for (int slice = 0; slice < job.slicing.count; ++slice) {
    SerialCabac coder(job.intra(), job.qp);
    coder.ue(job.slicing.first(slice));
    for (int i = 0; i < job.header.bits; ++i) coder.raw(job.header.bytes[i / 8] >> (7 - i % 8), 1);
    coder.ue(job.qp > 26 ? 2 * (job.qp - 26) - 1 : 2 * (26 - job.qp));
    coder.align(true);
    for (int i = job.slicing.first(slice); i < job.slicing.first(slice + 1); ++i) {
      for (const Bin bin : macroblocks[i].bins) code(bin, coder);
      if (macroblocks[i].pcm) write_pcm(picture, i, coder);
    }
    coder.terminate(true);
    stream.insert(stream.end(), {0, 0, 0, 1, job.header.nal_unit_header});
    append_escaped(coder.bytes(), stream);
  }
  return stream;
}

void require_equal(const Bytes& parallel, const Bytes& serial) {
  const std::size_t first_difference = std::ranges::mismatch(parallel, serial).in2 - serial.begin();
  REQUIRE(first_difference == serial.size());
  REQUIRE(parallel.size() == serial.size());
}

struct Shape {
  int columns = 40;
  int rows = 6;
  int slices = 1;
  PictureType type = PictureType::p;
  int qp = 30;
};

/// `make(index)` gives each macroblock's bins.
template <class Make>
void check_bins(const Shape& shape, Make make) {
  const Video video = make_video(Content::binary, 16 * shape.columns, 16 * shape.rows, 1, shape.qp);
  LonePicture picture(video, shape.type, shape.qp, shape.slices);
  std::vector<MacroblockBins> macroblocks;
  macroblocks.reserve(picture.job().size.macroblocks());
  for (int i = 0; i < picture.job().size.macroblocks(); ++i) macroblocks.push_back(make(i));
  require_equal(picture.code(macroblocks), serial_bytes(picture, macroblocks));
}

template <class Next>
MacroblockBins bins_from(int count, Next next) {
  MacroblockBins macroblock{std::vector<Bin>(count)};
  std::ranges::generate(macroblock.bins, next);
  return macroblock;
}

TEST_CASE("parallel CABAC equals serial on random bins", "[cabac]") {
  const int seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  Random random(seed);
  const Shape shape{random.between(1, 40), random.between(1, 24), std::max(random.between(-8, 8), 1),
                    std::array{PictureType::i, PictureType::p, PictureType::b}.at(seed % 3),
                    random.between(0, 51)};
  const int contexts = 1 + (gpu::kContexts - 1) / random.between(1, 8) / random.between(1, 8);
  const int surprise = 2 << random.between(0, 10);
  const int longest = 1 << random.between(1, 9);
  const auto next = [&] {
    const int kind = random.between(0, 8 * surprise);
    if (kind < 8) return bypass_bins(kind + 1, random.between(0, (2 << kind) - 1));
    if (kind % 16 == 8) return context_bin(gpu::kTerminate, false);
    const int context = random.between(0, random.between(0, contexts - 1));
    return context_bin(context, (context % 3 == 0) != (random.between(1, surprise) == 1));
  };
  check_bins(shape, [&](int) {
    const int most = random.between(0, 99) == 0 ? gpu::h264::kMaxMacroblockBins / 4 : longest;
    MacroblockBins macroblock = bins_from(random.between(0, most), next);
    macroblock.pcm = seed % 4 == 0 && random.between(0, 60) == 0;
    return macroblock;
  });
}

TEST_CASE("parallel CABAC equals serial on periodic bins, whose states never meet", "[cabac]") {
  const int period = GENERATE(2, 3, 4, 5, 8, 17);
  const int contexts = GENERATE(1, 7);
  CAPTURE(period, contexts);
  int i = 0;
  check_bins({}, [&](int) {
    return bins_from(301, [&] {
      ++i;
      return context_bin(i % contexts, i / contexts % period == 0);
    });
  });
}

TEST_CASE("parallel CABAC equals serial when tiles look far back for rare contexts", "[cabac]") {
  Random random(GENERATE(1, 2));
  // Each context is rarer than the one before, from hundreds of bins in a tile to almost none.
  check_bins({.columns = 40, .rows = 40, .type = PictureType::i}, [&](int) {
    return bins_from(200, [&] {
      int context = 0;
      while (context < 60 && random.between(0, 5) != 0) ++context;
      return context_bin(context, random.between(0, 1 + context % 4 * 6) == 0);
    });
  });
}

TEST_CASE("parallel CABAC equals serial with no LPS at all", "[cabac]") {
  const int count = GENERATE(2, 300);
  const SerialCabac fresh(false, Shape().qp);
  Random random(count);
  check_bins({.rows = count == 2 ? 40 : 6}, [&](int) {
    return bins_from(count, [&] {
      const int context = random.between(0, 40);
      return context_bin(context, fresh.most_probable(context));
    });
  });
}

TEST_CASE("parallel CABAC equals serial on bypass bins alone", "[cabac]") {
  const int mask = GENERATE(0, 0xff);
  const int ones = GENERATE(0, 0xff);
  Random random(1);
  check_bins({}, [&](int) {
    return bins_from(200, [&] { return bypass_bins(8, (random.between(0, 0xff) & mask) ^ ones); });
  });
}

TEST_CASE("blocks that escape parts of a picture agree on where the parts meet", "[cabac]") {
  const int seed = GENERATE(range(0, 4));
  Random random(seed);
  // A run of bypass zeros soon gives bytes of 0. The slices are several steps long for each of four blocks.
  check_bins({.rows = 20, .slices = 1 + seed, .type = PictureType::i}, [&](int) {
    return bins_from(random.between(0, 60 + 20 * seed), [&] {
      return bypass_bins(8, random.between(0, 2 << 2 * seed) == 0 ? random.between(0, 0xff) : 0);
    });
  });
}

TEST_CASE("parallel CABAC equals serial when a carry runs back through many tiles", "[cabac]") {
  const bool carries = GENERATE(false, true);
  SerialCabac steering(false, Shape().qp);
  int left = Shape().columns * Shape().rows * 150;
  check_bins({}, [&](int index) {
    return bins_from(150, [&] {
      const Bin bin = --left < 20  ? bypass_bins(1, carries ? 1 : 0)
                      : index == 0 ? context_bin(left % 5, left % 7 == 0)
                                   : bypass_bins(1, steering.undecided_bypass() ? 1 : 0);
      code(bin, steering);
      return bin;
    });
  });
  CHECK((steering.longest_carry() > 4 * gpu::kTileBins) == carries);
}

TEST_CASE("parallel CABAC equals serial round I_PCM", "[cabac]") {
  const int every = GENERATE(1, 2, 9, 10);
  const int slices = GENERATE(1, 3);
  Random random(every);
  // With 1, the ring of handovers goes round many times.
  check_bins({.columns = 10, .rows = every == 1 ? 54 : 6, .slices = slices}, [&](int index) {
    MacroblockBins macroblock = bins_from(random.between(0, 3), [&] {
      return random.between(0, 1) == 0 ? bypass_bins(1, 1) : context_bin(11, random.between(0, 4) == 0);
    });
    macroblock.pcm = index % every == every - 1;
    return macroblock;
  });
}

TEST_CASE("parallel CABAC equals serial on empty slices", "[cabac]") {
  const int slices = GENERATE(1, 2, 6);
  check_bins({.columns = GENERATE(1, 200), .slices = slices}, [](int) { return MacroblockBins(); });
}

TEST_CASE("parallel CABAC equals serial on the largest macroblocks", "[cabac]") {
  Random random(1);
  check_bins({.columns = 8}, [&](int index) {
    return bins_from(std::array{gpu::h264::kMaxMacroblockBins, 1023, 1024, 1025, 1, 7167, 1024}.at(index % 7),
                     [&] { return context_bin(random.between(227, 236), random.between(0, 40) != 0); });
  });
}

TEST_CASE("parallel CABAC equals serial on a key frame at QP 0, of 4K on a GPU", "[cabac]") {
  const int scale = probe_gpu(0).description.find("emulated") == std::string::npos ? 15 : 1;
  Video video = make_video(Content::flat, 256 * scale, 144 * scale, 1, 1);
  Random random(1);
  // Grain that grows from the top, as far as I_PCM.
  for (int i = 0; i < video.format.width * video.format.height; ++i) {
    const int grain = 2 + 24 * (i / video.format.width) / video.format.height;
    video.frames[0][i] =
        64 + i % video.format.width / 2 % 128 + random.between(-grain, grain) * (i % 256 < 32 ? 2 : 1);
  }
  LonePicture picture(video, PictureType::i, 0, GENERATE(1, 4));
  const std::vector<MacroblockBins> macroblocks = picture.binarise();
  const Bytes serial = serial_bytes(picture, macroblocks);
  CHECK(std::ranges::any_of(macroblocks, &MacroblockBins::pcm));
  std::size_t bins = 0;
  for (const MacroblockBins& macroblock : macroblocks) bins += macroblock.bins.size();
  CHECK(bins > static_cast<std::size_t>(gpu::h264::max_pooled_bins(picture.job().size)));
  require_equal(picture.code(macroblocks), serial);
  require_equal(picture.write_slices(), serial);
}

}  // namespace
}  // namespace vpipe::test
