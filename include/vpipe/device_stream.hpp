#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "vpipe/c/export.h"

namespace vpipe {

/// A CUDA stream, and device memory for the work on it. With these, code that links no CUDA can have another
/// library, such as FFmpeg, put frames on the GPU. Any thread.
class VPIPE_API DeviceStream {
 public:
  /// Starts CUDA device `gpu`, if nothing has yet. Throws `Error` if it is not usable.
  explicit DeviceStream(int gpu);

  DeviceStream(DeviceStream&& other) noexcept;
  DeviceStream& operator=(DeviceStream&& other) noexcept;
  ~DeviceStream();

  /// The `cudaStream_t`, which does not synchronise with the default stream.
  [[nodiscard]] void* cuda_stream() const;

  /// The device's primary `CUcontext`; null if it is emulated.
  [[nodiscard]] void* cuda_context() const;

  /// Uninitialised memory from the encoders' pool. Letting go of it waits for the stream's work.
  [[nodiscard]] std::shared_ptr<std::uint8_t> allocate(std::size_t bytes) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// While any thread captures a CUDA graph, CUDA by default ends that capture with an error as soon as another
/// thread queries, waits or allocates. This exempts the calling thread for as long as it exists. libvpipe
/// does so for its own calls; use it round those of a library that works on a `DeviceStream`.
class VPIPE_API RelaxedCapture {
 public:
  RelaxedCapture();
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture();

 private:
  int earlier_mode_ = 0;
};

}  // namespace vpipe
