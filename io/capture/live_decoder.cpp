#include "io/capture/live_decoder.hpp"

#include <spdlog/spdlog.h>

#include <cmath>
#include <utility>

#include "io/decode/nvdec.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// A decoder may give nothing for this many packets: at the start, as a band of intra refresh crosses; and
/// later.
constexpr int kLongestStart = 1000;
constexpr int kLongestDelay = 17;
/// They share a picture's slices. Threads for whole frames would each hold one back.
constexpr int kSliceThreads = 4;

}  // namespace

LiveDecoder::LiveDecoder(const CodedVideo& video, PacketQueue& packets, Nvdec* nvdec,
                         const FeedInputOptions& options, Counts& counts)
    : video_(video),
      packets_(packets),
      counts_(counts),
      timeout_(to_microseconds(options.timeout_s)),
      deinterlacer_([this](AVFrame& frame) { return decode(frame); }, video.name, options.reading) {
  if (nvdec != nullptr) {
    decoder_ = nvdec->plan({.video = video, .frames = {}, .can_read_ahead = false, .peers = 1}).hardware;
  }
  is_nvdec_ = decoder_ != nullptr;
  if (!is_nvdec_) use_the_cpu();
}

void LiveDecoder::use_the_cpu() {
  decoder_ = std::make_shared<Decoder>(video_, std::min(kSliceThreads, av_cpu_count()));
}

bool LiveDecoder::decode(AVFrame& frame) {
  try {
    return try_decode(frame);
  } catch (const Error& error) {
    if (!std::exchange(is_nvdec_, false) || is_draining_) throw;
    spdlog::warn("{} is decoded on the CPU: {}", video_.name, error.what());
    use_the_cpu();
    has_started_ = false;
    return try_decode(frame);
  }
}

bool LiveDecoder::try_decode(AVFrame& frame) {
  const std::int64_t deadline = now_us() + timeout_;
  for (int fruitless = 0; !decoder_->receive(frame); ++fruitless) {
    if (is_draining_) return false;
    // A sender over UDP may come back with another codec, and nothing else would tell.
    if (has_started_ ? fruitless > kLongestDelay && now_us() > deadline : fruitless == kLongestStart)
      throw Error(video_.name + " sends no video frame that can be decoded");
    const auto packet = packets_.pop();
    is_draining_ = !packet;
    packet ? decoder_->send(*packet) : decoder_->drain();
  }
  // What came before the first frame was only the middle of a stream.
  const int errors = decoder_->take_errors();
  counts_.errors += std::exchange(has_started_, true) ? errors : 0;
  counts_.nvdec_frames += is_nvdec_ ? 1 : 0;
  stamp(frame);
  return true;
}

void LiveDecoder::stamp(AVFrame& frame) {
  frame.pts = frame.best_effort_timestamp;
  if (frame.pts == AV_NOPTS_VALUE || !may_repeat_fields(video_.parameters->codec_id)) return;
  const auto timing = pulldown_.place({frame.pts, frame.repeat_pict}, decoder_->coded_rate());
  if (timing.is_film) mark_progressive(frame);
  if (timing.duration) frame.pts = std::llround(timing.timestamp.value());
}

}  // namespace vpipe::io
