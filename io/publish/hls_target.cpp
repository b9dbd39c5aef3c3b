// Segments and a playlist of the latest, for a web server to hand out.

#include <array>
#include <cmath>
#include <ctime>
#include <filesystem>
#include <utility>

#include "io/files/file_names.hpp"
#include "io/files/links.hpp"
#include "io/mux/output_io.hpp"
#include "io/mux/video_track.hpp"
#include "io/publish/live_playlist.hpp"
#include "io/publish/segment_audio.hpp"
#include "io/publish/target.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

/// Returns the date in UTC. `taken` is in microseconds since 1970.
std::string iso_date(std::int64_t taken) {
  const std::time_t seconds = taken / kSecond;
  std::tm utc{};
  gmtime_r(&seconds, &utc);
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T", &utc);
  return text.data() + ('.' + std::to_string(1000 + taken % kSecond / kMillisecond).substr(1)) + 'Z';
}

/// A segment may run a frame past its length, and its duration is rounded before it is compared (4.3.3.1).
int target_seconds_for(std::int64_t length, Rational rate) {
  const double longest = static_cast<double>(length) / kSecond + 1.0 * rate.den / rate.num;
  return static_cast<int>(std::max(std::lround(longest), 1L));
}

class HlsTarget final : public Target {
 public:
  HlsTarget(const Address& address, const StreamSet& streams, LivePlaylist& playlist)
      : failure_("cannot write " + address.name),
        container_(address.container),
        length_(*address.segment_length()),
        longest_(playlist.target_seconds() * kSecond + 499 * kMillisecond),
        playlist_(playlist),
        muxer_(address.container, "", streams),
        audio_(streams.sound, [this](const AVPacket& packet) { mux(packet); }) {}

  void write(const AVPacket& packet) override {
    if (packet.stream_index == kAudio) return audio_.push(packet);
    const bool cuts = is_key(packet) && is_idr(bytes_of(packet), container_.codec) &&
                      (!file_ || segment_of(packet.pts, length_) != segment_of(start_, length_));
    if (!file_ && !cuts) return;
    const bool follows_a_break = !file_ || (cuts && packet.pts - start_ > longest_);
    if (file_ && follows_a_break) break_off();
    if (!follows_a_break) audio_.write_until(packet.dts);
    if (!follows_a_break && cuts) end_segment(packet.pts, packet.dts);
    if (cuts) start_segment(packet, follows_a_break);
    mux(packet);
    end_ = std::max(end_, packet.pts + packet.duration);
  }

  void finish() override {
    if (file_) break_off();
  }

  void end() override {
    if (file_) audio_.end_at(end_);
    if (file_) end_segment(end_, end_ - delay_);
    playlist_.end();
  }

  bool tick() override {
    playlist_.sweep();
    return std::exchange(has_listed_more_, false);
  }

  [[nodiscard]] bool is_up() const override { return bytes_ > 0; }
  [[nodiscard]] std::int64_t bytes() const override { return bytes_; }

 private:
  void mux(const AVPacket& packet) {
    require(muxer_.write(packet));
    clock_ = std::max(clock_, packet.pts + packet.duration + offset_);
  }

  void write_header() {
    Dictionary options;
    require(muxer_.write_header(options, false));
  }

  void write_header_file() {
    header_path_ = playlist_.next_header_path();
    OutputFile header(header_path_);
    io_.connect(muxer_.context(), header);
    write_header();
    avio_flush(muxer_.context().pb);
    require(0);
    header.publish();
    playlist_.adopt(header_path_);
  }

  /// The target that is opened after this failure writes another.
  void require_header_file() const {
    if (!is_taken(header_path_)) throw Error(failure_ + ": " + header_path_.string() + " was deleted");
  }

  void start_segment(const AVPacket& key, bool follows_a_break) {
    const bool is_first = muxer_.context().pb == nullptr;
    const std::filesystem::path path = playlist_.next_path();
    std::error_code ignored;  // Someone may have deleted the folder. Opening the file reports a failure.
    std::filesystem::create_directories(folder_of(path), ignored);
    if (container_.is_fragmented_hls()) is_first ? write_header_file() : require_header_file();
    io_.connect(muxer_.context(), file_.emplace(path));
    if (is_first && header_path_.empty()) write_header();
    segment_ = {
        .follows_a_break = follows_a_break, .date = iso_date(key.pos), .header = header_path_.filename()};
    delay_ = key.pts - key.dts;
    start_ = key.pts;
    if (!follows_a_break) return;
    // RFC 8216 lets timestamps jump at a discontinuity, but Chromium then freezes for as long. So they run
    // on.
    audio_.resume_at(key.dts);
    clock_ = playlist_.clock();
    offset_ = clock_ - key.dts;
    muxer_.set_clock(key.dts, clock_);
  }

  /// No segment may follow for a long time, so a short one shows its last frame for longer.
  void break_off() {
    const std::int64_t end = std::max(end_, start_ + playlist_.shortest_last_segment());
    audio_.end_at(end);
    clock_ = std::max(clock_, end + offset_);
    end_segment(end, end - delay_);
  }

  /// `next_dts` is where the segment ends in decoding time.
  void end_segment(std::int64_t end, std::int64_t next_dts) {
    require(muxer_.end_frame_at(next_dts));
    io_.flush_segment(muxer_.context());
    const std::filesystem::path path = playlist_.next_path();  // Another file may have taken the first.
    file_->publish_as(path);
    segment_.name = path.filename();
    segment_.seconds = static_cast<double>(std::clamp(end - start_, kMillisecond, longest_)) / kSecond;
    playlist_.add(segment_, clock_);
    bytes_ += file_->size();
    has_listed_more_ = true;
  }

  void require(int status) const {
    io_.throw_if_failed();
    check(status, failure_);
  }

  std::string failure_;
  Container container_;
  std::int64_t length_;
  std::int64_t longest_;  ///< The longest segment that still rounds to the target duration.
  LivePlaylist& playlist_;
  std::filesystem::path header_path_;  ///< Only segments of fragmented MP4 have such a file.
  std::optional<OutputFile> file_;
  OutputIo io_;
  LiveMuxer muxer_;
  SegmentAudio audio_;
  Playlist::Segment segment_;
  std::int64_t start_ = 0;
  std::int64_t delay_ = 0;   ///< The time from decoding the segment's first frame to showing it.
  std::int64_t end_ = 0;     ///< The end of the video so far.
  std::int64_t offset_ = 0;  ///< It is added to the packets' times to get the output's.
  std::int64_t clock_ = 0;   ///< The end of all that was written, in the output's time.
  std::int64_t bytes_ = 0;
  bool has_listed_more_ = false;
};

}  // namespace

TargetOpener hls_opener(const Address& address) {
  require_writable_folder(folder_of(address.path), address.name);
  const auto playlist = std::make_shared<std::optional<LivePlaylist>>();
  return [&address, playlist](const StreamSet& streams) {
    if (!*playlist) {
      playlist->emplace(address.path,
                        target_seconds_for(*address.segment_length(), streams.format.frame_rate),
                        !streams.is_paced, address.container.is_fragmented_hls());
    }
    return std::make_unique<HlsTarget>(address, streams, **playlist);
  };
}

}  // namespace vpipe::io
