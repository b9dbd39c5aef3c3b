#include "gpu/backend/packet_ring.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace vpipe::gpu {
namespace {

/// The slices lie this far into their buffer, and the parameter sets and SEI go just before them.
constexpr std::size_t kPrefixRoom = 1024;

/// A quarter of the raw picture, 3 bits a pixel, which few key frames reach. A multiple of 16.
constexpr int kSlotBytesPerMacroblock = 96;

/// The size of the slices in the packet.
std::size_t bytes_of(const CodedSlices& slices) {
  return slices.on_device.size() + std::size_t{3} * slices.zero_words;
}

}  // namespace

PacketRing::PacketRing(Pool& mapped, const Geometry& size, std::size_t most_bytes, int slots)
    : pool_(mapped),
      room_(kSlotBytesPerMacroblock * size.macroblocks()),
      most_(most_bytes),
      slots_(mapped, slots, kPrefixRoom + room_),
      fetched_(slots) {}

std::span<std::uint8_t> PacketRing::slot(std::int64_t coded) const {
  return {slots_[coded] + kPrefixRoom, static_cast<std::size_t>(room_)};
}

bool PacketRing::overflows(const CodedSlices& slices) const {
  return bytes_of(slices) > static_cast<std::size_t>(room_) && bytes_of(slices) <= most_;
}

/// The buffers have few sizes, so that the pool can hand out again those of earlier packets.
void PacketRing::fetch(std::int64_t coded, const CodedSlices& slices, cudaStream_t stream) {
  Fetched& fetched = fetched_[coded % fetched_.size()];
  try {
    fetched.buffer = pool_.take<std::uint8_t>(kPrefixRoom + std::min(std::bit_ceil(bytes_of(slices)), most_));
  } catch (const std::exception&) {
    fetched.error = std::current_exception();
    return;
  }
  check(cudaMemcpyAsync(&fetched.buffer[kPrefixRoom], slices.on_device.data(), slices.on_device.size(),
                        cudaMemcpyDeviceToHost, stream),
        "copy a packet out");
}

std::span<const std::uint8_t> PacketRing::assemble(std::int64_t coded, std::span<const std::uint8_t> prefix,
                                                   std::span<const std::uint8_t> sei,
                                                   const CodedSlices& slices) {
  const auto [on_device, zero_words] = slices;
  if (on_device.empty() || bytes_of(slices) > most_)
    throw Error("a picture is larger than any that the standard allows");
  lent_ = std::exchange(fetched_[coded % fetched_.size()], {});
  if (lent_.error) std::rethrow_exception(lent_.error);
  std::uint8_t* const first = lent_.buffer ? &lent_.buffer[kPrefixRoom] : slot(coded).data();
  std::uint8_t* end = first + on_device.size();
  for (int i = 0; i < 3 * zero_words; ++i) *end++ = i % 3 == 2 ? 3 : 0;
  if (prefix.size() + sei.size() <= kPrefixRoom)
    return {std::ranges::copy_backward(prefix, std::ranges::copy_backward(sei, first).out).out, end};
  spliced_.assign(prefix.begin(), prefix.end());
  spliced_.insert(spliced_.end(), sei.begin(), sei.end());
  spliced_.insert(spliced_.end(), first, end);
  return spliced_;
}

}  // namespace vpipe::gpu
