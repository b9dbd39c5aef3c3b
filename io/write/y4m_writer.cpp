#include "vpipe/io/y4m_writer.hpp"

#include <string>
#include <utility>

#include "vpipe/io/packed_picture.hpp"

namespace vpipe::io {
namespace {

std::string ratio(Rational value) {
  return value.num > 0 ? std::to_string(value.num) + ":" + std::to_string(value.den) : "0:0";
}

}  // namespace

Y4mWriter::Y4mWriter(OutputFile& file, const VideoFormat& format) : file_(file), format_(format) {
  file_.write("YUV4MPEG2 W" + std::to_string(format.width) + " H" + std::to_string(format.height) + " F" +
              ratio(format.frame_rate) + " Ip A" + ratio(format.sample_aspect) +
              (format.color.centred_chroma ? " C420jpeg" : " C420mpeg2") +
              " XCOLORRANGE=" + (format.color.full_range ? "FULL\n" : "LIMITED\n"));
}

void Y4mWriter::write(std::int64_t frame, const Picture& picture) {
  Bytes& bytes = waiting_[frame] = std::move(spare_);
  bytes.resize(packed_bytes(format_));
  copy_picture(picture, packed_picture(bytes.data(), format_), format_.width, format_.height);

  while (auto ready = waiting_.extract(next_)) {
    file_.write("FRAME\n");
    file_.write(ready.mapped());
    spare_ = std::move(ready.mapped());
    ++next_;
  }
}

}  // namespace vpipe::io
