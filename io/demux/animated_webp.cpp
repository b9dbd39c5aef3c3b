#include "io/demux/animated_webp.hpp"

extern "C" {
#include <libavutil/intreadwrite.h>
}

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <webp/demux.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/files/still_names.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr int kMillisecondsPerSecond = 1000;

/// Browsers show a frame of 10 ms or less for 100 ms, and files that state 0 count on it.
int shown_duration(int milliseconds) {
  return milliseconds <= 10 ? 100 : milliseconds;
}

/// Durations are whole milliseconds, so a writer gives 30 frames a second as 33, 33 and 34.
AVRational usual_rate_of(std::vector<int> durations) {
  std::ranges::sort(durations);
  const int median = durations[durations.size() / 2];
  std::erase_if(durations, [&](int duration) { return std::abs(duration - median) > 1; });
  if (durations.front() == durations.back()) return av_div_q({kMillisecondsPerSecond, 1}, {median, 1});
  const auto count = static_cast<double>(durations.size());
  const double rate =
      kMillisecondsPerSecond * count / std::accumulate(durations.begin(), durations.end(), 0.0);
  const bool is_whole = rate > 1 && std::abs(1 / rate - 1 / std::round(rate)) * kMillisecondsPerSecond < 0.25;
  return av_d2q(is_whole ? std::round(rate) : rate, 1 << 16);
}

/// libwebp wants the whole file at one address. Changes to it stay in memory.
class MappedFile {
 public:
  MappedFile(int descriptor, const std::string& name) {
    struct stat file {};
    void* start = fstat(descriptor, &file) != 0
                      ? MAP_FAILED
                      : mmap(nullptr, file.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) check(AVERROR(errno), "cannot read " + name);
    bytes = {static_cast<std::uint8_t*>(start), static_cast<std::size_t>(file.st_size)};
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() { munmap(bytes.data(), bytes.size()); }

  /// Gives back the memory of all pages but the first. They are read again when they are needed.
  void release_pages() const {
    const auto page = static_cast<std::size_t>(getpagesize());
    if (bytes.size() > page) madvise(bytes.data() + page, bytes.size() - page, MADV_DONTNEED);
  }

  std::span<std::uint8_t> bytes;
};

class AnimatedWebp final : public PictureSource {
 public:
  AnimatedWebp(int descriptor, std::string name) : name_(std::move(name)), file_(descriptor, name_) {
    list_frames();
    if (durations_.empty()) throw Error(name_ + " is an animated WebP with no whole frame");
  }

  void describe(AVStream& video) const override {
    video.codecpar->codec_id = AV_CODEC_ID_RAWVIDEO;
    video.codecpar->format = is_opaque_ ? AV_PIX_FMT_RGB0 : AV_PIX_FMT_RGBA;
    video.codecpar->width = width_;
    video.codecpar->height = height_;
    video.time_base = {1, kMillisecondsPerSecond};
    video.nb_frames = std::ssize(durations_);
    video.r_frame_rate = usual_rate_of(durations_);
    av_reduce(&video.avg_frame_rate.num, &video.avg_frame_rate.den, video.nb_frames * kMillisecondsPerSecond,
              std::accumulate(durations_.begin(), durations_.end(), std::int64_t{0}), 1 << 20);
  }

  [[nodiscard]] bool has_timestamps() const override { return true; }

  int read(AVPacket& packet) override {
    if (next_ == durations_.size()) return AVERROR_EOF;
    const int size = av_image_get_buffer_size(AV_PIX_FMT_RGBA, width_, height_, 1);
    check(size, name_ + " is too large");
    if (!decoder_) decoder_.reset(WebPAnimDecoderNew(&data_, nullptr));  // RGBA, with straight alpha.
    std::uint8_t* canvas = nullptr;
    if (int end = 0; !decoder_ || WebPAnimDecoderGetNext(decoder_.get(), &canvas, &end) == 0) {
      loss_ = "its frame " + std::to_string(next_ + 1) + " of " + std::to_string(durations_.size()) +
              " is damaged, and the rest build on it";
      next_ = durations_.size();
      return AVERROR_INVALIDDATA;
    }
    set_bytes(packet, {canvas, static_cast<std::size_t>(size)});
    if (!icc_.empty()) add_side_data(packet, AV_PKT_DATA_ICC_PROFILE, icc_);
    file_.release_pages();
    packet.flags |= AV_PKT_FLAG_KEY;
    packet.duration = durations_[next_++];
    packet.pts = packet.dts = std::exchange(time_, time_ + packet.duration);
    return 0;
  }

