#include "gpu/stencil/bands.hpp"

namespace vpipe::gpu {

struct Bands::Band {
  const StencilWork& sweep;
  const Part& part;
  int slot;
  int turn;  ///< How many bands have had this slot before.
  int capacity;
  RowRange own;
  RowRange held;  ///< With the halos.

  [[nodiscard]] const Part::Band& events() const { return part.bands[slot]; }

  /// Where the band lies after `passes`. It is uploaded into the buffer that the result of the slot's last
  /// band is not being downloaded from.
  [[nodiscard]] Rows after(int passes) const {
    const int start = turn % 2 * (sweep.passes() + 1);
    return part.buffer(sweep, 2 * slot + (start + passes) % 2, capacity, held.begin);
  }
};

Bands::Bands(const StencilWork& work, Parts parts, std::size_t most_bytes) : work_(work), parts_(parts) {
  // Nothing overlaps the first upload and the last download, so each part should get this many bands,
  constexpr int kBands = 32;
  // unless that leaves a band fewer than this many times the rows of a halo.
  constexpr std::int64_t kHalos = 32;
  const auto room = static_cast<int>(std::min<std::size_t>(most_bytes / (kBuffers * work.pitch()), 1 << 30));
  // With halos of a quarter each, the fewest bytes cross the link for each iteration.
  depth_ = std::min(work.iterations, std::max(room / 4, 1));
  const std::int64_t share = work.height / (kBands * static_cast<int>(parts.size()));
  rows_ = static_cast<int>(std::min<std::int64_t>(room - 2 * depth_, std::max(share, kHalos * depth_)));
}

Bands::Band Bands::band(const StencilWork& sweep, int index) const {
  const auto parts = static_cast<int>(parts_.size());
  const RowRange own{index * rows_, std::min((index + 1) * rows_, work_.height)};
  return {sweep,
          *parts_[index % parts],
          index / parts % 2,
          index / parts / 2,
          capacity(),
          own,
          own.with_halo(sweep.iterations, sweep.height)};
}

void Bands::upload_and_iterate(const StencilWork& sweep, int index) const {
  const Band next = band(sweep, index);
  const Part& part = next.part;
  const DeviceScope scope(part.gpu);
  next.events().iterated.hold(part.urgent.get());
  sweep.copy(sweep.plane, next.after(0), next.held, part.urgent.get());
  next.events().uploaded.record(part.urgent.get());

  next.events().uploaded.hold(part.kernels.get());
  next.events().downloaded.hold(part.kernels.get());
  for (int pass = 0; pass < sweep.passes(); ++pass) {
    iterate(sweep.pass(pass, next.after(pass), next.after(pass + 1)),
            next.own.with_halo(sweep.left_after(pass + 1), sweep.height), {}, part.kernels.get());
  }
  next.events().iterated.record(part.kernels.get());
}

/// When the stencil works in place, a download overwrites the neighbouring bands' halos, so it waits until
/// those have been uploaded.
void Bands::download(const StencilWork& sweep, int index) const {
  const Band done = band(sweep, index);
  cudaStream_t stream = done.part.downloads.get();
  const DeviceScope scope(done.part.gpu);
  done.events().iterated.hold(stream);
  if (index > 0) band(sweep, index - 1).events().uploaded.hold(stream);
  if (index + 1 < count()) band(sweep, index + 1).events().uploaded.hold(stream);
  sweep.copy(done.after(sweep.passes()), sweep.result, done.own, stream);
  done.events().downloaded.record(stream);
}

void Bands::run() const {
  StencilWork sweep = work_;
  for (int left = work_.iterations; left > 0; left -= sweep.iterations) {
    sweep.iterations = std::min(left, depth_);
    upload_and_iterate(sweep, 0);
    for (int index = 0; index < count(); ++index) {
      if (index + 1 < count()) upload_and_iterate(sweep, index + 1);
      download(sweep, index);
    }
    finish(parts_);
    sweep.plane = sweep.result;
  }
}

}  // namespace vpipe::gpu
