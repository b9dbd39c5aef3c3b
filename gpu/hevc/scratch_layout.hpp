#pragma once

#include "gpu/backend/picture_coder.hpp"
#include "gpu/hevc/common/picture_job.hpp"

namespace vpipe::gpu::hevc {

/// Where the arrays of a mini-GOP's pictures lie in its block of scratch memory.
///
/// The block starts with each picture's slice, which lasts until its batch is done. The B pictures that are
/// references follow. The rest serves the rounds, one after another.
class ScratchLayout {
 public:
  /// `model` has the members that all the stream's jobs share.
  ScratchLayout(const PictureJob& model, int b_layers);

  [[nodiscard]] std::size_t bytes(int mini_gop_size) const;
  [[nodiscard]] std::size_t max_slice_bytes() const { return max_slice_bytes_; }

  /// Points `job` into the picture's block, and gives a B picture that is a reference its `as_reference`.
  void place(const PictureToCode& picture, PictureJob& job) const;

 private:
  [[nodiscard]] int leaves(int mini_gop_size) const;
  [[nodiscard]] std::size_t round_start(int mini_gop_size) const;

  int b_layers_;
  std::size_t max_slice_bytes_;
  std::size_t kept_bytes_;
  std::size_t reference_bytes_;
  std::size_t round_bytes_;
};

}  // namespace vpipe::gpu::hevc
