#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "vpipe/c/export.h"
#include "vpipe/frame.hpp"
#include "vpipe/stage_jobs.hpp"

namespace vpipe {

inline constexpr int kMaxLookAheadDepth = 250;
inline constexpr double kMaxOffsetStrength = 8;

struct LookAheadSettings {
  std::optional<int> gpu{};  ///< The CUDA device. With none, it runs on the calling thread.
  /// How many later frames a frame's QP offsets take into account, and so wait for: 0 to
  /// `kMaxLookAheadDepth`. Each of them takes a little over 2 bytes of memory for each pixel.
  int depth = 32;
  /// How far a macroblock's QP falls each time that the number of frames which show it doubles: 0 to
  /// `kMaxOffsetStrength`.
  double strength = 2;
  int denoise = 0;                ///< As in `Settings`. The analysis is of the filtered pictures.
  bool pictures = false;          ///< Whether to hand out the filtered pictures.
  Memory results = Memory::host;  ///< With a GPU, this may be `Memory::device`.
};

/// What it points to is the look-ahead's, and valid until the next `receive`.
struct FrameAnalysis {
  std::int64_t frame = 0;  ///< Counted from 0.
  std::int64_t pts = 0;
  std::int64_t duration = 0;
  bool scene_cut = false;        ///< The first frame is never a cut.
  std::uint64_t inter_cost = 0;  ///< The sum of each macroblock's lesser cost.
  std::uint64_t intra_cost = 0;

  Memory memory = Memory::host;  ///< Where the macroblocks, the offsets and the picture lie.
  /// The macroblocks go row by row, and their number is (width + 15) / 16 times (height + 15) / 16.
  std::span<const MacroblockAnalysis> macroblocks{};
  /// MB-tree's offset for each macroblock, in the order that `Directions::qp_offsets` takes. None is above 0.
  std::span<const float> qp_offsets{};
  std::optional<Picture> picture{};  ///< With `LookAheadSettings::pictures`. It has the format's depth.
};

/// Analyses a video for another encoder: every frame submitted gives one `FrameAnalysis`, in the same order.
/// It runs the search and the MB-tree of vpipe's own encoder, as if each frame were a P picture. The results
/// are the same on a GPU and on the CPU, whenever they are received.
///
/// For the least delay, `receive` after each `submit` until there is nothing. For the most speed, receive
/// only while it is `full`, so that a GPU has batches to work on. Only one thread at a time may use it. A
/// call that throws `UsageError` changes nothing.
class VPIPE_API LookAhead {
 public:
  /// Throws `Error` if the format or the settings are not valid, or if the device is not usable.
  LookAhead(const VideoFormat& format, const LookAheadSettings& settings);

  LookAhead(LookAhead&& other) noexcept;
  LookAhead& operator=(LookAhead&& other) noexcept;
  /// Drops the frames not yet received, and blocks until the GPU has let go of them.
  ~LookAhead();

  /// Takes a frame of any format, which the caller may overwrite as its `Memory` says. A pinned frame must
  /// stay until its analysis is received. The call blocks only while 24 frames wait for the GPU or for their
  /// own CUDA stream. Throws `UsageError` if it is `full`.
  void submit(const Frame& frame);

  /// Whether a frame must be received before the next is submitted. It holds at most 24 more than its depth.
  [[nodiscard]] bool full() const;

  /// Says that no frame follows, so the last ones need wait no longer. Does not block.
  void finish();

  /// Blocks for the next frame's analysis. It is empty if that needs more frames, or if all have been
  /// received. Results on the device are complete. Work that is already queued on `cuda_stream`, a
  /// `cudaStream_t`, may still read those of the frame before.
  [[nodiscard]] std::optional<FrameAnalysis> receive(void* cuda_stream = nullptr);

  /// The bytes of GPU memory that it holds. The first frames of a format add to them.
  [[nodiscard]] std::size_t device_memory() const;

 private:
  struct State;
  [[nodiscard]] State& state() const;

  std::unique_ptr<State> state_;
};

}  // namespace vpipe
