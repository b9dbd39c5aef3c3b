#include "gpu/stencil/split.hpp"

namespace vpipe::gpu {

/// A part's rows, and where they lie after each pass.
struct Split::Piece {
  const StencilWork& work;
  std::size_t index;
  const Part& part;
  RowRange own;
  RowRange held;  ///< With the halos.

  // On its own GPU, the first pass reads the caller's plane and the last writes the result, unless that would
  // be one pass over the same memory.
  bool reads_plane = work.plane.gpu == part.gpu;
  bool writes_result =
      work.result.gpu == part.gpu && (work.passes() > 1 || work.result.data != work.plane.data);

  [[nodiscard]] bool is_first() const { return own.begin == 0; }
  [[nodiscard]] bool is_last() const { return own.end == work.height; }

  [[nodiscard]] int buffers() const {
    return std::min(work.passes() - 1 + (reads_plane ? 0 : 1) + std::int64_t{writes_result ? 0 : 1},
                    std::int64_t{2});
  }

  [[nodiscard]] Rows after(int passes) const {
    if (passes == 0 && reads_plane) return work.plane;
    if (passes == work.passes() && writes_result) return work.result;
    return part.buffer(work, (passes - (reads_plane ? 1 : 0)) % 2, held.size(), held.begin);
  }
};

Split::Split(const StencilWork& work, Parts parts)
    : work_(work),
      halo_(std::min(work.fused, work.iterations)),
      parts_(parts.first(std::clamp<std::size_t>(work.height / halo_, 1, parts.size()))) {}

Split::Piece Split::piece(std::size_t index) const {
  const auto start_of = [&](std::size_t part) {
    return static_cast<int>(work_.height * part / parts_.size());
  };
  const RowRange own{start_of(index), start_of(index + 1)};
  return {work_, index, *parts_[index], own, own.with_halo(halo_, work_.height)};
}

std::size_t Split::bytes(std::size_t part) const {
  return part < parts_.size() ? work_.pitch() * piece(part).held.size() * piece(part).buffers() : 0;
}

template <class Visit>
void Split::for_each_piece(Visit visit) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const DeviceScope scope(parts_[i]->gpu);
    visit(piece(i));
  }
}

/// The neighbours send their halos only after reading their own, so ours may then overwrite those.
void Split::wait_for_last_pass(const Piece& piece) const {
  const Part& part = piece.part;
  part.borders_done.hold(part.kernels.get());
  part.interior_done.hold(part.urgent.get());
  if (!piece.is_first()) parts_[piece.index - 1]->halos_sent.hold(part.urgent.get());
  if (!piece.is_last()) parts_[piece.index + 1]->halos_sent.hold(part.urgent.get());
}

void Split::queue_pass(const Piece& piece, int pass) const {
  const Part& part = piece.part;
  const auto [begin, end] = piece.own;
  const RowRange top{begin, piece.is_first() ? begin : begin + halo_};
  const RowRange bottom{piece.is_last() ? end : end - halo_, end};
  const StencilPass step = work_.pass(pass, piece.after(pass), piece.after(pass + 1));

  iterate(step, top, {std::max(bottom.begin, top.end), end}, part.urgent.get());
  part.borders_done.record(part.urgent.get());
  iterate(step, {top.end, bottom.begin}, {}, part.kernels.get());
  part.interior_done.record(part.kernels.get());

  const auto send = [&](RowRange border, std::size_t neighbour) {
    if (border.size() > 0 && pass + 1 < work_.passes())
      work_.copy(step.to, this->piece(neighbour).after(pass + 1), border, part.urgent.get());
  };
  send(top, piece.index - 1);
  send(bottom, piece.index + 1);
  part.halos_sent.record(part.urgent.get());
}

/// When the stencil works in place, a download must wait until the neighbours have read the plane.
void Split::download(const Piece& piece) const {
  if (piece.writes_result) return;
  wait_for_last_pass(piece);
  work_.copy(piece.after(work_.passes()), work_.result, piece.own, piece.part.urgent.get());
}

void Split::queue() const {
  for_each_piece([&](const Piece& piece) {
    if (piece.reads_plane) return;
    work_.copy(work_.plane, piece.after(0), piece.held, piece.part.kernels.get());
    piece.part.interior_done.record(piece.part.kernels.get());
  });
  for (int pass = 0; pass < work_.passes(); ++pass) {
    // All wait before any records the same events again.
    for_each_piece([&](const Piece& piece) { wait_for_last_pass(piece); });
    for_each_piece([&](const Piece& piece) { queue_pass(piece, pass); });
  }
  for_each_piece([&](const Piece& piece) { download(piece); });
}

}  // namespace vpipe::gpu
