#pragma once

// The seam between the GPU backend and a codec.

#include <span>

#include "gpu/ratecontrol/attempt.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "src/lookahead/block_data.hpp"
#include "src/plan/picture_plan.hpp"

namespace vpipe::gpu {

/// Where a picture stands in its mini-GOP, in coding order.
struct MiniGopPlace {
  int size;        ///< The pictures in the mini-GOP.
  int index;       ///< 0 for the anchor.
  int references;  ///< How many B pictures before it are references.
  int in_round;    ///< How many pictures before it share its round.
};

/// What the backend gives a codec for one picture. The memory is on the device, and is the picture's own
/// until its batch is done.
struct PictureToCode {
  const PicturePlan& plan;
  MiniGopPlace place;
  std::byte* scratch;  ///< The whole mini-GOP's block, which has `PictureCoder::scratch_bytes`.

  Yuv source;
  const BlockCost* costs;                   ///< The block search's matches with the frame before.
  const LookAheadBlock* look_ahead_blocks;  ///< Null with no look-ahead.
  std::uint8_t* qps;                        ///< See gpu/ratecontrol/qp_map.hpp. Null if all have the plan's.
  const AttemptPlan* rate;                  ///< Null unless the rate is controlled.

  // The codec fills these.
  CodedSizes sizes;
  Yuv reconstruction;              ///< Has no data if the backend does not read it.
  std::span<std::uint8_t> packet;  ///< In mapped memory. Slices that do not fit stay on the device.

  // In a stream of more than 8 bits, these take the places of `source` and `reconstruction`.
  DeepYuv deep_source{};
  DeepYuv deep_reconstruction{};
};

/// A picture's slices, once its batch is done.
struct CodedSlices {
  std::span<const std::uint8_t>
      on_device;   ///< They lie in scratch memory, so only the size lasts past the batch.
  int zero_words;  ///< How many cabac_zero_words must follow them.
};

class EncodeBatch;

/// A codec's part of one video stream on a GPU: its references, its jobs and its kernels.
class PictureCoder {
 public:
  PictureCoder() = default;
  PictureCoder(const PictureCoder&) = delete;
  PictureCoder& operator=(const PictureCoder&) = delete;
  virtual ~PictureCoder() = default;

  // These are for the control thread.

  /// Packs the codec's job for every picture of `batch`, and launches their stages. A batch may mix video
  /// streams of one codec, and only the first picture's coder gets this call. The codec also launches the
  /// shared stages, because they fall between its own: `map_qps`, `round_qps`, `filter_in_time`, `plan_rate`
  /// and `check_size`. The call comes again until the batch `has_coded_all`.
  virtual void enqueue(EncodeBatch& batch) = 0;
  /// Is told that a picture's batch is done, and returns the QP of its slices.
  virtual int retire(const PicturePlan& plan) = 0;

  // These are for any thread.

  /// The NAL units that go before the picture's SEI and slices, such as parameter sets.
  [[nodiscard]] virtual std::span<const std::uint8_t> prefix(const PicturePlan& plan) const = 0;
  [[nodiscard]] virtual CodedSlices slices(const PicturePlan& plan) const = 0;
  /// The working memory of a mini-GOP of that many pictures, as a multiple of `Scratch::kAlignment`.
  [[nodiscard]] virtual std::size_t scratch_bytes(int mini_gop_size) const = 0;
  /// The most bytes that one picture's slices can take.
  [[nodiscard]] virtual std::size_t max_slice_bytes() const = 0;
};

}  // namespace vpipe::gpu
