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
    for (int i = 0; i < 4; ++i) {
      if (!painted.planes[i].empty())
        (i < 3 ? frame.planes[i] : frame.alpha).data = copy_of(painted.planes[i], memory);
    }
    return frame;
  }

  /// One of a video's pictures, as a frame with no format.
  Frame place(const Video& video, std::size_t index, Memory memory) {
    Frame frame{video.picture(index), static_cast<std::int64_t>(index), memory, stream_.cuda_stream()};
    if (memory == Memory::host) return frame;
    const std::uint8_t* copy = copy_of(video.frames[index], memory);
    for (Plane& plane : frame.planes) plane.data = copy + (plane.data - video.frames[index].data());
    return frame;
  }

  /// A copy in pinned or device memory.
  const std::uint8_t* copy_of(const Bytes& bytes, Memory memory) {
    gpu::Pool& pool = memory == Memory::pinned ? pools_.mapped : pools_.device;
    std::uint8_t* copy = copies_.emplace_back(pool.take<std::uint8_t>(bytes.size())).get();
    gpu::check(cudaMemcpy(copy, bytes.data(), bytes.size(), cudaMemcpyDefault), "run a test");
    gpu::check(cudaStreamSynchronize(nullptr), "run a test");
    return copy;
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
    pictures.push_back(packed(analysis->picture.value(), to));
  REQUIRE(pictures.size() == frames.size());
  return pictures;
}

}  // namespace vpipe::test
