#include "vpipe/look_ahead.hpp"

#include <algorithm>
#include <vector>

#include "src/analysis/checks.hpp"
#include "src/analysis/engines.hpp"
#include "src/analysis/unforked.hpp"
#include "src/image/geometry.hpp"
#include "src/plan/scene_cut.hpp"
#include "vpipe/settings.hpp"

namespace vpipe {
namespace {

std::unique_ptr<LookAheadEngine> open_engine(const VideoFormat& format, const LookAheadSettings& settings) {
  validate(format);
  check_up_to("the look-ahead's depth", settings.depth, kMaxLookAheadDepth);
  check_up_to("the look-ahead's strength", settings.strength, static_cast<int>(kMaxOffsetStrength));
  check_up_to("denoise", settings.denoise, kMaxDenoise);
  if (settings.results != Memory::host && settings.results != Memory::device)
    throw UsageError("the look-ahead's results must be in host or device memory");
  if (settings.gpu) return gpu_look_ahead(format, settings);
  if (settings.results == Memory::device) throw UsageError("results in device memory need a GPU");
  return cpu_look_ahead(format, settings);
}

}  // namespace

struct LookAhead::State {
  struct Times {
    std::int64_t pts;
    std::int64_t duration;
  };

  Unforked<LookAheadEngine> engine;
  VideoFormat format;
  LookAheadSettings settings;
  SceneCutDetector cuts{Geometry(format.width, format.height).macroblocks()};
  std::vector<Times> times = std::vector<Times>(settings.depth + kSpareFrames);
  std::int64_t submitted = 0;
  std::int64_t handed_out = 0;
  std::int64_t received = 0;
  bool finished = false;

  /// How many frames have all the later ones that they need.
  [[nodiscard]] std::int64_t complete() const {
    return finished ? submitted : std::max<std::int64_t>(submitted - settings.depth, 0);
  }

  void advance() {
    const std::int64_t target = std::min(complete(), received + kSpareFrames);
    engine->advance(target);
    handed_out = target;
  }
};

LookAhead::LookAhead(const VideoFormat& format, const LookAheadSettings& settings)
    : state_(std::make_unique<State>(
          State{{open_engine(format, settings), settings.gpu.has_value()}, format, settings})) {}

LookAhead::LookAhead(LookAhead&& other) noexcept = default;
LookAhead& LookAhead::operator=(LookAhead&& other) noexcept = default;
LookAhead::~LookAhead() = default;

LookAhead::State& LookAhead::state() const {
  if (!state_) throw UsageError("this look-ahead has been moved from");
  return *state_;
}

void LookAhead::submit(const Frame& frame) {
  State& self = state();
  if (self.finished) throw UsageError("no frame can be submitted after finish");
  if (full()) throw UsageError("the look-ahead is full: receive a frame before submitting the next");
  self.engine->take(self.submitted, frame);
  self.times[self.submitted % self.times.size()] = {frame.pts, frame.duration};
  if (++self.submitted % kAnalysisBatch == 0) self.advance();
}

bool LookAhead::full() const {
  return state().submitted - state().received == std::ssize(state().times);
}

void LookAhead::finish() {
  state().finished = true;
}

std::optional<FrameAnalysis> LookAhead::receive(void* cuda_stream) {
  State& self = state();
  self.engine->release(cuda_stream);
  if (self.received == self.complete()) return std::nullopt;
  if (self.received == self.handed_out) self.advance();
  const auto [pts, duration] = self.times[self.received % self.times.size()];
  FrameAnalysis analysis{
      .frame = self.received, .pts = pts, .duration = duration, .memory = self.settings.results};
  analysis.scene_cut = self.cuts.next(self.engine->collect(analysis));
  ++self.received;
  return analysis;
}

std::size_t LookAhead::device_memory() const {
  return state().engine->device_memory();
}

}  // namespace vpipe
