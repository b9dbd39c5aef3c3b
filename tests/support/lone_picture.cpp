#include "tests/support/lone_picture.hpp"

#include <cstring>

#include "gpu/h264/encode_picture.hpp"
#include "gpu/h264/intra/stages.hpp"

namespace vpipe::test {

using namespace gpu;
using namespace gpu::h264;

template <class T>
T* LonePicture::take(std::size_t count) {
  void* memory = memory_.emplace_back(pool_.take<std::byte>(count * sizeof(T))).get();
  check(cudaMemsetAsync(memory, 0x5a, count * sizeof(T), stream_.get()), "fill memory");
  return static_cast<T*>(memory);
}

template <class T>
T* LonePicture::upload(const std::vector<T>& values) {
  T* memory = take<T>(values.size());
  check(cudaMemcpyAsync(memory, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice,
                        stream_.get()),
        "copy");
  check(cudaStreamSynchronize(stream_.get()), "copy");
  return memory;
}

template <class T>
std::vector<T> LonePicture::download(const T* values, std::size_t count) {
  std::vector<T> copy(count);
  check(cudaMemcpyAsync(copy.data(), values, count * sizeof(T), cudaMemcpyDeviceToHost, stream_.get()),
        "copy");
  check(cudaStreamSynchronize(stream_.get()), "run the kernels");
  return copy;
}

LonePicture::LonePicture(const Video& video, PictureType type, int qp, int slices)
    : source_(video.picture(0)) {
  const Geometry size(video.format.width, video.format.height);
  timeline_.ring = upload(std::vector<Span>(kSpanRing));
  job_.size = size;
  job_.slicing = {size, slices};
  job_.type = type;
  job_.cabac = job_.transform_8x8 = true;
  job_.qp = qp;
  job_.lambda_share = 256;
  job_.source = Yuv(upload(video.frames[0]), size);
  job_.header = {0x65, {0xb4, 0x80}, 9 + qp % 8};
  job_.out.totals = take<SliceTotals>(1);
  job_.out.bin_ranges = take<BinRange>(size.macroblocks());
  job_.out.tiles = take<TileRecord>(size.macroblocks() + 1);
  job_.out.handovers = take<Handover>(handover_slots(size));
  job_.out.digits = take<std::uint32_t>(max_rbsp_bytes(size) / 2);
  job_.out.rbsp = take<std::uint32_t>(max_rbsp_bytes(size) / 4);
  job_.out.rbsp_room = static_cast<int>(max_rbsp_bytes(size));
  job_.out.slice_starts = take<int>(job_.slicing.count);
  job_.out.escaped = take<std::uint8_t>(max_escaped_bytes(size));
  job_.out.host_totals = take<SliceTotals>(1);
}

Pictures LonePicture::launch() {
  return {&job_, upload(std::vector{job_}), 0, 1, stream_.get(), &timeline_};
}

Bytes LonePicture::packet() {
  return download(job_.out.escaped, download(job_.out.host_totals, 1)[0].bytes);
}

Bytes LonePicture::code(const std::vector<MacroblockBins>& macroblocks) {
  std::vector<Bin> bins(kSkipBins * macroblocks.size());
  std::vector<BinRange> ranges;
  SliceTotals totals{};
  for (const auto& [own, pcm] : macroblocks) {
    ranges.push_back({static_cast<int>(bins.size()), static_cast<std::int16_t>(own.size()), pcm});
    bins.insert(bins.end(), own.begin(), own.end());
    totals.pooled_bins += static_cast<int>(own.size());
    totals.pcm_units += pcm ? 1 : 0;
  }
  job_.out.bins = upload(bins);
  job_.out.bin_room = static_cast<int>(bins.size());
  job_.out.bin_ranges = upload(ranges);
  job_.out.totals = upload(std::vector{totals});
  const Pictures pictures = launch();

  write_cabac(pictures);
  escape_slices(pictures);
  return packet();
}

void LonePicture::change_plans(const std::function<void(IntraPlan&)>& change) {
  std::vector<Levels> places = download(job_.levels, job_.size.macroblocks());
  for (Levels& place : places) {
    IntraPlan plan{};
    std::memcpy(&plan, &place, sizeof(plan));
    change(plan);
    std::memcpy(&place, &plan, sizeof(plan));
  }
  job_.levels = upload(places);
}

std::vector<MacroblockBins> LonePicture::binarise(const std::function<void(IntraPlan&)>& change) {
  const int count = job_.size.macroblocks();
  job_.fields[0] = job_.fields[1] = take<FieldEntry>(count);
  job_.wavefront = {take<int>(Wavefront::ints(job_.size)), count};
  job_.macroblocks = take<Macroblock>(count);
  job_.levels = take<Levels>(count);
  job_.unfiltered = Yuv(take<std::uint8_t>(job_.size.picture_bytes()), job_.size);
  job_.syntax = take<InterSyntax>(count);
  job_.out.bin_room = kMaxMacroblockBins * count;
  job_.out.bins = take<Bin>(job_.out.bin_room);
  order_intra(launch(), Pass::all);
  plan_intra(launch(), Pass::all);
  if (change) change_plans(change);
  const Pictures pictures = launch();
  code_planned_intra(pictures, Pass::all);
  derive_inter_syntax(pictures);
  gpu::h264::binarise(pictures);

  const auto bins = download(job_.out.bins, kSkipBins * count + download(job_.out.totals, 1)[0].pooled_bins);
  std::vector<MacroblockBins> macroblocks;
  for (const auto& [first, length, pcm] : download(job_.out.bin_ranges, count))
    macroblocks.push_back({{bins.begin() + first, bins.begin() + first + length}, pcm != 0});
  return macroblocks;
}

Bytes LonePicture::write_slices() {
  job_.out.bin_room = max_pooled_bins(job_.size);
  job_.out.bins = take<Bin>(job_.out.bin_room);
  gpu::h264::write_slices(launch());
  return packet();
}

}  // namespace vpipe::test
