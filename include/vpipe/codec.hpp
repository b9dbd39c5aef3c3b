#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "vpipe/c/export.h"
#include "vpipe/directions.hpp"
#include "vpipe/frame.hpp"
#include "vpipe/settings.hpp"
#include "vpipe/stats.hpp"

namespace vpipe {

/// One picture from a `Codec`. What it points to stays valid until the next call on that codec.
struct CodedPicture {
  std::span<const std::uint8_t> data{};
  std::int64_t frame = 0;  ///< The number that `send_timed` gave it.
  bool keyframe = false;
  PictureType type = PictureType::i;
  std::optional<int> qp{};
  /// What a decoder makes of it. `Settings::statistics` takes the PSNR from this.
  std::optional<Picture> reconstruction{};
  /// From a codec that reorders: its place in coding order, less the most frames that are ever reordered.
  std::optional<std::int64_t> decode_frame{};
};

/// An encoder on the host that takes the GPU encoder's place. `send_timed`, `finish` and `receive` are called
/// from the thread that is in `Encoder::receive`, and may block.
class VPIPE_API Codec {
 public:
  Codec() = default;
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  [[nodiscard]] virtual std::string name() const = 0;

  /// Takes frame number `frame`, whose `pts` is in units of `VideoFormat::time_base`. `picture` has the
  /// stream's depth, and is valid only during the call. It is called only after `receive` has returned
  /// nothing.
  virtual void send_timed(const Picture& picture, std::int64_t frame, std::int64_t pts) = 0;

  /// Says which of `direct` and `set_bitrate` the codec follows. `Encoder` asks once, and refuses its own
  /// caller whatever the codec cannot do.
  struct Abilities {
    bool idr = false;
    bool qp_offsets = false;
    bool bitrate = false;
  };
  [[nodiscard]] virtual Abilities abilities() const { return {}; }

  /// Called before a frame that is to be an IDR picture or has QP offsets, which are in host memory and last
  /// until that frame is sent. `Encoder` writes the SEI itself.
  virtual void direct([[maybe_unused]] const Directions& directions) {}

  /// Called before the first frame that has new rates.
  virtual void set_bitrate([[maybe_unused]] const Bitrates& rates) {}

  /// No frame follows. Called once.
  virtual void finish() = 0;

  /// The next picture in coding order. Empty if the codec needs more frames or, after `finish`, is drained.
  virtual std::optional<CodedPicture> receive() = 0;
};

}  // namespace vpipe
