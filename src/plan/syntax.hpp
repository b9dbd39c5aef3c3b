#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "src/plan/picture_plan.hpp"
#include "vpipe/directions.hpp"

namespace vpipe {

/// Upper bounds on the packets that replace a picture which fits the VBV buffer at no QP.
struct FallbackBits {
  int skipped;    ///< A P or B picture that is all skips, but for the band of intra refresh.
  int flat;       ///< A key picture that is flat grey.
  int delimiter;  ///< What a transport stream adds to every packet. The other two include it.
};

/// All that the host's planning, rate control and pipeline ask of a coding standard. Each stream has one. The
/// const calls are for any thread, and the others for the control thread.
class Syntax {
 public:
  Syntax() = default;
  Syntax(const Syntax&) = delete;
  Syntax& operator=(const Syntax&) = delete;
  virtual ~Syntax() = default;

  /// Names the kernels that code the stream. Only streams of one name share a batch.
  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Takes pictures in coding order, and fills in each plan's reference lists and the frames that it drops.
  virtual void choose_references(PicturePlan& plan) = 0;
  /// Keeps later pictures from predicting from `frame` or the frames after it. If that would leave no
  /// reference, it changes nothing and returns false.
  [[nodiscard]] virtual bool lose_from(std::int64_t frame) = 0;

  [[nodiscard]] virtual FallbackBits fallback_bits() const = 0;
  /// The most bits that the stream's level allows a picture which is decoded `seconds` after the one before.
  /// For the first picture, `seconds` is 0.
  [[nodiscard]] virtual int largest_picture(double seconds) const = 0;

  /// Appends one NAL unit with all of `messages`, if there are any.
  virtual void append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out) const = 0;
  /// The place in an Annex B packet where that NAL unit belongs, which is just before the first slice.
  [[nodiscard]] virtual std::size_t sei_position(std::span<const std::uint8_t> packet) const = 0;
};

}  // namespace vpipe
