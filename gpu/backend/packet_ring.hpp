#pragma once

#include <exception>
#include <span>
#include <vector>

#include "gpu/backend/picture_coder.hpp"
#include "gpu/runtime/owners.hpp"
#include "gpu/runtime/slab.hpp"

namespace vpipe::gpu {

/// A stream's packets in host memory. Pinning is slow, so a slot holds far less than the worst case, and a
/// packet that does not fit is fetched from the device into a buffer of its own.
class PacketRing {
 public:
  PacketRing(Pool& mapped, const Geometry& size, std::size_t most_bytes, int slots);

  /// Where the GPU writes the slices of picture `coded`, in coding order, if they fit.
  [[nodiscard]] std::span<std::uint8_t> slot(std::int64_t coded) const;

  /// Whether the slices need `fetch`.
  [[nodiscard]] bool overflows(const CodedSlices& slices) const;
  /// Queues their copy on `stream`. If there is no memory for it, `assemble` throws that error.
  void fetch(std::int64_t coded, const CodedSlices& slices, cudaStream_t stream);

  /// Joins `prefix`, `sei` and the slices into a packet, which is valid until the next call.
  [[nodiscard]] std::span<const std::uint8_t> assemble(std::int64_t coded,
                                                       std::span<const std::uint8_t> prefix,
                                                       std::span<const std::uint8_t> sei,
                                                       const CodedSlices& slices);

 private:
  struct Fetched {
    Buffer<std::uint8_t> buffer{};
    std::exception_ptr error{};
  };

  Pool& pool_;
  int room_;
  std::size_t most_;
  /// These are pinned when the stream opens, because pinning holds up every CUDA stream.
  Slab<std::uint8_t> slots_;
  std::vector<Fetched> fetched_;       ///< For each slot.
  Fetched lent_;                       ///< What the last packet points into, if it was fetched.
  std::vector<std::uint8_t> spliced_;  ///< For a packet with a long SEI.
};

}  // namespace vpipe::gpu
