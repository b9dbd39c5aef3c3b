#include "src/dealer.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "src/patience.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// About what a frame that waits on a GPU takes there: its picture, its pyramid and the look-ahead's notes.
constexpr std::size_t kBytesPerMacroblock = 544;
/// Such frames may fill this part of a GPU's memory.
constexpr std::size_t kMemoryShare = 4;

/// How many frames of a run every channel can hold beside its usual ones.
int affordable_frames(const Geometry& size, const std::vector<int>& gpus, int run) {
  auto frames = static_cast<std::size_t>(run);
  for (const int gpu : gpus) {
    const std::size_t bytes = probe_gpu(gpu).memory_bytes / kMemoryShare / std::ranges::count(gpus, gpu);
    frames = std::min(frames, bytes / (kBytesPerMacroblock * size.macroblocks()));
  }
  return static_cast<int>(frames);
}

/// Null, cudaStreamLegacy and cudaStreamPerThread.
bool is_default_stream(const void* stream) {
  return reinterpret_cast<std::uintptr_t>(stream) <= 2;
}

}  // namespace

Dealer::Dealer(const VideoFormat& format, const Settings& settings)
    : deal_{run_length(settings.gop), static_cast<int>(settings.gpus.size())},
      reordering_(CodingTools(settings).layers()),
      spans_gpus_(std::ranges::count(settings.gpus, settings.gpus.front()) < deal_.hands) {
  int spare = affordable_frames(Geometry(format.width, format.height), settings.gpus, deal_.run);
  try {
    open_channels(format, settings, spare);
  } catch (const Error&) {
    // Others may have taken the memory. Any other failure comes again.
    channels_.clear();
    open_channels(format, settings, spare = 0);
  }
  if (spare < deal_.run) {
    warn("the GPUs have memory for " + std::to_string(spare) +
         " frames beyond their look-ahead, not for a run of " + std::to_string(deal_.run) +
         ", so they will often wait for each other: a shorter --gop helps");
  }
  for (Channel& channel : channels_)
    collectors_.emplace_back(channel, format, drainer_, std::bind_front(&Dealer::fail, this));
}

void Dealer::open_channels(const VideoFormat& format, const Settings& settings, int spare_frames) {
  capacity_ = Rings(Geometry(format.width, format.height), CodingTools(settings)).frames + spare_frames;
  Settings own = settings;
  // A stream frees its frames in display order, so up to a group later than their packets are received.
  own.frames_held = capacity_ + kMaxGroupSize;
  const auto relay = std::make_shared<IdrRelay>();
  for (int hand = 0; hand < deal_.hands; ++hand) {
    own.gpu = settings.gpus[hand];
    channels_.emplace_back(format, own, nullptr, Hand(deal_, hand, relay));
  }
}

void Dealer::check(const Frame& frame, const Directions& directions) const {
  if (!spans_gpus_) return;
  if (frame.memory == Memory::device && is_default_stream(frame.cuda_stream)) {
    throw UsageError(
        "each of several GPUs has a default stream, so a device frame needs a CUDA stream that was created "
        "on the GPU where it lies");
  }
  if (!directions.qp_offsets.empty() && directions.qp_memory == Memory::device)
    throw UsageError("with several GPUs, a QP map must be in host memory");
}

void Dealer::add_stage(CustomStage /*stage*/) {
  throw UsageError(
      "a custom stage gets its frames in order and on one GPU, so it cannot go with several gpus");
}

bool Dealer::full() const {
  const int hand = deal_.hand_of(pushed_);
  return deal_.share_of(hand, pushed_) - deal_.share_of(hand, popped_) == capacity_;
}

std::optional<int> Dealer::acquire(Clock::time_point deadline) {
  do {
    if (!finished_) throw_if_failed();
    if (finished_ || !full()) return next().stream.acquire(deadline);
  } while (wait_or_warn(feeder_, deadline, has_drainer_ ? nullptr : kUndrained));
  return std::nullopt;
}

void Dealer::push(const Frame& frame, const Directions& directions, const Bitrates& rates) {
  next().stream.push(frame, directions, rates);
  {
    const std::lock_guard lock(times_mutex_);
    times_.add(frame.pts);
  }
  feeding_thread_ = std::this_thread::get_id();
  ++pushed_;
  drainer_.ring();  // Its packet may have come already, and been passed over.
}

void Dealer::finish() {
  Route::finish();
  finished_ = true;
  drainer_.ring();
}

void Dealer::fail(const std::exception_ptr& error) {
  Route::fail(error);
  feeder_.ring();
  drainer_.ring();
}

std::optional<Packet> Dealer::next_packet(Clock::time_point deadline) {
  const auto feeds = [this] { return feeding_thread_ == std::this_thread::get_id(); };
  const int hand = deal_.hand_of(popped_);
  has_drainer_ = true;
  do {
    if (popped_ == pushed_) {
      throw_if_failed();
    } else if (auto kept = collect(collectors_[hand])) {
      return lend(std::move(*kept));
    }
    if (deadline == kAtOnce || drained()) return std::nullopt;
    // As in `Stream::pop`, the frames that the look-ahead wants would never come.
    if (feeds() && popped_ < pushed_) channels_[hand].stream.demand(deal_.share_of(hand, popped_) + 1);
  } while (wait_or_warn(drainer_, deadline, feeds() && popped_ == pushed_ ? kUnfed : nullptr));
  return std::nullopt;
}

/// Packets that were finished before a failure are still handed out, as far as none is missing.
std::optional<KeptPacket> Dealer::collect(Collector& collector) {
  try {
    throw_if_failed();
  } catch (...) {
    fail(std::current_exception());
    if (auto kept = collector.salvage()) return kept;
    throw;
  }
  return collector.pop();
}

Packet Dealer::lend(KeptPacket kept) {
  Packet packet = lent_.emplace(std::move(kept)).packet;
  packet.stats.frame = deal_.frame_of(deal_.hand_of(popped_), packet.stats.frame);
  packet.stats.waits.output_us += microseconds(Clock::now() - lent_->kept_since);
  // The times before the first frame's are the first channel's.
  if (popped_ >= reordering_) {
    const std::lock_guard lock(times_mutex_);
    packet.dts = times_.take(popped_ - reordering_);
  }
  ++popped_;
  feeder_.ring();
  return packet;
}

}  // namespace vpipe
