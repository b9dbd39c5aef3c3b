#include "vpipe/io/reader.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <thread>

#include "io/base/frame_queue.hpp"
#include "io/base/notes.hpp"
#include "io/decode/cuda_frames.hpp"
#include "io/decode/nvdec.hpp"
#include "io/decode/nvdec_decoder.hpp"
#include "io/decode/parallel_decoder.hpp"
#include "io/demux/demuxer.hpp"
#include "io/read/carried_sei.hpp"
#include "io/read/conversion_log.hpp"
#include "io/read/deinterlacer.hpp"
#include "io/read/excerpt.hpp"
#include "io/read/frame_adapter.hpp"
#include "io/read/timed_frames.hpp"
#include "io/read/video_format.hpp"
#include "vpipe/converter.hpp"
#include "vpipe/device_stream.hpp"
#include "vpipe/error.hpp"
#include "vpipe/trace.hpp"

namespace vpipe::io {
namespace {

// Frame threads deliver in bursts; this many even them out, for 25 MB at 1080p.
constexpr std::size_t kQueuedFrames = 8;
constexpr std::size_t kQueuedPacedFrames = 3;
// A container may store audio this many frames after the picture that it belongs to.
constexpr int kInterleavedFrames = 60;

/// Returns how many frames are worth decoding while the caller starts its encoder. More would cost as much in
/// page faults as they save.
std::size_t head_start(const AVFrame& frame) {
  constexpr int kMostFrames = 32;
  constexpr int kMostPixels = kMostFrames * 1920 * 1080;
  return is_on_device(frame) ? 0 : std::min(kMostFrames, kMostPixels / frame.width / frame.height);
}

std::optional<std::int64_t> frames_to_read(std::optional<std::int64_t> expected,
                                           std::optional<std::int64_t> limit, AVRational factor = {1, 1}) {
  if (expected) *expected = std::max<std::int64_t>(av_rescale(*expected, factor.num, factor.den), 0);
  return limit ? std::min(expected.value_or(*limit), *limit) : expected;
}

CodedVideo coded_video_of(const Demuxer& demuxer) {
  CodedVideo video{demuxer.name(), copy_of(*demuxer.stream().codecpar), demuxer.stream().time_base};
  remove_side_data(*video.parameters, AV_PKT_DATA_DISPLAYMATRIX);
  if (const AVStream* alpha = demuxer.alpha_stream()) video.alpha = copy_of(*alpha->codecpar);
  return video;
}

/// Each thread holds frames of its own. One decodes about this many pixels a second on a small board.
DecoderPlan paced_plan(const Demuxer& demuxer, const CodedVideo& video) {
  constexpr double kPixelsPerThread = 40e6;
  const double pixels = av_q2d(demuxer.usual_rate()) * video.parameters->width * video.parameters->height;
  return {.cpu_threads = static_cast<int>(std::clamp(std::ceil(pixels / kPixelsPerThread), 1.0, 16.0))};
}

DecoderPlan plan_for(const ReaderOptions& options, const Demuxer& demuxer, const CodedVideo& video) {
  if (!options.nvdec || options.strict || video.alpha)
    return options.paced ? paced_plan(demuxer, video) : cpu_plan(options.peers);
  const AVRational rate = demuxer.frame_rate();
  return options.nvdec->plan(
      {.video = video,
       .frames = frames_to_read(frames_in_excerpt(demuxer.expected_frames(rate), rate, options),
                                options.max_frames),
       .can_read_ahead = demuxer.source().is_stored() && !options.paced,
       .peers = options.peers});
}

Owned<AVFrame> first_frame(RateConverter& frames, const Demuxer& demuxer) {
  auto frame = own(av_frame_alloc());
  if (frames.pull(*frame)) return frame;
  throw Error(demuxer.name() + " has no video frame that can be decoded" + demuxer.advice());
}

}  // namespace

struct Reader::State {
  explicit State(const ReaderOptions& options)
      : max_frames(options.max_frames.value_or(std::numeric_limits<std::int64_t>::max())),
        is_strict(options.strict),
        demuxer(options, stopping),
        skip(skip_to_start(demuxer, options)),
        video(coded_video_of(demuxer)),
        decoder(demuxer, video, plan_for(options, demuxer, video)),
        timed(decoder, demuxer, skip),
        progressive([this](AVFrame& frame) { return timed.pull(frame); }, video.name, options),
        excerpt(progressive, demuxer, options),
        frames(excerpt, options.fps),
        decoded(first_frame(frames, demuxer)),
        queue(options.paced ? kQueuedPacedFrames : kQueuedFrames,
              options.peers == 1 && !options.paced ? head_start(*decoded) : 0),
        orientation(orientation_of(demuxer, *decoded)),
        input_rate(progressive.rate_for(timed.frame_rate())),
        traits(traits_of(demuxer, *decoded, options, frames.rate_for(input_rate),
                         frames.rate_for(progressive.rate_for(timed.usual_rate())))),
        adapter(traits, *decoded, orientation, options),
        expected_frames(
            frames_to_read(frames_in_excerpt(timed.expected_frames(), timed.frame_rate(), options),
                           options.max_frames, av_div_q(traits.frame_rate, timed.frame_rate()))),
        first_size{decoded->width, decoded->height},
        conversions(traits, *decoded, adapter.format(), options),
        sei(options.codec),
        converter(adapter.format()) {
    thread = std::thread([this, notes = Notes::current()] {
      const Notes::Scope scope(notes);
      decode_ahead();
    });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    stop();
    thread.join();
  }

