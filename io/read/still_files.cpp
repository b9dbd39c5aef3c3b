#include "io/read/still_files.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "io/decode/stills_decoder.hpp"
#include "io/file_text.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

constexpr AVRational kRateOfStills{25, 1};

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

}  // namespace

std::unique_ptr<PictureSource> open_stills(const std::vector<std::string>& paths, const std::string& name) {
  return std::make_unique<StillFiles>(paths, name);
}

}  // namespace vpipe::io