  [[nodiscard]] std::optional<std::string> loss() const override { return loss_; }

 private:
  void list_frames() {
    WebPDemuxState state{};
    const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> demuxer(WebPDemuxPartial(&data_, &state),
                                                                           WebPDemuxDelete);
    if (!demuxer) throw Error(name_ + " is an animated WebP that is too damaged to read");
    width_ = static_cast<int>(WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_WIDTH));
    height_ = static_cast<int>(WebPDemuxGetI(demuxer.get(), WEBP_FF_CANVAS_HEIGHT));
    is_opaque_ = (WebPDemuxGetI(demuxer.get(), WEBP_FF_FORMAT_FLAGS) & ALPHA_FLAG) == 0;
    if (WebPChunkIterator chunk{}; WebPDemuxGetChunk(demuxer.get(), "ICCP", 1, &chunk) != 0) {
      icc_ = {chunk.chunk.bytes, chunk.chunk.size};
      WebPDemuxReleaseChunkIterator(&chunk);
    }
    std::size_t end = 0;
    WebPIterator frame{};
    for (int more = WebPDemuxGetFrame(demuxer.get(), 1, &frame); more != 0 && frame.complete != 0;
         more = WebPDemuxNextFrame(&frame)) {
      const bool leaves_a_gap = durations_.empty() && (frame.width < width_ || frame.height < height_);
      is_opaque_ &= !leaves_a_gap && frame.has_alpha == 0 && frame.dispose_method == WEBP_MUX_DISPOSE_NONE;
      durations_.push_back(shown_duration(frame.duration));
      end = frame.fragment.bytes + frame.fragment.size - data_.bytes;
    }
    WebPDemuxReleaseIterator(&frame);
    if (state != WEBP_DEMUX_DONE && end > 0) end_at(end + end % 2);
  }

  /// The decoder takes only a whole file, so the header of one that is cut off must say what is left.
  void end_at(std::size_t size) {
    constexpr std::size_t kChunkHeaderBytes = 8;
    AV_WL32(file_.bytes.data() + 4, size - kChunkHeaderBytes);
    data_.size = std::min(size, data_.size);
    loss_ = "it is cut off after frame " + std::to_string(durations_.size());
  }

  std::string name_;
  MappedFile file_;
  WebPData data_{file_.bytes.data(), file_.bytes.size()};
  int width_ = 0;
  int height_ = 0;
  bool is_opaque_ = false;
  std::span<const std::uint8_t> icc_;
  std::vector<int> durations_;
  std::optional<std::string> loss_;

  std::unique_ptr<WebPAnimDecoder, decltype(&WebPAnimDecoderDelete)> decoder_{nullptr, WebPAnimDecoderDelete};
  std::size_t next_ = 0;
  std::int64_t time_ = 0;
};

}  // namespace

std::unique_ptr<PictureSource> open_animated_webp(const std::string& path, const std::string& name) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) check(AVERROR(errno), "cannot read " + name);
  return std::make_unique<AnimatedWebp>(file.get(), name);
}

std::unique_ptr<PictureSource> open_animated_webp(AVIOContext& bytes, const std::string& name) {
  std::vector<std::uint8_t> piece(1 << 16);
  int count = avio_read(&bytes, piece.data(), kWebpHeadBytes);
  if (count <= 0) return nullptr;
  if (!starts_an_animation({reinterpret_cast<const char*>(piece.data()), static_cast<std::size_t>(count)})) {
    avio_seek(&bytes, -count, SEEK_CUR);
    return nullptr;
  }
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> copy(std::tmpfile(), std::fclose);
  for (; count > 0; count = avio_read(&bytes, piece.data(), static_cast<int>(piece.size()))) {
    if (!copy || std::fwrite(piece.data(), count, 1, copy.get()) != 1 || std::fflush(copy.get()) != 0)
      check(AVERROR(errno), "cannot keep " + name + " in a temporary file");
  }
  if (count != AVERROR_EOF) check(count, "cannot read " + name);
  return std::make_unique<AnimatedWebp>(fileno(copy.get()), name);
}

}  // namespace vpipe::io