  void decode_ahead() {
    try {
      bool ended = false;
      for (std::int64_t count = 0; !ended && queue.push(*decoded) && ++count < max_frames;) {
        const TraceScope scope("reader", "decode");
        ended = !frames.pull(*decoded);
      }
      ended &= !excerpt.ends_early();
      if (!ended && demuxer.extras()->keeps_packets()) read_on();
      demuxer.extras()->finish(ended && !stopping);
      queue.close();
    } catch (...) {
      queue.close(std::current_exception());
    }
  }

  void read_on() {
    const auto packet = own(av_packet_alloc());
    for (int i = 0; i < kInterleavedFrames && demuxer.read(*packet) != Demuxer::Result::end; ++i) {
    }
  }

  void stop() {
    stopping = true;
    queue.close();
  }

  [[nodiscard]] bool is_intact() const { return decoder.errors() == 0 && !demuxer.extras()->has_loss(); }

  void log_changes() {
    if (is_strict && !is_intact()) throw Error(video.name + " is damaged or incomplete");
    if (decoder.errors() > 0 && !std::exchange(said_damage, true)) {
      note_loss("{} is damaged; carrying on with the frames that can be decoded", video.name);
    }
    if (current->buf[0] != nullptr) conversions.check(*current);
  }

  std::int64_t max_frames;
  bool is_strict;
  std::atomic<bool> stopping = false;
  std::atomic<bool> gave_all = false;  ///< `next` came to the end before any `stop`.

  // Only the decoding thread uses these.
  Demuxer demuxer;
  Skip skip;
  CodedVideo video;
  ParallelDecoder decoder;
  TimedFrames timed;
  Deinterlacer progressive;
  Excerpt excerpt;
  RateConverter frames;
  Owned<AVFrame> decoded;

  FrameQueue queue;

  // Only the caller's thread uses these.
  bool is_photographs =
      !demuxer.source().stills().empty() || ((!demuxer.has_timestamps() || demuxer.is("concat")) &&
                                             video.parameters->codec_id == AV_CODEC_ID_MJPEG);
  Orientation orientation;
  AVRational input_rate;
  VideoTraits traits;
  FrameAdapter adapter;
  std::optional<std::int64_t> expected_frames;
  Size first_size;
  bool starts_turned = orientation.transpose;
  ConversionLog conversions;
  CarriedSei sei;
  Converter converter;
  Owned<AVFrame> current = own(av_frame_alloc());
  Owned<AVFrame> host_copy = own(av_frame_alloc());
  bool said_damage = false;

