#include "vpipe/io/reader.hpp"

#include <algorithm>
#include <limits>
#include <thread>

#include "log.hpp"
#include "read/converter.hpp"
#include "read/decoder.hpp"
#include "read/demuxer.hpp"
#include "read/frame_queue.hpp"
#include "read/timeline.hpp"
#include "read/video_format.hpp"
#include "vpipe/error.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {
namespace {

// Frame threads deliver in bursts; this many even them out, for 25 MB at 1080p.
constexpr std::size_t kQueuedFrames = 8;

Owned<AVFrame> first_frame(Decoder& decoder, const Demuxer& demuxer) {
  auto frame = own(av_frame_alloc());
  if (decoder.decode(*frame)) return frame;
  const char* advice =
      demuxer.is_piped_mp4() ? ": an MP4 with its index at the end cannot be piped, so name the file" : "";
  throw Error(demuxer.name() + " has no video frame that can be decoded" + advice);
}

}  // namespace

struct Reader::State {
  State(const std::string& input, std::int64_t limit)
      : max_frames(limit),
        demuxer(input, stopping),
        decoder(demuxer),
        decoded(first_frame(decoder, demuxer)),
        format(video_format(demuxer, *decoded)),
        expected_frames(demuxer.expected_frames()),
        converter(decoded->width, decoded->height, format.color),
        timeline(demuxer.stream().time_base, format.frame_rate) {
    validate(format);
    log_differences(demuxer, *decoded, format);
    thread = std::thread([this] { decode_ahead(); });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    stop();
    thread.join();
  }

  void decode_ahead() {
    try {
      std::int64_t frames = 0;
      while (queue.push(*decoded) && ++frames < max_frames && decoder.decode(*decoded)) {
      }
      queue.close();
    } catch (...) {
      queue.close(std::current_exception());
    }
  }

  void stop() {
    queue.close();
    stopping = true;
  }

  void warn_of_damage() {
    if (warned_of_damage || decoder.errors() == 0) return;
    warned_of_damage = true;
    log_warning(demuxer.name() + " is damaged; carrying on with the frames that can be decoded");
  }

  std::int64_t max_frames;
  std::atomic<bool> stopping = false;
  FrameQueue queue{kQueuedFrames};

  // The decoding thread's.
  Demuxer demuxer;
  Decoder decoder;
  Owned<AVFrame> decoded;

  // The caller's.
  VideoFormat format;
  std::optional<std::int64_t> expected_frames;
  Converter converter;
  Timeline timeline;
  Owned<AVFrame> current = own(av_frame_alloc());
  bool warned_of_damage = false;

  std::thread thread;
};

Reader::Reader(const std::string& input, std::optional<std::int64_t> max_frames) {
  if (max_frames && *max_frames < 1) throw UsageError("the number of frames must be at least 1");
  state_ = std::make_unique<State>(input, max_frames.value_or(std::numeric_limits<std::int64_t>::max()));
  auto& expected = state_->expected_frames;
  if (max_frames) expected = std::min(expected.value_or(*max_frames), *max_frames);
}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

const VideoFormat& Reader::format() const {
  return state_->format;
}

std::optional<std::int64_t> Reader::expected_frames() const {
  return state_->expected_frames;
}

std::optional<std::int64_t> Reader::next() {
  const bool more = state_->queue.pop(*state_->current);
  state_->warn_of_damage();
  if (!more) return std::nullopt;
  return state_->timeline.place(state_->current->best_effort_timestamp);
}

void Reader::copy_to(const MutablePicture& picture) {
  if (state_->current->data[0] == nullptr) throw UsageError("copy_to() needs a frame from next()");
  state_->converter.convert(*state_->current, picture);
}

void Reader::stop() {
  state_->stop();
}

std::int64_t Reader::decode_errors() const {
  return state_->decoder.errors();
}

}  // namespace vpipe::io
