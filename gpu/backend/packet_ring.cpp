#include "gpu/backend/packet_ring.hpp"

#include <algorithm>
#include <thread>

namespace vpipe::gpu {
namespace {

/// The slices lie this far into their buffer, and the parameter sets and SEI go just before them.
constexpr std::size_t kPrefixRoom = 1024;

/// A quarter of the raw picture, 3 bits a pixel, which few key frames reach. A multiple of 16.
constexpr int kSlotBytesPerMacroblock = 96;

}  // namespace

PacketRing::PacketRing(Pool& mapped, const Geometry& size, std::size_t most_bytes, int gpu, int slots,
                       cudaStream_t stream)
    : pool_(mapped),
      gpu_(gpu),
      room_(kSlotBytesPerMacroblock * size.macroblocks()),
      most_(most_bytes),
      stream_(stream),
      slots_(mapped, slots, kPrefixRoom + room_) {}

std::span<std::uint8_t> PacketRing::slot(std::int64_t coded) const {
  return {slots_[coded] + kPrefixRoom, static_cast<std::size_t>(room_)};
}

std::span<const std::uint8_t> PacketRing::assemble(std::int64_t coded, std::span<const std::uint8_t> prefix,
                                                   std::span<const std::uint8_t> sei,
                                                   const CodedSlices& slices) {
  const auto [on_device, zero_words] = slices;
  const std::size_t bytes = on_device.size() + std::size_t{3} * zero_words;
  if (on_device.empty() || bytes > most_)
    throw Error("a picture is larger than any that the standard allows");
  const bool fits = bytes <= static_cast<std::size_t>(room_);
  if (!fits && !large_) large_ = pool_.take<std::uint8_t>(kPrefixRoom + most_);
  std::uint8_t* const first = fits ? slot(coded).data() : &large_[kPrefixRoom];
  if (!fits) fetch(on_device, first);
  std::uint8_t* end = first + on_device.size();
  for (int i = 0; i < 3 * zero_words; ++i) *end++ = i % 3 == 2 ? 3 : 0;
  if (prefix.size() + sei.size() <= kPrefixRoom)
    return {std::ranges::copy_backward(prefix, std::ranges::copy_backward(sei, first).out).out, end};
  spliced_.assign(prefix.begin(), prefix.end());
  spliced_.insert(spliced_.end(), sei.begin(), sei.end());
  spliced_.insert(spliced_.end(), first, end);
  return spliced_;
}

void PacketRing::fetch(std::span<const std::uint8_t> on_device, std::uint8_t* to) const {
  with_device(gpu_, [&] {
    check(cudaMemcpyAsync(to, on_device.data(), on_device.size(), cudaMemcpyDeviceToHost, stream_),
          "copy a packet out");
    // Streams share hardware queues, so a synchronise could wait for ever behind a kernel that hangs.
    cudaError_t status = query(stream_);
    for (; status == cudaErrorNotReady && !pool_.abandoned(); status = query(stream_))
      std::this_thread::yield();
    check(status, "copy a packet out");
  });
}

}  // namespace vpipe::gpu
