#include "vpipe/stencil.hpp"

#include <climits>

#include "src/analysis/checker.hpp"
#include "src/analysis/checks.hpp"
#include "src/analysis/unforked.hpp"
#include "src/stencil/engine.hpp"

namespace vpipe {
namespace {

std::unique_ptr<StencilEngine> engine_for(const StencilSettings& settings) {
  if (settings.fused < 1 || settings.fused > kMaxFusedIterations)
    throw UsageError("fused must be from 1 to " + std::to_string(kMaxFusedIterations));
  if (settings.gpus.size() > kMaxStencilParts)
    throw UsageError("a stencil has at most " + std::to_string(kMaxStencilParts) + " parts");
  return settings.gpus.empty() ? cpu_stencil() : gpu_stencil(settings);
}

/// The answer is exact for planes of one pitch, which may be windows side by side in a larger plane.
bool may_overlap(const SamplePlane& plane, const MutableSamplePlane& result) {
  const std::ptrdiff_t pitch = std::abs(plane.pitch);
  const auto bytes = static_cast<std::ptrdiff_t>(row_bytes(plane));
  const auto ahead = reinterpret_cast<std::intptr_t>(lowest_row(result)) -
                     reinterpret_cast<std::intptr_t>(lowest_row(plane));
  const std::ptrdiff_t first_pitch = ahead >= 0 ? pitch : std::abs(result.pitch);
  if (std::abs(ahead) >= (plane.height - 1) * first_pitch + bytes) return false;
  const std::ptrdiff_t column = std::abs(ahead) % pitch;
  return pitch != std::abs(result.pitch) || column < bytes || pitch - column < bytes;
}

template <class Void>
BasicSamplePlane<Void> upside_down(BasicSamplePlane<Void> plane) {
  plane.data = row_of(plane, plane.height - 1);
  plane.pitch = -plane.pitch;
  return plane;
}

}  // namespace

struct Stencil::State {
  Unforked<StencilEngine> engine;
};

Stencil::Stencil(const StencilSettings& settings)
    : state_(std::make_unique<State>(State{{engine_for(settings), !settings.gpus.empty()}})) {}

Stencil::Stencil(Stencil&& other) noexcept = default;
Stencil& Stencil::operator=(Stencil&& other) noexcept = default;
Stencil::~Stencil() = default;

Stencil::State& Stencil::state() const {
  if (!state_) throw UsageError("this stencil has been moved from");
  return *state_;
}

void Stencil::run(const SamplePlane& plane, const MutableSamplePlane& result, int iterations,
                  void* cuda_stream) {
  StencilEngine& engine = *state().engine;
  check_up_to("the iterations", iterations, INT_MAX);
  if (plane.samples != SampleType::float32) Checker::refuse("plane", "must have float32 samples");
  const Checker check{engine, true, kMaxStencilSide};
  check.plane("plane", plane);
  check.plane_like("result", result, plane);
  const bool in_place = result.data == plane.data && result.pitch == plane.pitch;
  if (!in_place && may_overlap(plane, result))
    Checker::refuse("result", "must be the plane itself, or not overlap it");
  if (in_place && iterations == 0) return;
  // The stencil is symmetric, and copies are faster forwards.
  plane.pitch < 0 ? engine.run(upside_down(plane), upside_down(result), iterations, cuda_stream)
                  : engine.run(plane, result, iterations, cuda_stream);
}

std::size_t Stencil::device_memory() const {
  return state().engine->device_memory();
}

}  // namespace vpipe
