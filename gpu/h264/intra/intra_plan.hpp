#pragma once

// What `plan_intra` tells the wavefront about a macroblock.

#include <cstdint>

#include "gpu/h264/common/macroblock.hpp"

namespace vpipe::gpu::h264 {

/// The size of a macroblock's luma prediction.
enum class IntraSize { whole, blocks8x8, blocks4x4 };

/// How many modes of a block are coded side by side.
template <int kSide>
inline constexpr int kTrials = 16 / kSide;

struct alignas(4) Shortlist {
  std::uint16_t modes;  ///< Four bits for each trial, the likeliest first.
  /// Bit i is set if mode i takes the last trial's place when it is the predicted mode.
  std::uint16_t if_predicted;
};

/// A plan lies where the macroblock's `Levels` will.
struct IntraPlan {
  struct alignas(16) Header {
    IntraSize size;
    int whole_mode;  ///< The likeliest Intra 16x16 mode.
    /// Whether its edges may go out before it is known to fit, which rules out I_PCM.
    bool sends_early;
  };

  Header header;
  Shortlist shortlists[kLumaBlocks];  ///< An 8x8 block has that of its first 4x4 block.
};
static_assert(sizeof(IntraPlan) <= sizeof(Levels));

}  // namespace vpipe::gpu::h264
