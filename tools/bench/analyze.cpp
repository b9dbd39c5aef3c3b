#include "tools/bench/analyze.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <string>

#include "tools/bench/clip.hpp"
#include "tools/common/engine.hpp"
#include "tools/common/stopwatch.hpp"
#include "vpipe/error.hpp"
#include "vpipe/look_ahead.hpp"
#include "vpipe/stages.hpp"

namespace vpipe::tools {
namespace {

struct Workload {
  const BenchOptions& options;
  std::optional<int> gpu;
  Clip clip{options, gpu};
  std::int64_t frames = options.frames.value_or(clip.size());
  CudaStream stream = options.from_device ? cuda_stream(gpu.value()) : CudaStream(nullptr, nullptr);

  [[nodiscard]] SamplePlane luma(std::int64_t index) const {
    const Frame frame = clip.frame(index, nullptr);
    return {frame.planes[0].data, frame.planes[0].pitch, clip.format().width, clip.format().height,
            frame.memory};
  }
};

/// From the first submit until the last frame's results are in host memory.
std::vector<io::JsonMember> time_look_ahead(const Workload& work) {
  LookAhead look_ahead(work.clip.format(), {.gpu = work.gpu, .depth = work.options.depth});
  std::int64_t cuts = 0;
  std::int64_t inter_cost = 0;
  std::int64_t intra_cost = 0;
  const auto receive = [&] {
    const auto analysis = look_ahead.receive();
    if (!analysis) return false;
    cuts += analysis->scene_cut ? 1 : 0;
    inter_cost += static_cast<std::int64_t>(analysis->inter_cost);
    intra_cost += static_cast<std::int64_t>(analysis->intra_cost);
    return true;
  };
  const Stopwatch clock;
  for (std::int64_t index = 0; index < work.frames; ++index) {
    if (look_ahead.full()) receive();
    look_ahead.submit(work.clip.frame(index, work.stream.get()));
  }
  look_ahead.finish();
  while (receive()) continue;
  return {{"fps", static_cast<double>(work.frames) / clock.seconds()},
          {"frames", work.frames},
          {"scene_cuts", cuts},
          {"inter_cost", inter_cost},
          {"intra_cost", intra_cost},
          {"device_memory", static_cast<std::int64_t>(look_ahead.device_memory())}};
}

/// Searches each frame against the one before it, a batch of frames a call.
class Searches {
 public:
  static constexpr int kBatch = 16;

  explicit Searches(const Workload& work) : work_(work) {}

  /// The results lie where the clip does, unless they are wanted `on_host`.
  void run(std::int64_t first, std::int64_t end, bool on_host) {
    const Memory memory = device_ && !on_host ? Memory::device : Memory::host;
    auto* motion = reinterpret_cast<BlockMotion*>((memory == Memory::device ? device_ : host_).get());
    auto* costs = reinterpret_cast<std::uint32_t*>(motion + kBatch * blocks_);
    motion_jobs_.clear();
    intra_jobs_.clear();
    for (std::int64_t i = 0; i < end - first; ++i) {
      const SamplePlane plane = work_.luma(first + i + 1);
      motion_jobs_.push_back({plane, work_.luma(first + i), {motion + i * blocks_, blocks_, memory}});
      intra_jobs_.push_back({plane, {costs + i * blocks_, blocks_, memory}});
    }
    stages_.search_motion(motion_jobs_, settings_, work_.stream.get());
    stages_.intra_costs(intra_jobs_, settings_.block_size, work_.stream.get());
  }

  /// Of the last frame, if its results are on the host: the sum of each block's lesser cost.
  [[nodiscard]] std::int64_t last_cost() const {
    std::int64_t sum = 0;
    for (std::size_t i = 0; i < blocks_; ++i)
      sum += std::min(motion_jobs_.back().motion.data[i].cost, intra_jobs_.back().costs.data[i]);
    return sum;
  }

 private:
  const Workload& work_;
  const MotionSettings& settings_ = work_.options.search;
  std::size_t blocks_ =
      block_count(work_.clip.format().width, work_.clip.format().height, settings_.block_size);
  std::size_t bytes_ = kBatch * blocks_ * (sizeof(BlockMotion) + sizeof(std::uint32_t));
  Buffer host_ = work_.gpu ? pinned_memory(*work_.gpu, bytes_) : host_memory(bytes_);
  Buffer device_ = work_.stream ? device_copy(*work_.gpu, host_, bytes_) : Buffer(nullptr, nullptr);
  Stages stages_{work_.gpu};
  std::vector<MotionJob> motion_jobs_;
  std::vector<IntraJob> intra_jobs_;
};

/// The last batch's results go to the host, so that the clock stops only when all work has ended.
std::vector<io::JsonMember> time_searches(const Workload& work) {
  Searches searches(work);
  if (work.gpu)
    searches.run(0, std::min<std::int64_t>(Searches::kBatch, work.frames), true);  // It allocates.
  const Stopwatch clock;
  for (std::int64_t first = 0; first < work.frames; first += Searches::kBatch) {
    const std::int64_t end = std::min(first + Searches::kBatch, work.frames);
    searches.run(first, end, end == work.frames);
  }
  return {{"search_fps", static_cast<double>(work.frames) / clock.seconds()},
          {"search_cost", searches.last_cost()},
          {"block_size", std::int64_t{work.options.search.block_size}},
          {"range", std::int64_t{work.options.search.range}}};
}

/// The analysis needs no encoder, so with no GPU it does not look for one.
std::optional<int> gpu_for_analysis(BenchOptions options) {
  if (options.device == Device::cpu) return std::nullopt;
  const bool needed = options.device == Device::cuda || options.from_device;
  options.encoder = "gpu";
  try {
    return choose_engine(options).gpu;
  } catch (const Error& error) {
    if (needed) throw;
    spdlog::info("analysing on the CPU: {}", error.what());
    return std::nullopt;
  }
}

}  // namespace

std::vector<io::JsonMember> run_analysis(const BenchOptions& options) {
  Stages().search_motion({}, options.search);  // It refuses wrong settings before the clip is decoded.
  const Workload work{options, gpu_for_analysis(options)};
  auto members = time_look_ahead(work);
  for (const io::JsonMember& member : time_searches(work)) members.push_back(member);
  members.push_back({"device", work.gpu ? "cuda:" + std::to_string(*work.gpu) : "cpu"});
  return members;
}

}  // namespace vpipe::tools
