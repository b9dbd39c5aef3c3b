#include "ffmpeg.hpp"

#include <array>
#include <cstring>

#include "vpipe/error.hpp"

namespace vpipe::io {
namespace {

const std::uint8_t* display_matrix(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* side_data = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  return side_data != nullptr ? side_data->data : nullptr;
#else
  return av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
}

}  // namespace

std::string error_text(int status) {
  std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
  av_strerror(status, text.data(), text.size());
  return text.data();
}

void check(int status, std::string_view failure) {
  if (status < 0) throw Error(std::string(failure) + ": " + error_text(status));
}

Picture picture_of(const AVFrame& frame) {
  return {{{frame.data[0], frame.linesize[0]},
           {frame.data[1], frame.linesize[1]},
           {frame.data[2], frame.linesize[2]}}};
}

bool is_interlaced(const AVFrame& frame) {
#ifdef AV_FRAME_FLAG_INTERLACED
  return (frame.flags & AV_FRAME_FLAG_INTERLACED) != 0;
#else
  return frame.interlaced_frame != 0;
#endif
}

bool is_rotated(const AVStream& stream) {
  const std::uint8_t* bytes = display_matrix(stream);
  if (bytes == nullptr) return false;
  std::array<std::int32_t, 9> matrix{};
  std::memcpy(matrix.data(), bytes, sizeof matrix);
  return matrix[0] < 0 || matrix[1] != 0 || matrix[3] != 0 || matrix[4] < 0;
}

}  // namespace vpipe::io