  std::thread thread;
};

Reader::Reader(const ReaderOptions& options) {
  validate(options);
  state_ = std::make_unique<State>(options);
}

Reader::Reader(const std::string& input, std::optional<std::int64_t> max_frames)
    : Reader(ReaderOptions{.input = input, .max_frames = max_frames}) {}

Reader::Reader(Reader&& other) noexcept = default;
Reader& Reader::operator=(Reader&& other) noexcept = default;
Reader::~Reader() = default;

const VideoFormat& Reader::format() const {
  return state_->adapter.format();
}

VideoFormat Reader::format_for(const Scaling& scaling) const {
  return state_->adapter.format_for(scaling);
}

Size Reader::decoded_size() const {
  return state_->first_size;
}

Reader::InputInfo Reader::input_info() const {
  const AVCodecParameters& video = *state_->video.parameters;
  const auto [width, height] = state_->first_size;
  return {.is_stored = state_->demuxer.source().is_stored(),
          .is_raw = video.codec_id == AV_CODEC_ID_RAWVIDEO && state_->demuxer.source().pictures() == nullptr,
          .suits_nvdec = !nvdec_obstacle(video),
          .size = state_->starts_turned ? Size{height, width} : Size{width, height},
          .frame_rate = {state_->input_rate.num, state_->input_rate.den},
          .start_s = static_cast<double>(state_->excerpt.start_in_input()) / kPtsPerSecond};
}

std::optional<std::int64_t> Reader::expected_frames() const {
  return state_->expected_frames;
}

std::optional<std::int64_t> Reader::next() {
  const TraceScope scope("feeder", "wait for the decoder");
  const bool more = state_->queue.pop(*state_->current);
  if (!more && !state_->stopping) state_->gave_all = true;
  state_->log_changes();
  if (more) state_->sei.add(*state_->current);
  return more ? std::optional(state_->current->pts) : std::nullopt;
}

Frame Reader::frame() {
  AVFrame& current = *state_->current;
  if (current.data[0] == nullptr) throw UsageError("there is no frame until next() gives one");
  // Each photograph has its own tag, or none. In video, a tag holds for the frames after it too.
  if (const auto own = own_orientation(current); own || state_->is_photographs)
    state_->orientation = own.value_or(Orientation());
  Frame frame = state_->adapter.adapt(current, state_->orientation);
  frame.pts = current.pts;
  frame.duration = duration_of(current);
  state_->sei.attach(frame);
  return frame;
}

Frame Reader::frame_on_host() {
  const Frame decoded = frame();
  if (decoded.memory != Memory::device) return decoded;
  AVFrame& copy = *state_->host_copy;
  av_frame_unref(&copy);
  const RelaxedCapture relaxed;
  check(av_hwframe_transfer_data(&copy, state_->current.get(), 0), "cannot copy a frame from the GPU");
  Frame frame = decoded;
  frame.planes = picture_of(copy);
  frame.memory = Memory::host;
  return frame;
}

void Reader::copy_to(const MutablePicture& picture) {
  state_->converter.convert(frame_on_host(), picture);
}

void Reader::stop() {
  state_->stop();
}

/// A pipe that had ended before `stop` still counts as stopped, because the same Ctrl-C may have ended its
/// writer first.
bool Reader::was_stopped() const {
  return state_->stopping && !(state_->gave_all && state_->demuxer.source().is_stored());
}

bool Reader::is_intact() const {
  return state_->is_intact();
}

std::int64_t Reader::decode_errors() const {
  return state_->decoder.errors();
}

std::int64_t Reader::nvdec_frames() const {
  return state_->decoder.frames_off_the_cpu();
}

std::shared_ptr<Extras> Reader::extras() const {
  return extras(0);
}

std::shared_ptr<Extras> Reader::extras(int writer) const {
  std::shared_ptr<Extras> extras = state_->demuxer.extras();
  for (; extras && writer > 0; --writer) extras = extras->next_writer;
  if (!extras || writer < 0) throw UsageError("the reader was not opened for so many writers");
  return extras;
}

}  // namespace vpipe::io
