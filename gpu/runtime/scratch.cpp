#include "gpu/runtime/scratch.hpp"

#include <algorithm>

namespace vpipe::gpu {
namespace {

/// Claims add up only to this, which holds seven mini-GOPs at 1080p. More work in flight would be no faster.
constexpr std::size_t kEnoughScratch = 870'000'000;

}  // namespace

Scratch::Claim::Claim(Scratch& scratch, std::size_t block_bytes, int blocks)
    : scratch_(scratch), block_bytes_(block_bytes), blocks_(blocks) {
  scratch_.add(*this);
}

Scratch::Claim::~Claim() {
  scratch_.remove(*this);
}

std::size_t Scratch::Claim::held() const {
  const std::lock_guard lock(scratch_.mutex_);
  std::size_t bytes = 0;
  for (const Chunk& chunk : scratch_.chunks_) bytes += chunk.owner == this ? chunk.bytes : 0;
  return bytes;
}

/// The size of the chunk that `claim` lacks: for its own blocks, or for its part of what all claims add up
/// to.
std::size_t Scratch::shortfall(const Claim& claim) const {
  std::size_t total = 0;
  std::size_t fitting = 0;
  for (const Chunk& chunk : chunks_) {
    if (chunk.owner == nullptr) continue;
    total += chunk.bytes;
    fitting += chunk.bytes / claim.block_bytes_;
  }
  const std::size_t goal = std::max(std::min(claimed_, kEnoughScratch), total);
  const std::size_t own = claim.blocks_ - std::min(fitting, claim.blocks_);
  return std::clamp((goal - total) / claim.block_bytes_, own, claim.blocks_) * claim.block_bytes_;
}

void Scratch::add(const Claim& claim) {
  std::unique_lock lock(mutex_);
  claims_.push_back(&claim);
  claimed_ += claim.bytes();
  const std::size_t bytes = shortfall(claim);
  if (bytes == 0) return;
  lock.unlock();
  try {
    Chunk chunk{pool_.take<std::byte>(bytes), bytes, &claim};
    const std::lock_guard again(mutex_);
    chunks_.push_back(std::move(chunk));
  } catch (...) {
    remove(claim);
    throw;
  }
}

/// A claim that would lack memory without the chunk, or null.
const Scratch::Claim* Scratch::heir_to(const Chunk& chunk) const {
  const Claim* last = nullptr;
  for (const Claim* claim : claims_) {
    // Claims of one shape lack the same, and a thousand simulators' are of a few shapes.
    if (last != nullptr && last->block_bytes_ == claim->block_bytes_ && last->blocks_ == claim->blocks_)
      continue;
    if (claim->block_bytes_ <= chunk.bytes && shortfall(*claim) > 0) return claim;
    last = claim;
  }
  return nullptr;
}

void Scratch::remove(const Claim& claim) {
  const std::lock_guard lock(mutex_);
  std::erase(claims_, &claim);
  claimed_ -= claim.bytes();
  for (Chunk& chunk : chunks_) {
    if (chunk.owner != &claim) continue;
    chunk.owner = nullptr;
    chunk.owner = heir_to(chunk);
  }
  free_unowned();
}

void Scratch::free_unowned() {
  chunks_.remove_if([](const Chunk& chunk) { return chunk.owner == nullptr && chunk.taken.empty(); });
}

std::byte* Scratch::take(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  for (Chunk& chunk : chunks_) {
    if (chunk.owner == nullptr) continue;
    std::size_t first = 0;
    auto next = chunk.taken.begin();
    for (; next != chunk.taken.end() && next->first - first < bytes; ++next) first = next->end;
    if (first + bytes > chunk.bytes) continue;
    chunk.taken.insert(next, {first, first + bytes});
    return chunk.memory.get() + first;
  }
  return nullptr;
}

void Scratch::give_back(const std::byte* block) {
  const std::lock_guard lock(mutex_);
  for (Chunk& chunk : chunks_)
    std::erase_if(chunk.taken, [&](const Block& taken) { return chunk.memory.get() + taken.first == block; });
  free_unowned();
}

}  // namespace vpipe::gpu
