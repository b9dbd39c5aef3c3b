#include "io/write/video_files.hpp"

#include <algorithm>
#include <utility>

namespace vpipe::io {

void VideoFiles::count(const Packet& packet) {
  if (tally_.totals.frames > 0 && packet.stats.scene_cut == true) ++tally_.scene_cuts;
  tally_.totals.add(packet);
  tally_.start = std::min(tally_.start, packet.pts);
  tally_.end = std::max(tally_.end, packet.pts + packet.duration);
}

WrittenVideo VideoFiles::take_tally(const std::string& path, std::int64_t number) {
  tally_.path = path;
  tally_.clip = number;
  tally_.bytes = file().size();
  return std::exchange(tally_, {});
}

void VideoFiles::cut(const Packet& key) {
  file().close();
  open_segment(key);
}

std::int64_t VideoFiles::close(std::int64_t /*end*/) {
  file().close();
  std::int64_t bytes = 0;
  for (const OutputFile& one : files_) bytes += one.size();
  return tally_.bytes = bytes;
}

void VideoFiles::publish(bool is_whole) {
  is_whole ? file().publish() : file().publish_part();
  if (is_whole && observer) observer(tally_);
}

}  // namespace vpipe::io
