#pragma once

// The seam between the GPU backend and a codec.

#include <span>

#include "gpu/ratecontrol/attempt.hpp"
#include "src/image/block_costs.hpp"
#include "src/image/image.hpp"
#include "src/lookahead/block_data.hpp"
#include "src/plan/picture_plan.hpp"

namespace vpipe::gpu {

/// A batch's B pictures and its slices are long chains of kernels on few warps. So this many batches run them
/// side by side, each on a CUDA stream and in scratch memory of its own.
inline constexpr int kSideStreams = 4;

/// What the backend gives a codec for one picture. The memory is on the device, and is the picture's own
/// until its packet is released.
struct PictureToCode {
  const PicturePlan& plan;
  int side_stream;  ///< Which of the `kSideStreams` its batch has.
  int place;        ///< How many pictures of its own video stream stand before it in its round.

  Yuv source;
  const BlockCost* costs;                   ///< The block search's matches with the frame before.
  const LookAheadBlock* look_ahead_blocks;  ///< Null with no look-ahead.
  std::uint8_t* qps;        ///< Each macroblock's, and then the slice's. Null if all have the plan's.
  const AttemptPlan* rate;  ///< Null unless the rate is controlled.

  // The codec fills these.
  CodedSizes sizes;
  Yuv reconstruction;
  std::span<std::uint8_t> packet;  ///< In mapped memory. Slices that do not fit stay on the device.
};

/// A picture's slices, once its batch is done.
struct CodedSlices {
  std::span<const std::uint8_t> on_device;
  int zero_words;  ///< How many cabac_zero_words must follow them.
};

class EncodeBatch;

/// A codec's part of one video stream on a GPU: its working memory, its references and its kernels.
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
  /// and `check_size`.
  virtual void enqueue(EncodeBatch& batch) = 0;
  /// Is told that a picture's batch is done, and returns the QP of its slices.
  virtual int retire(const PicturePlan& plan) = 0;

  // These are for any thread.

  /// The NAL units that go before the picture's SEI and slices, such as parameter sets.
  [[nodiscard]] virtual std::span<const std::uint8_t> prefix(const PicturePlan& plan) const = 0;
  [[nodiscard]] virtual CodedSlices slices(const PicturePlan& plan) const = 0;
  /// The most bytes that one picture's slices can take.
  [[nodiscard]] virtual std::size_t max_slice_bytes() const = 0;
};

}  // namespace vpipe::gpu
