#include "src/cpu/backend.hpp"

#include <array>
#include <atomic>
#include <boost/lockfree/spsc_queue.hpp>
#include <thread>

#include "src/cpu/stages.hpp"
#include "src/image/picture_view.hpp"
#include "src/image/stamp.hpp"
#include "src/pipeline/control.hpp"
#include "src/profile/tracing.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/error.hpp"

namespace vpipe::cpu {
namespace {

template <class Stage>
double timed(Stage stage) {
  const auto start = Clock::now();
  stage();
  return microseconds(Clock::now() - start);
}

class CpuStream final : public BackendStream {
 public:
  explicit CpuStream(const StreamConfig& config)
      : BackendStream(config),
        size_(config.format.width, config.format.height),
        bit_depth_(config.format.bit_depth),
        converter_(config.format),
        denoise_(config.settings.denoise),
        searches_(config.settings.statistics || config.settings.scene_clips),
        qp_offsets_(config.rings.inputs),
        clipped_(config.rings.inputs) {
    inputs_.resize(config.rings.inputs, Bytes(picture_bytes(config.format)));
    if (filters()) filtered_ = inputs_;
    if (!searches_) return;
    if (bit_depth_ > kBitDepth) narrowed_.resize(size_.picture_bytes());
    pyramids_.fill(Bytes(Pyramid::bytes(size_)));
    coarse_.resize(size_.quarter_blocks());
    costs_.resize(size_.macroblocks());
  }

  MutablePicture host_picture(int slot) override {
    return view_of({inputs_[slot].data(), size_, bit_depth_});
  }

  Copies take(std::int64_t /*number*/, int slot, const Frame& frame, const Directions& directions) override {
    Copies copies{frame, nullptr};
    if (const std::span offsets = directions.qp_offsets; !offsets.empty()) {
      if (directions.qp_memory == Memory::device)
        throw UsageError("a QP map in device memory needs the GPU encoder");
      qp_offsets_[slot].assign(offsets.begin(), offsets.end());
      copies.qp_offsets = qp_offsets_[slot].data();
    }
    clipped_[slot].reset();
    const MutablePicture own = host_picture(slot);
    // A custom stage may write to the picture, which must then be ours.
    const bool stays = config().stages->size() == 0 || frame.planes[0].data == own[0].data;
    // The conversion clears the bits above deep samples, and the chroma of a grey stream.
    const bool is_ready =
        !frame.format && !has_stamp(frame) && bit_depth_ == kBitDepth && !config().format.grey;
    if (frame.memory == Memory::pinned && is_ready && stays) return copies;
    converter_.convert(frame, own);
    copies.frame.planes = as_picture(own);
    clipped_[slot] = converter_.clipped();
    return copies;
  }

  [[nodiscard]] std::size_t device_memory() const override { return 0; }
  bool arrived(int /*slot*/) override { return true; }
  bool reserve(const PicturePlan& /*anchor*/) override { return false; }
  std::span<const std::uint8_t> packet(const Input& /*input*/, const Plan& /*plan*/) override { return {}; }

  Completion analyse(const Task& task) {
    const Input& input = *task.input;
    const FrameScope scope("stages", "analyse", TraceEvent::Kind::arrow_step, config().number, input.number);
    Completion done{.task = task, .clipped = clipped_[input.slot], .picture = input.frame.planes};
    const StageFrame frame{host_picture(input.slot), input.number, input.frame.pts};
    const CustomStages& stages = *config().stages;
    const StageBatch batch{
        .frames = {&frame, 1}, .width = size_.width, .height = size_.height, .bit_depth = bit_depth_};
    for (int i = 0; i < stages.size(); ++i) done.times.custom_us[i] = timed([&] { stages.run(i, batch); });
    if (!filters()) return done;

    const AnyYuv source(filtered_[input.slot].data(), size_, bit_depth_);
    done.times.filter_us = timed([&] { cpu::filter(input.frame.planes, source, size_, denoise_); });
    done.picture = read_only(source);
    if (!searches_) return done;
    done.times.cost_us = timed([&] { search(source, input.number); });
    done.times.reduce_us = timed([&] { done.costs = cpu::sum_costs(costs_); });
    return done;
  }

 private:
  using Bytes = std::vector<std::uint8_t>;

  [[nodiscard]] bool filters() const { return denoise_ != 0 || searches_; }

  void search(const AnyYuv& picture, std::int64_t frame) {
    const Yuv source = picture.is_deep() ? Yuv(narrowed_.data(), size_) : picture.as<Sample>();
    if (picture.is_deep()) cpu::narrow(picture, source);
    const Pyramid current(pyramids_[frame % 2].data(), size_);
    const Pyramid previous(pyramids_[1 - frame % 2].data(), size_);
    cpu::build_pyramid(source.luma, current);
    cpu::search_blocks(current, frame == 0 ? nullptr : &previous, coarse_, costs_);
  }

  Geometry size_;
  int bit_depth_;
  Converter converter_;
  int denoise_;
  bool searches_;
  std::vector<std::vector<float>> qp_offsets_;
  std::vector<std::optional<double>> clipped_;
  std::vector<Bytes> inputs_;
  std::vector<Bytes> filtered_;
  Bytes narrowed_;  ///< The 8-bit copy of a deep picture, for the search.
  std::array<Bytes, 2> pyramids_;
  std::vector<Displacement> coarse_;
  std::vector<BlockCost> costs_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend() : worker_([this] { work(); }) {}

  ~CpuBackend() override {
    stopping_ = true;
    queued_.set();
    worker_.join();
  }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] bool encodes() const override { return false; }
  [[nodiscard]] bool needs_polling() const override { return false; }
  [[nodiscard]] std::int64_t load() const override { return 0; }

  void close(std::unique_ptr<BackendStream> /*stream*/) noexcept override {}

  [[nodiscard]] bool has_room(Phase /*phase*/) const override { return held_ <= kCapacity - kMaxBatchFrames; }

  void enqueue(Phase /*phase*/, std::span<const Task> batch) override {
    held_ += todo_.push(batch.data(), batch.size());
    queued_.set();
  }

  void poll(std::vector<Completion>& finished) override {
    held_ -= done_.consume_all([&](const Completion& done) { finished.push_back(done); });
  }

 private:
  static constexpr std::size_t kCapacity = std::size_t{2} * kMaxBatchFrames;

  void work() {
    while (!stopping_) {
      queued_.wait();
      for (Task task; todo_.pop(task);) {
        done_.push(static_cast<CpuStream*>(task.stream)->analyse(task));
        control_->wake();
      }
    }
  }

  boost::lockfree::spsc_queue<Task> todo_{kCapacity};
  boost::lockfree::spsc_queue<Completion> done_{kCapacity};
  std::size_t held_ = 0;
  AutoResetEvent queued_;
  std::shared_ptr<Control> control_ = Control::instance();
  std::atomic<bool> stopping_ = false;
  std::thread worker_;
};

}  // namespace

std::shared_ptr<Backend> make_backend() {
  return std::make_shared<CpuBackend>();
}

std::unique_ptr<BackendStream> open_stream(const StreamConfig& config) {
  return std::make_unique<CpuStream>(config);
}

}  // namespace vpipe::cpu
