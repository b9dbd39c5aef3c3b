// The iterated stencil against a device copy: a pass for each iteration, fused, split, and streamed in bands.

#include "vpipe/stencil.hpp"

#include "tools/bench/experiments/rig.hpp"

namespace vpipe::tools {
namespace {

class Stencils {
 public:
  explicit Stencils(const ExperimentOptions& options) : options_(options) {}

  double copy_seconds() {
    const auto copy = [&] { copy_now(result_.get(), plane_.get(), bytes_, stream_.get()); };
    return median_of(options_.repeats, [&] { return seconds_of(copy); });
  }

  /// The seconds for each iteration, with both planes in `memory`. The result is left in `found_`.
  double measure(const std::string& name, const StencilSettings& settings, int iterations, Memory memory) {
    const bool on_device = memory == Memory::device;
    Stencil stencil(settings);
    spoil(result_, bytes_, stream_.get());
    copy_now(found_.get(), result_.get(), bytes_, stream_.get());
    const auto run = [&] {
      stencil.run(rows<const void>((on_device ? plane_ : noise_).get(), height_, memory),
                  rows<void>((on_device ? result_ : found_).get(), height_, memory), iterations,
                  stream_.get());
    };
    const double seconds = median_of(options_.repeats, [&] { return seconds_of(run); });
    if (on_device) copy_now(found_.get(), result_.get(), bytes_, stream_.get());
    held_ = stencil.device_memory();
    check(name, iterations);
    return seconds / iterations;
  }

  /// The device memory that the last way took.
  [[nodiscard]] std::int64_t held() const { return static_cast<std::int64_t>(held_); }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  template <class Void>
  BasicSamplePlane<Void> rows(Void* first, int count, Memory memory = Memory::host) const {
    return {
        first, static_cast<std::ptrdiff_t>(pitch_), options_.size.width, count, memory, SampleType::float32};
  }

  /// The CPU would take minutes over the whole plane. So it checks the top, middle and bottom of the first
  /// result for these iterations, and the others must equal that one throughout.
  void check(const std::string& name, int iterations) {
    if (iterations == expected_iterations_) return require_same(found_.get(), expected_.get(), bytes_, name);
    constexpr int kRows = 32;
    for (const int begin : {0, height_ / 2, std::max(height_ - kRows, 0)}) {
      const int end = std::min(begin + kRows, height_);
      const int top = std::max(begin - iterations, 0);
      const int count = std::min(end + iterations, height_) - top;
      const Buffer window = host_memory(pitch_ * count);
      Stencil().run(rows<const void>(noise_.get() + pitch_ * top, count), rows<void>(window.get(), count),
                    iterations);
      require_same(found_.get() + pitch_ * begin, window.get() + pitch_ * (begin - top),
                   pitch_ * (end - begin), name);
    }
    expected_.swap(found_);
    expected_iterations_ = iterations;
  }

  const ExperimentOptions& options_;
  int gpu_ = options_.gpus.front();
  int height_ = options_.size.height;
  std::size_t pitch_ = sizeof(float) * options_.size.width;
  std::size_t bytes_ = pitch_ * height_;
  Buffer result_ = device_memory(gpu_, bytes_);
  Buffer noise_ = pinned_noise(gpu_, bytes_ / sizeof(float), SampleType::float32);
  Buffer plane_ = device_copy(gpu_, noise_, bytes_);
  Buffer found_ = pinned_memory(gpu_, bytes_);
  Buffer expected_ = pinned_memory(gpu_, bytes_);
  int expected_iterations_ = 0;
  std::size_t held_ = 0;
  gpu::CudaStream stream_ = gpu::make_stream();
};

}  // namespace

Results stencil_experiment(const ExperimentOptions& options) {
  constexpr std::size_t kFewestRows = 12;  // That bands can be streamed through.
  Stencils work(options);
  const std::vector<int> one{options.gpus.front()};
  std::vector<int> parts(options.parts);
  for (int i = 0; i < options.parts; ++i) parts[i] = options.gpus[i * options.gpus.size() / options.parts];
  const std::size_t budget = options.budget.value_or(
      std::max(work.bytes() / 4, kFewestRows * sizeof(float) * (options.size.width + 7)));

  const double copy = work.copy_seconds();
  Results results{{"copy_ms", 1e3 * copy}};
  const auto add = [&](const std::string& name, const StencilSettings& settings, int iterations,
                       Memory memory = Memory::device) {
    const double seconds = work.measure(name, settings, iterations, memory);
    results.push_back({name + "_ms", 1e3 * seconds});
    return seconds;
  };
  const double single = add("single", {.gpus = one}, 1);
  const double naive = add("naive", {.gpus = one, .fused = 1}, options.iterations);
  const double fused = add("fused", {.gpus = one}, options.iterations);
  const double split_naive = add("split_naive", {.gpus = parts, .fused = 1}, options.iterations);
  const double split = add("split", {.gpus = parts}, options.iterations);
  const double whole = add("from_host", {.gpus = one}, options.iterations, Memory::pinned);
  const double bands =
      add("bands", {.gpus = one, .memory_budget = budget}, options.iterations, Memory::pinned);
  results.insert(results.end(), {{"bands_device_memory", work.held()},
                                 {"single_vs_copy", copy / single},
                                 {"fused_vs_copy", copy / fused},
                                 {"split_naive_vs_one_part", naive / split_naive},
                                 {"split_vs_one_part", fused / split},
                                 {"bands_vs_from_host", whole / bands}});
  return results;
}

}  // namespace vpipe::tools
