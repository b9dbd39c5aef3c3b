#pragma once

#include <span>
#include <vector>

#include "gpu/backend/picture_coder.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/slab.hpp"

namespace vpipe::gpu {

/// A stream's packets in host memory. Pinning is slow, so a slot holds far less than the worst case, and a
/// packet that does not fit is fetched from the device when it is wanted.
class PacketRing {
 public:
  /// It fetches on `stream`, which has no other kind of work.
  PacketRing(Pool& mapped, const Geometry& size, std::size_t most_bytes, int gpu, int slots,
             cudaStream_t stream);

  /// Where the GPU writes the slices of picture `coded`, in coding order, if they fit.
  [[nodiscard]] std::span<std::uint8_t> slot(std::int64_t coded) const;

  /// Joins `prefix`, `sei` and the slices into a packet, which is valid until the next call. It blocks if it
  /// has to fetch the slices.
  [[nodiscard]] std::span<const std::uint8_t> assemble(std::int64_t coded,
                                                       std::span<const std::uint8_t> prefix,
                                                       std::span<const std::uint8_t> sei,
                                                       const CodedSlices& slices);

 private:
  void fetch(std::span<const std::uint8_t> on_device, std::uint8_t* to) const;

  Pool& pool_;
  int gpu_;
  int room_;
  std::size_t most_;
  cudaStream_t stream_;
  /// These are pinned when the stream opens, because pinning holds up every CUDA stream.
  Slab<std::uint8_t> slots_;
  Buffer<std::uint8_t> large_;         ///< Allocated for the first packet that does not fit.
  std::vector<std::uint8_t> spliced_;  ///< For a packet with a long SEI.
};

}  // namespace vpipe::gpu
