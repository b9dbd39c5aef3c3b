#include "vpipe/io/y4m_writer.hpp"

#include <string>
#include <utility>

#include "vpipe/io/packed_picture.hpp"

namespace vpipe::io {
namespace {

std::string ratio(Rational value) {
  return value.num > 0 ? std::to_string(value.num) + ":" + std::to_string(value.den) : "0:0";
}

std::string sampling_of(const VideoFormat& format) {
  if (format.bit_depth > 8) return (format.grey ? "mono" : "420p") + std::to_string(format.bit_depth);
  return format.grey ? "mono" : format.color.centred_chroma ? "420jpeg" : "420mpeg2";
}

}  // namespace

Y4mWriter::Y4mWriter(OutputFile& file, const VideoFormat& format) : file_(file), format_(format) {
  file_.write("YUV4MPEG2 W" + std::to_string(format.width) + " H" + std::to_string(format.height) + " F" +
              ratio(format.frame_rate) + " Ip A" + ratio(format.sample_aspect) + " C" + sampling_of(format) +
              " XCOLORRANGE=" + (format.color.full_range ? "FULL\n" : "LIMITED\n"));
}

void Y4mWriter::write(std::int64_t frame, const Picture& picture) {
  Bytes& bytes = waiting_[frame] = std::move(spare_);
  bytes.resize(packed_bytes(format_));
  copy_picture(picture, packed_picture(bytes.data(), format_), format_);
  if (format_.grey) bytes.resize(bytes.size() / 3 * 2);

  while (auto ready = waiting_.extract(next_)) {
    file_.write("FRAME\n");
    file_.write(ready.mapped());
    spare_ = std::move(ready.mapped());
    ++next_;
  }
}

}  // namespace vpipe::io
