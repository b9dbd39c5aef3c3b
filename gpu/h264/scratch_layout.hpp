#pragma once

#include <array>
#include <cstddef>

#include "gpu/backend/picture_coder.hpp"
#include "gpu/h264/common/picture_job.hpp"

namespace vpipe::gpu::h264 {

/// Whether a stream has motion fields of its own, because each picture's search starts from the last one's
/// motion.
inline bool keeps_motion(const CodingTools& tools) {
  return !tools.has_look_ahead && tools.idr_period > 1;
}

/// Where the arrays of a mini-GOP's pictures lie in its block of scratch memory.
///
/// The block starts with what each picture keeps throughout. The rest serves the rounds, one after another,
/// and holds the B pictures that are references meanwhile. It then serves the entropy coding of all but the
/// leaves, and last that of the leaves. With rate control, each round codes its own entropy, in memory of the
/// round's.
class ScratchLayout {
 public:
  ScratchLayout(const Geometry& size, const vpipe::h264::Tools& tools);

  [[nodiscard]] std::size_t bytes(int mini_gop_size) const;

  /// Points `job` into the picture's block. That gives it a `picture` only if it has none and is a reference,
  /// and gives a B picture its `as_reference`.
  void place(const PictureToCode& picture, PictureJob& job) const;

 private:
  enum Kind { kAnchor, kReference, kLeaf };

  struct Sizes {
    std::size_t kept;
    std::size_t round;
    std::size_t entropy;  ///< 0 with rate control.
  };

  [[nodiscard]] std::size_t kept_bytes(int pictures) const;
  [[nodiscard]] int b_references(int mini_gop_size) const;

  int b_layers_;
  bool has_fields_;
  bool writes_in_round_;
  std::size_t reference_bytes_;
  std::array<Sizes, 3> sizes_{};
};

}  // namespace vpipe::gpu::h264
