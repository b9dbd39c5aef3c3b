#include "io/write/video_files.hpp"

#include "io/mux/video_track.hpp"
#include "io/write/segments.hpp"

namespace vpipe::io {

bool VideoFiles::starts_segment(const Packet& packet) {
  if (!length_ || !packet.keyframe || parameter_sets(packet.data).empty()) return false;
  const std::int64_t segment = segment_of(packet.pts, *length_);
  const bool starts = segment_ && segment > *segment_;
  if (starts || !segment_) segment_ = segment;
  return starts;
}

void VideoFiles::cut(const Packet& key) {
  file().close();
  open_segment(key);
}

std::int64_t VideoFiles::close(std::int64_t /*end*/) {
  file().close();
  std::int64_t bytes = 0;
  for (const OutputFile& one : files_) bytes += one.size();
  return bytes;
}

void VideoFiles::publish(bool is_whole) {
  is_whole ? file().publish() : file().publish_part();
}

}  // namespace vpipe::io
