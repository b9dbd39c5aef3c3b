#include "io/decode/parallel_decoder.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "io/decode/alpha_track_decoder.hpp"
#include "io/decode/stills_decoder.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// Each change of decoder costs a few frames' time, so short GOPs go together.
constexpr std::int64_t kShortestRun = 48;
/// The demuxer reads ahead by one run for each worker and `kSpareRuns` more, within the two bounds after it.
constexpr std::size_t kSpareRuns = 4;
constexpr std::int64_t kMostBytesAhead = 128 << 20;
constexpr std::int64_t kLongestSharedRun = 1000;
/// A decoder that has given no frame after this many packets is not going to.
constexpr std::size_t kMostUnconfirmedPackets = 600;

std::shared_ptr<Decoder> cpu_decoder(const Source& source, const CodedVideo& video, int threads) {
  if (video.alpha) return std::make_shared<AlphaTrackDecoder>(video, threads);
  if (source.stills().empty()) return std::make_shared<Decoder>(video, threads);
  return std::make_shared<StillsDecoder>(video, source.stills(), threads);
}

}  // namespace

ParallelDecoder::ParallelDecoder(Demuxer& demuxer, const CodedVideo& video, DecoderPlan plan)
    : demuxer_(demuxer),
      video_(video),
      plan_(std::move(plan)),
      main_(plan_.hardware ? plan_.hardware : cpu_decoder(demuxer.source(), video, plan_.cpu_threads)),
      entries_(*video.parameters),
      runs_(1) {
  if (plan_.hardware) unconfirmed_.emplace();
}

bool ParallelDecoder::decode(AVFrame& frame) {
  if (!main_) return false;
  if (plan_.plan_workers && has_started_) assign_runs();
  while (unconfirmed_) {
    try {
      if (!try_decode(frame)) throw Error("NVDEC gave no frame");
      unconfirmed_.reset();
      return has_started_ = true;
    } catch (const Error& error) {
      fall_back_to_cpu(error.what());
    }
  }
  has_started_ = true;
  if (try_decode(frame)) return true;
  // A hardware decoder is released, since another video may be waiting for it. The CPU's decoder is kept, or
  // each frame that is still queued would be unmapped in turn.
  if (plan_.hardware) main_ = plan_.hardware = nullptr;
  return false;
}

bool ParallelDecoder::try_decode(AVFrame& frame) {
  while (!receive_from_main(frame)) {
    Run& run = runs_.front();
    const bool is_spent = run.packets.empty() && run.is_whole;
    if (is_spent && runs_.size() > 1) {
      retire_run();
    } else if ((run.job || is_spent) && std::exchange(main_holds_frames_, false)) {
      main_->drain();
    } else if (is_spent) {
      errors_ += std::exchange(run.damage, 0);
      return false;
    } else if (run.job) {
      if (receive_from_worker(run, frame)) return true;
    } else if (run.packets.empty()) {
      read_packet();
    } else {
      send_to_main(run);
    }
  }
  return true;
}

bool ParallelDecoder::receive_from_main(AVFrame& frame) {
  bool received = main_->receive(frame);
  for (; received && repeated_frames_ > 0; --repeated_frames_) received = main_->receive(frame);
  errors_ += main_->take_errors();
  if (received) coded_rate_ = main_->coded_rate();
  if (received && plan_.hardware) ++frames_off_the_cpu_;
  return received;
}

bool ParallelDecoder::receive_from_worker(Run& run, AVFrame& frame) {
  try {
    if (run.job->frames.pop(frame)) {
      ++run.frames_taken;
      ++frames_off_the_cpu_;
      ++position_;
      return true;
    }
    position_ += run.size;
    for (const auto& packet : std::exchange(run.packets, {})) bytes_ahead_ -= packet->size;
  } catch (const Error& error) {
    // The CPU notices more damage than NVDEC does, so it has the rest of the video too.
    spdlog::debug("{}: decoding goes on without help: {}", video_.name, error.what());
    plan_.plan_workers = nullptr;
    repeated_frames_ = run.frames_taken;
  }
  position_ -= run.frames_taken;
  workers_->release(*std::exchange(run.job, nullptr));
  return false;
}

void ParallelDecoder::send_to_main(Run& run) {
  Owned<AVPacket> packet = std::move(run.packets.front());
  run.packets.pop_front();
  bytes_ahead_ -= packet->size;
  ++position_;
  errors_ += std::exchange(run.damage, 0);
  main_holds_frames_ = true;
  if (unconfirmed_) unconfirmed_->push_back(own(av_packet_clone(packet.get())));
  if (unconfirmed_ && unconfirmed_->size() > kMostUnconfirmedPackets) throw Error("NVDEC gave no frame");
  main_->send(*packet);
}

void ParallelDecoder::retire_run() {
  errors_ += runs_.front().damage;
  runs_.pop_front();
}

void ParallelDecoder::fall_back_to_cpu(const std::string& reason) {
  spdlog::log(plan_.hardware_was_asked_for ? spdlog::level::warn : spdlog::level::debug,
              "{} is decoded on the CPU: {}", video_.name, reason);
  plan_.hardware.reset();
  plan_.plan_workers = nullptr;
  main_ = std::make_shared<Decoder>(video_, plan_.cpu_threads);
  main_holds_frames_ = false;
  errors_ = position_ = 0;
  for (; !unconfirmed_->empty(); unconfirmed_->pop_back()) {
    bytes_ahead_ += runs_.front().packets.emplace_front(std::move(unconfirmed_->back()))->size;
  }
  unconfirmed_.reset();
}

void ParallelDecoder::read_packet() {
  auto packet = own(av_packet_alloc());
  const Demuxer::Result result = demuxer_.read(*packet);
  if (result == Demuxer::Result::end) runs_.back().is_whole = true;
  if (result == Demuxer::Result::damage) ++runs_.back().damage;
  if (result != Demuxer::Result::packet) return;

  if (plan_.plan_workers && entries_.is_entry(*packet) && runs_.back().size >= kShortestRun) {
    runs_.back().is_whole = true;
    runs_.push_back({.stands_alone = true});
  }
  Run& run = runs_.back();
  // A time that comes from the order of decoding would move with each decoder's delay.
  run.stands_alone &= entries_.is_uniform() && (packet->pts != AV_NOPTS_VALUE || !demuxer_.has_timestamps());
  ++run.size;
  bytes_ahead_ += packet->size;
  run.packets.push_back(std::move(packet));
}

void ParallelDecoder::assign_runs() {
  const auto wants_more = [&] {
    const std::size_t window = kSpareRuns + (workers_ ? workers_->count() : 0);
    const bool has_ended = runs_.back().is_whole;
    return !has_ended && entries_.is_uniform() && runs_.size() <= window && bytes_ahead_ < kMostBytesAhead &&
           runs_.back().size < kLongestSharedRun;
  };
  while (wants_more()) read_packet();
  if (!workers_ && runs_.size() > 2) workers_.emplace(plan_.plan_workers());
  if (!workers_) return;
  while (wants_more()) read_packet();

  std::int64_t lead = 0;
  for (Run& run : runs_) {
    if (&run != &runs_.front() && run.is_whole && run.stands_alone && run.damage == 0 && !run.job) {
      run.job = workers_->offer(run.packets, lead);
    }
    lead += static_cast<std::int64_t>(run.packets.size()) - run.frames_taken;
  }
}

}  // namespace vpipe::io
