#include "io/read/skipping.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "io/base/time.hpp"
#include "io/decode/entry_points.hpp"

namespace vpipe::io {
namespace {

constexpr std::int64_t kMostHeldBytes = 256 << 20;
/// A packet that has only a decoding time is shown at most this many frames later.
constexpr int kMostReorderedFrames = 17;

bool is_intra_only(const Demuxer& demuxer) {
  const AVCodecDescriptor* codec = avcodec_descriptor_get(demuxer.stream().codecpar->codec_id);
  return !demuxer.source().stills().empty() ||
         (codec != nullptr && (codec->props & AV_CODEC_PROP_INTRA_ONLY) != 0);
}

/// Other codecs keep palettes or canvases across what their containers call key frames.
bool has_true_key_frames(AVCodecID codec) {
  return av_match_name(avcodec_get_name(codec),
                       "h264,hevc,vp8,vp9,av1,mpeg1video,mpeg2video,mpeg4,vc1,wmv3") != 0;
}

/// Reads packets, and keeps those since the key frame that decoding will start at.
class GopScan {
 public:
  GopScan(Demuxer& demuxer, std::int64_t target)
      : demuxer_(demuxer),
        video_(*demuxer.stream().codecpar),
        entries_(video_),
        target_(target),
        period_(AV_TIME_BASE / av_q2d(demuxer.usual_rate())) {}

  Skip run() {
    for (bool goes_on = true; goes_on && held_bytes_ < kMostHeldBytes;) {
      auto packet = own(av_packet_alloc());
      const Demuxer::Result result = demuxer_.read(*packet);
      if (result == Demuxer::Result::end) break;
      if (result == Demuxer::Result::packet) goes_on = examine(*packet);
      held_bytes_ += packet->size;
      held_.emplace_back(result, std::move(packet));
    }
    if (!extradata_.empty() && side_data_bytes(*held_.front().second, AV_PKT_DATA_NEW_EXTRADATA).empty())
      add_side_data(*held_.front().second, AV_PKT_DATA_NEW_EXTRADATA, extradata_);
    demuxer_.put_back(std::move(held_));
    return skip_;
  }

 private:
  /// Returns the latest that the packet may be shown, in microseconds on the input's clock.
  [[nodiscard]] std::optional<double> time_of(const AVPacket& packet) const {
    const double tick = AV_TIME_BASE * av_q2d(demuxer_.stream().time_base);
    if (!demuxer_.has_timestamps()) return static_cast<double>(count_) * period_;
    if (packet.pts != AV_NOPTS_VALUE) return static_cast<double>(packet.pts) * tick;
    if (packet.dts == AV_NOPTS_VALUE) return std::nullopt;
    return static_cast<double>(packet.dts) * tick + kMostReorderedFrames * period_;
  }

  /// Returns false once no later key frame can serve.
  bool examine(const AVPacket& packet) {
    const auto time = time_of(packet);
    const bool is_idr = entries_.is_entry(packet);
    ++count_;
    if (!time) return true;
    // Only the timeline can tell where the frames belong once the clock has jumped.
    const double step = *time - last_time_.value_or(*time);
    if (step < -kMostReorderedFrames * period_ || step > demuxer_.extras()->longest_gap()) return false;
    last_time_ = time;
    // The frame before the target is kept, since rounding may select it, and a deinterlacer needs it.
    if (*time + 2 * period_ > static_cast<double>(target_)) return false;
    if ((packet.flags & AV_PKT_FLAG_KEY) != 0 || is_intra_only(demuxer_)) take_key_frame(packet, is_idr);
    return true;
  }

  /// A key frame that may be a mere recovery point needs the GOP before it.
  void take_key_frame(const AVPacket& packet, bool is_idr) {
    const bool may_be_open =
        video_.codec_id == AV_CODEC_ID_H264 || video_.codec_id == AV_CODEC_ID_HEVC || video_.video_delay > 0;
    const bool stands_alone = is_idr || !may_be_open;
    drop(stands_alone ? held_.size() : last_key_.value_or(held_.size()));
    last_key_ = held_.size();
    skip_.lead_in_end = stands_alone ? std::nullopt : std::optional(std::max(packet.pts, packet.dts));
  }

  void drop(std::size_t count) {
    for (; count > 0; --count, held_.pop_front()) {
      const auto& [result, packet] = held_.front();
      if (const auto sets = side_data_bytes(*packet, AV_PKT_DATA_NEW_EXTRADATA); !sets.empty())
        extradata_.assign(sets.begin(), sets.end());
      held_bytes_ -= packet->size;
      skip_.packets += result == Demuxer::Result::packet ? 1 : 0;
    }
  }

  Demuxer& demuxer_;
  const AVCodecParameters& video_;
  EntryPoints entries_;
  std::int64_t target_;
  double period_;
  Demuxer::Results held_;
  std::int64_t held_bytes_ = 0;
  std::int64_t count_ = 0;
  std::optional<std::size_t> last_key_;  ///< Its place in `held_`.
  std::optional<double> last_time_;
  std::vector<std::uint8_t> extradata_;  ///< The last that a dropped packet brought.
  Skip skip_;
};

}  // namespace

Skip skip_to_start(Demuxer& demuxer, const ReaderOptions& options) {
  // Without timestamps, only a count of whole frames tells the time, and a packet may be a field.
  const bool can_skip = is_intra_only(demuxer) || (demuxer.has_timestamps() &&
                                                   has_true_key_frames(demuxer.stream().codecpar->codec_id));
  if (options.start_s.value_or(0) == 0 || !can_skip) return {};
  const std::int64_t target = demuxer.start_time() + to_microseconds(*options.start_s);
  const bool has_sought = demuxer.seek_before(target, options);
  Skip skip = GopScan(demuxer, target).run();
  skip.has_moved = has_sought || skip.packets > 0;
  if (!skip.has_moved) skip.lead_in_end.reset();
  return skip;
}

}  // namespace vpipe::io
