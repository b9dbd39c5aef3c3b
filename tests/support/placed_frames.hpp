#pragma once

// Painted frames in every kind of memory, and the pictures that the GPU makes of them.

#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/pool.hpp"
#include "tests/support/painted.hpp"
#include "vpipe/look_ahead.hpp"

namespace vpipe::test {

/// It owns the copies that its frames point to.
class PlacedFrames {
 public:
  Frame place(const Painted& painted, Memory memory) {
    Frame frame = painted.frame();
    if (memory == Memory::host) return frame;
    frame.memory = memory;
    frame.cuda_stream = stream_.cuda_stream();
    gpu::Pool& pool = memory == Memory::pinned ? pools_.mapped : pools_.device;
    for (int i = 0; i < 4; ++i) {
      const Bytes& plane = painted.planes[i];
      if (plane.empty()) continue;
      std::uint8_t* copy = copies_.emplace_back(pool.take<std::uint8_t>(plane.size())).get();
      gpu::check(cudaMemcpy(copy, plane.data(), plane.size(), cudaMemcpyDefault), "run a test");
      (i < 3 ? frame.planes[i] : frame.alpha).data = copy;
    }
    gpu::check(cudaStreamSynchronize(nullptr), "run a test");
    return frame;
  }

 private:
  gpu::Pools pools_;
  std::vector<gpu::Buffer<std::uint8_t>> copies_;
  DeviceStream stream_{0};
};

/// A look-ahead hands out its pictures as they were converted, and takes less time than an encoder.
inline std::vector<Bytes> converted_on_gpu(const std::vector<Frame>& frames, const VideoFormat& to) {
  LookAhead look_ahead(to, {.gpu = 0, .depth = 0, .pictures = true});
  for (const Frame& frame : frames) look_ahead.submit(frame);
  look_ahead.finish();
  std::vector<Bytes> pictures;
  while (const auto analysis = look_ahead.receive())
    pictures.push_back(packed(analysis->picture.value(), to.width, to.height));
  REQUIRE(pictures.size() == frames.size());
  return pictures;
}

}  // namespace vpipe::test
