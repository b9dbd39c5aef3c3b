#include "vpipe/io/outputs.hpp"

#include <algorithm>

namespace vpipe::io {

Outputs::Outputs(const Destinations& names, const WriterOptions& options) {
  for (const std::string& video : names.videos()) videos_.emplace_back(video, options);
  if (!names.recon.empty()) recon_.emplace(names.recon);
  if (!names.stats.empty()) stats_.emplace(names.stats);
  if (!names.summary.empty()) summary_.emplace(names.summary);
}

bool Outputs::takes_extras() const {
  return std::ranges::any_of(videos_, &Writer::takes_extras);
}

void Outputs::begin(const Reader& reader) {
  for (int i = 0; Writer & video : videos_) video.begin(reader.format(), reader.extras(i++));
  if (recon_) recon_writer_.emplace(*recon_, reader.format());
}

void Outputs::write(int stream, const Packet& packet) {
  for (Writer& video : videos_) video.write(packet);
  if (recon_writer_) recon_writer_->write(packet.stats.frame, packet.reconstruction.value());
  if (stats_ && !stats_writer_) stats_writer_.emplace(*stats_);
  if (stats_writer_) stats_writer_->write(stream, packet);
}

std::int64_t Outputs::close_video() {
  for (Writer& video : videos_) video.close();
  return videos_.empty() ? 0 : videos_.front().close();
}

void Outputs::publish(const std::vector<JsonMember>& summary) {
  if (summary_) summary_->write(json_object(summary));
  const auto files = {&recon_, &stats_, &summary_};
  for (auto* file : files) {
    if (*file) (*file)->close();
  }
  close_video();
  for (Writer& video : videos_) video.publish();
  for (auto* file : files) {
    if (*file) (*file)->publish();
  }
}

}  // namespace vpipe::io
