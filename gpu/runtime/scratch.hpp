#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <vector>

#include "gpu/runtime/pool.hpp"

namespace vpipe::gpu {

/// The working memory of the mini-GOPs that a GPU is encoding, which all its video streams share. It grows
/// only when a stream opens, and only until there is enough to fill the GPU. Any thread may call it.
class Scratch {
 public:
  /// While this lives, the scratch memory has room for `blocks` blocks of `block_bytes` at once.
  class Claim {
   public:
    /// Throws `Error` if the GPU has no memory for that.
    Claim(Scratch& scratch, std::size_t block_bytes, int blocks);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// The bytes that count as this claim's: those that it added, and those that closed claims left to it.
    [[nodiscard]] std::size_t held() const;

   private:
    friend Scratch;

    [[nodiscard]] std::size_t bytes() const { return block_bytes_ * blocks_; }

    Scratch& scratch_;
    std::size_t block_bytes_;
    std::size_t blocks_;
  };

  /// Sizes of blocks are multiples of this.
  static constexpr std::size_t kAlignment = 256;

  explicit Scratch(Pool& device) : pool_(device) {}

  /// Returns null if there is no room until other blocks come back. It never allocates on the device.
  [[nodiscard]] std::byte* take(std::size_t bytes);
  void give_back(const std::byte* block);

 private:
  struct Block {
    std::size_t first;
    std::size_t end;
  };

  struct Chunk {
    Buffer<std::byte> memory;
    std::size_t bytes;
    const Claim* owner;          ///< Null if the chunk is to be freed when its last block comes back.
    std::vector<Block> taken{};  ///< In the order of their addresses.
  };

  [[nodiscard]] std::size_t shortfall(const Claim& claim) const;
  [[nodiscard]] const Claim* heir_to(const Chunk& chunk) const;
  void add(const Claim& claim);
  void remove(const Claim& claim);
  void free_unowned();

  Pool& pool_;
  mutable std::mutex mutex_;  ///< Never held in a CUDA call.
  std::list<Chunk> chunks_;
  std::vector<const Claim*> claims_;
  std::size_t claimed_ = 0;  ///< The bytes of all claims.
};

/// Hands out the arrays of a block of scratch memory, one after another. With no block, it only counts bytes.
class Carver {
 public:
  explicit Carver(std::byte* block = nullptr) : block_(block) {}

  /// Returns null for an empty array.
  template <class T>
  T* take(std::size_t count) {
    T* const array = block_ != nullptr && count > 0 ? reinterpret_cast<T*>(block_ + bytes_) : nullptr;
    bytes_ += (count * sizeof(T) + Scratch::kAlignment - 1) / Scratch::kAlignment * Scratch::kAlignment;
    return array;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::byte* block_;
  std::size_t bytes_ = 0;
};

}  // namespace vpipe::gpu
