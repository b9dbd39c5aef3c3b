#include "src/backend.hpp"

#include <array>
#include <atomic>
#include <boost/lockfree/spsc_queue.hpp>
#include <thread>

#include "src/cpu/stages.hpp"
#include "src/picture_view.hpp"
#include "src/profile/tracing.hpp"
#include "src/stream.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

template <class Stage>
double timed(Stage stage) {
  const auto start = Clock::now();
  stage();
  return microseconds(Clock::now() - start);
}

class CpuStream final : public BackendStream {
 public:
  CpuStream(const VideoFormat& format, const Settings& settings, int slots)
      : size_(format.width, format.height),
        converter_(format),
        denoise_(settings.denoise),
        searches_(settings.statistics),
        qp_offsets_(slots) {
    inputs_.resize(slots, Bytes(size_.picture_bytes()));
    if (filters()) filtered_ = inputs_;
    if (!searches_) return;
    pyramids_.fill(Bytes(Pyramid::bytes(size_)));
    coarse_.resize(size_.quarter_blocks());
    costs_.resize(size_.macroblocks());
  }

  MutablePicture host_picture(int slot) override { return view_of(Yuv(inputs_[slot].data(), size_)); }

  void take(Task& task, const Directions& directions) override {
    if (const std::span offsets = directions.qp_offsets; !offsets.empty()) {
      if (directions.qp_memory == Memory::device)
        throw UsageError("a QP map in device memory needs the GPU encoder");
      qp_offsets_[task.slot].assign(offsets.begin(), offsets.end());
      task.qp_offsets = qp_offsets_[task.slot].data();
    }
    Frame& frame = task.frame;
    const MutablePicture own = host_picture(task.slot);
    // A custom stage may write to the picture, which must then be ours.
    const bool stays = task.stream->stages().size() == 0 || frame.planes[0].data == own[0].data;
    if (frame.memory == Memory::pinned && !frame.format && stays) return;
    converter_.convert(frame, own);
    frame.planes = as_picture(own);
    task.stats.clipped = converter_.clipped();
  }

  [[nodiscard]] std::size_t device_memory() const override { return 0; }
  bool arrived(int /*slot*/) override { return true; }
  std::span<const std::uint8_t> packet(const Task& /*task*/) override { return {}; }

  void analyse(Task& task) {
    const FrameScope scope("stages", "analyse", TraceEvent::Kind::arrow_step, task.stream->number(),
                           task.stats.frame);
    StageTimes& times = task.stats.stages;
    const StageFrame frame{host_picture(task.slot), task.stats.frame, task.frame.pts};
    for (int i = 0; i < task.stream->stages().size(); ++i)
      times.custom_us[i] = timed([&] {
        task.stream->run_stage(i, {{&frame, 1}, size_.width, size_.height});
      });
    task.picture = task.frame.planes;
    if (!filters()) return;
    const Yuv source(filtered_[task.slot].data(), size_);
    times.filter_us = timed([&] { cpu::filter(task.frame.planes, source, size_, denoise_); });
    task.picture = read_only(source);
    if (!searches_) return;
    times.cost_us = timed([&] { search(source, task.stats.frame); });
    times.reduce_us = timed([&] { task.costs = cpu::sum_costs(costs_); });
  }

 private:
  using Bytes = std::vector<std::uint8_t>;

  [[nodiscard]] bool filters() const { return denoise_ != 0 || searches_; }

  void search(const Yuv& source, std::int64_t frame) {
    const Pyramid current(pyramids_[frame % 2].data(), size_);
    const Pyramid previous(pyramids_[1 - frame % 2].data(), size_);
    cpu::build_pyramid(source.luma, current);
    cpu::search_blocks(current, frame == 0 ? nullptr : &previous, coarse_, costs_);
  }

  Geometry size_;
  Converter converter_;
  int denoise_;
  bool searches_;
  std::vector<std::vector<float>> qp_offsets_;
  std::vector<Bytes> inputs_;
  std::vector<Bytes> filtered_;
  std::array<Bytes, 2> pyramids_;
  std::vector<Displacement> coarse_;
  std::vector<BlockCost> costs_;
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Doorbell& finished) : finished_(finished), worker_([this] { work(); }) {}

  ~CpuBackend() override {
    stopping_ = true;
    queued_.ring();
    worker_.join();
  }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] bool encodes() const override { return false; }
  [[nodiscard]] bool needs_polling() const override { return false; }

  std::unique_ptr<BackendStream> open(const VideoFormat& format, const Settings& settings,
                                      const Rings& rings) override {
    return std::make_unique<CpuStream>(format, settings, rings.inputs);
  }

  void close(std::unique_ptr<BackendStream> /*stream*/) noexcept override {}

  [[nodiscard]] bool has_room(Phase /*phase*/) const override { return held_ <= kCapacity - kMaxBatchFrames; }

  void enqueue(Phase /*phase*/, std::span<Task* const> batch) override {
    held_ += todo_.push(batch.data(), batch.size());
    queued_.ring();
  }

  void poll(std::vector<Task*>& finished) override {
    held_ -= done_.consume_all([&](Task* task) { finished.push_back(task); });
  }

 private:
  static constexpr std::size_t kCapacity = std::size_t{2} * kMaxBatchFrames;

  void work() {
    while (!stopping_) {
      queued_.wait();
      for (Task* task = nullptr; todo_.pop(task);) {
        static_cast<CpuStream*>(task->memory)->analyse(*task);
        done_.push(task);
        finished_.ring();
      }
    }
  }

  boost::lockfree::spsc_queue<Task*> todo_{kCapacity};
  boost::lockfree::spsc_queue<Task*> done_{kCapacity};
  std::size_t held_ = 0;
  Doorbell queued_;
  Doorbell& finished_;
  std::atomic<bool> stopping_ = false;
  std::thread worker_;
};

}  // namespace

std::shared_ptr<Backend> cpu_backend(Doorbell& finished) {
  return std::make_shared<CpuBackend>(finished);
}

}  // namespace vpipe
