#include "src/pipeline/gop_splitter.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "src/lookahead/frame_ring.hpp"
#include "vpipe/device.hpp"
#include "vpipe/error.hpp"

namespace vpipe {
namespace {

/// The frames that wait on a GPU may fill this part of a GPU's memory.
constexpr std::size_t kMemoryShare = 4;

/// How many frames of a chunk every stream can hold beside its usual ones.
int affordable_frames(const VideoFormat& format, const std::vector<int>& gpus, int chunk) {
  const std::size_t frame_bytes = FrameRing::slot_bytes(Geometry(format.width, format.height)) +
                                  sizeof(DeepSample) * DeepRing::samples(format, 1);
  auto frames = static_cast<std::size_t>(chunk);
  for (const int gpu : gpus) {
    const std::size_t bytes = probe_gpu(gpu).memory_bytes / kMemoryShare / std::ranges::count(gpus, gpu);
    frames = std::min(frames, bytes / frame_bytes);
  }
  return static_cast<int>(frames);
}

/// Null, cudaStreamLegacy and cudaStreamPerThread.
bool is_default_stream(const void* stream) {
  return reinterpret_cast<std::uintptr_t>(stream) <= 2;
}

}  // namespace

GopSplitter::GopSplitter(const VideoFormat& format, const Settings& settings, const OpenStream& open)
    : chunking_{chunk_length(settings.gop), static_cast<int>(settings.gpus.size())},
      reordering_(CodingTools(settings).layers()),
      spans_gpus_(std::ranges::count(settings.gpus, settings.gpus.front()) < chunking_.shards) {
  int spare = affordable_frames(format, settings.gpus, chunking_.length);
  try {
    open_streams(format, settings, open, spare);
  } catch (const Error&) {
    // Other programs may have taken the memory. If the cause was another, the second try throws it again.
    streams_.clear();
    open_streams(format, settings, open, spare = 0);
  }
  if (spare < chunking_.length) {
    spdlog::warn(
        "the GPUs have memory for {} frames beyond their look-ahead, not for a chunk of {}, so they will "
        "often wait for each other: a shorter `gop` helps",
        spare, chunking_.length);
  }
  for (const auto& stream : streams_)
    collectors_.emplace_back(
        *stream, format, [this] { wake_drainer(); }, std::bind_front(&GopSplitter::fail, this));
}

void GopSplitter::open_streams(const VideoFormat& format, const Settings& settings, const OpenStream& open,
                               int spare_frames) {
  capacity_ = Rings(Geometry(format.width, format.height), CodingTools(settings), settings.preset).frames +
              spare_frames;
  Settings own = settings;
  // A stream frees its frames in display order, which is up to a mini-GOP after their packets are received.
  own.frames_held = capacity_ + kMaxMiniGopSize;
  const auto counter = std::make_shared<IdrCounter>();
  for (int shard = 0; shard < chunking_.shards; ++shard) {
    own.gpu = settings.gpus[shard];
    streams_.push_back(open(own, Shard(chunking_, shard, counter)));
  }
}

void GopSplitter::check(const Frame& frame, const Directions& directions) const {
  if (!spans_gpus_) return;
  if (frame.memory == Memory::device && is_default_stream(frame.cuda_stream)) {
    throw UsageError(
        "each of several GPUs has a default stream, so a device frame needs a CUDA stream that was created "
        "on the GPU where it lies");
  }
  if (!directions.qp_offsets.empty() && directions.qp_memory == Memory::device)
    throw UsageError("with several GPUs, a QP map must be in host memory");
}

void GopSplitter::add_stage(CustomStage /*stage*/) {
  throw UsageError(
      "a custom stage gets its frames in order and on one GPU, so it cannot go with several gpus");
}

bool GopSplitter::full() const {
  const int shard = chunking_.shard_of(pushed());
  return chunking_.share_of(shard, pushed()) - chunking_.share_of(shard, popped()) == capacity_;
}

bool GopSplitter::wait_for_room(Clock::time_point deadline) {
  return feeder_waits(deadline, [] { return true; }) && next().wait_for_room(deadline);
}

void GopSplitter::push(const Frame& frame, const Directions& directions, const Bitrates& rates) {
  next().push(frame, directions, rates);
  {
    const std::lock_guard lock(times_mutex_);
    times_.add(frame.pts);
  }
  count_push();
  wake_drainer();  // The frame's packet may have come already, and been passed over.
}

void GopSplitter::flush() {
  for (const auto& stream : streams_) stream->flush();
}

void GopSplitter::flush_next_packet() {
  const int shard = chunking_.shard_of(popped());
  streams_[shard]->flush_first(chunking_.share_of(shard, popped()) + 1);
}

void GopSplitter::finish() {
  for (const auto& stream : streams_) stream->finish();
  Session::finish();
}

std::optional<Packet> GopSplitter::receive(Clock::time_point deadline) {
  auto kept = drainer_waits(deadline, [this] { return collect(); });
  return kept ? std::optional(lend(std::move(*kept))) : std::nullopt;
}

/// Packets that were finished before a failure are still handed out, up to the first that is missing.
std::optional<KeptPacket> GopSplitter::collect() {
  const bool is_owed = popped() < pushed();
  Collector& collector = collectors_[chunking_.shard_of(popped())];
  try {
    throw_if_failed();
  } catch (...) {
    fail(std::current_exception());
    if (auto kept = is_owed ? collector.salvage() : std::nullopt) return kept;
    throw;
  }
  return is_owed ? collector.pop() : std::nullopt;
}

Packet GopSplitter::lend(KeptPacket kept) {
  Packet packet = lent_.emplace(std::move(kept)).packet;
  packet.stats.frame = chunking_.frame_of(chunking_.shard_of(popped()), packet.stats.frame);
  packet.stats.waits.output_us += microseconds(Clock::now() - lent_->kept_since);
  // The first packets are decoded before the first frame is shown, at the times that the first stream gave
  // them.
  if (popped() >= reordering_) {
    const std::lock_guard lock(times_mutex_);
    packet.dts = times_.take(popped() - reordering_);
  }
  count_pop();
  wake_feeder();
  return packet;
}

void GopSplitter::fail(const std::exception_ptr& error) {
  for (const auto& stream : streams_) stream->fail(error);
  Session::fail(error);
}

void GopSplitter::throw_if_failed() {
  for (const auto& stream : streams_) stream->throw_if_failed();
}

std::string GopSplitter::device() const {
  std::set<std::string> names;
  for (const auto& stream : streams_) names.insert(stream->device());
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : ",") + name;
  return list;
}

std::size_t GopSplitter::device_memory() const {
  std::size_t bytes = 0;
  for (const auto& stream : streams_) bytes += stream->device_memory();
  return bytes;
}

}  // namespace vpipe
