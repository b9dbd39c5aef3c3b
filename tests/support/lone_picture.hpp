#pragma once

// One picture in device memory, on which a test runs the encoder's stages one by one.

#include <functional>
#include <vector>

#include "gpu/h264/common/stages.hpp"
#include "gpu/h264/intra/intra_plan.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "tests/support/videos.hpp"

namespace vpipe::test {

struct MacroblockBins {
  std::vector<gpu::Bin> bins{};
  bool pcm = false;
};

class LonePicture {
 public:
  /// Of the first frame of `video`, which must be whole macroblocks and outlive this.
  LonePicture(const Video& video, PictureType type, int qp, int slices);

  [[nodiscard]] const gpu::h264::PictureJob& job() const { return job_; }
  [[nodiscard]] const Picture& source() const { return source_; }

  /// The packet of these bins.
  Bytes code(const std::vector<MacroblockBins>& macroblocks);

  /// Codes it as an I picture, as far as its bins. `change` may alter each macroblock's plan.
  std::vector<MacroblockBins> binarise(const std::function<void(gpu::h264::IntraPlan&)>& change = {});
  /// After that: its packet, from a pool of bins that is as small as an encoder's.
  Bytes write_slices();

 private:
  /// Filled with junk.
  template <class T>
  T* take(std::size_t count);
  template <class T>
  T* upload(const std::vector<T>& values);
  template <class T>
  std::vector<T> download(const T* values, std::size_t count);

  gpu::h264::Pictures launch();
  void change_plans(const std::function<void(gpu::h264::IntraPlan&)>& change);
  Bytes packet();

  Picture source_;
  gpu::h264::PictureJob job_{};
  gpu::Pool pool_{gpu::Pool::Kind::device};
  std::vector<gpu::Buffer<std::byte>> memory_;
  gpu::CudaStream stream_ = gpu::make_stream();
  gpu::Timeline timeline_;
};

}  // namespace vpipe::test
