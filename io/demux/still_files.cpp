#include "io/demux/still_files.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "io/files/file_text.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr AVRational kRateOfStills{25, 1};
constexpr std::size_t kStillHeadBytes = 12;

int size_of_still(const std::string& path, const std::string& name) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw Error("cannot read " + path + ": " + error.message());
  if (size == 0) throw Error("cannot read " + name + ": " + path + " is empty");
  if (size > INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE) throw Error(path + " is too large for a still");
  return static_cast<int>(size);
}

class StillFiles final : public PictureSource {
 public:
  StillFiles(const std::vector<std::string>& paths, const std::string& name) : paths_(paths), name_(name) {
    for (const std::string& path : paths) size_of_still(path, name);
  }

  void describe(AVStream& video) const override {
    const std::string head = text_of_file(paths_[0], kStillHeadBytes);
    video.codecpar->codec_id = codec_of_still(paths_[0], head);
    video.time_base = av_inv_q(kRateOfStills);
    video.r_frame_rate = kRateOfStills;
    video.nb_frames = std::ssize(paths_);
  }

  [[nodiscard]] bool has_timestamps() const override { return false; }

  int read(AVPacket& packet) override {
    if (next_ == paths_.size()) return AVERROR_EOF;
    const std::string& path = paths_[next_];
    if (av_new_packet(&packet, size_of_still(path, name_)) < 0) throw std::bad_alloc();
    errno = EIO;
    if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(packet.data), packet.size))
      check(AVERROR(errno), "cannot read " + path);
    packet.flags |= AV_PKT_FLAG_KEY;
    packet.pts = packet.dts = static_cast<std::int64_t>(next_++);
    return 0;
  }

 private:
  const std::vector<std::string>& paths_;
  std::string name_;
  std::size_t next_ = 0;
};

struct Signature {
  std::size_t at;
  std::string_view bytes;
  AVCodecID codec;
};

constexpr Signature kSignatures[] = {{0, "\x89PNG", AV_CODEC_ID_PNG}, {0, "\xff\xd8\xff", AV_CODEC_ID_MJPEG},
                                     {8, "WEBP", AV_CODEC_ID_WEBP},   {0, "GIF8", AV_CODEC_ID_GIF},
                                     {0, "II*", AV_CODEC_ID_TIFF},    {0, {"MM\0*", 4}, AV_CODEC_ID_TIFF},
                                     {0, "v/1\1", AV_CODEC_ID_EXR},   {0, "SDPX", AV_CODEC_ID_DPX},
                                     {0, "XPDS", AV_CODEC_ID_DPX}};

}  // namespace

AVCodecID codec_of_still(const std::string& path, std::string_view head) {
  for (const auto& [at, bytes, codec] : kSignatures) {
    if (head.size() > at && head.substr(at).starts_with(bytes)) return codec;
  }
  // FFmpeg tells what an extension stands for only through its muxer of images.
  auto* images = av_guess_format("image2", nullptr, nullptr);
  const AVCodecID codec = images != nullptr
                              ? av_guess_codec(images, nullptr, path.c_str(), nullptr, AVMEDIA_TYPE_VIDEO)
                              : AV_CODEC_ID_NONE;
  if (codec == AV_CODEC_ID_NONE) throw Error(path + " is not a still that FFmpeg can read");
  return codec;
}

std::unique_ptr<PictureSource> open_stills(const std::vector<std::string>& paths, const std::string& name) {
  return std::make_unique<StillFiles>(paths, name);
}

}  // namespace vpipe::io
