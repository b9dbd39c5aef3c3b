#pragma once

#include "gpu/stencil/part.hpp"

namespace vpipe::gpu {

/// A plane that stays on its GPUs, a run of rows on each. In every pass a part does its borders first, and
/// copies them into its neighbours' halos while another stream does its interior.
class Split {
 public:
  /// It leaves out parts that would be thinner than a halo.
  Split(const StencilWork& work, Parts parts);

  /// What `part` must have reserved.
  [[nodiscard]] std::size_t bytes(std::size_t part) const;

  void queue() const;

 private:
  struct Piece;

  [[nodiscard]] Piece piece(std::size_t index) const;
  template <class Visit>
  void for_each_piece(Visit visit) const;
  void wait_for_last_pass(const Piece& piece) const;
  void queue_pass(const Piece& piece, int pass) const;
  void download(const Piece& piece) const;

  const StencilWork& work_;
  int halo_;
  Parts parts_;
};

}  // namespace vpipe::gpu
