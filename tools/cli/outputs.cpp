#include "outputs.hpp"

#include <string>

#include "vpipe/io/paths.hpp"

namespace vpipe::tools {

Outputs::Outputs(const VpipeOptions& options) {
  std::vector paths{options.output, options.recon, options.stats, options.summary};
  std::erase(paths, "");
  io::require_distinct_files(options.input, paths);
  io::require_annex_b_output(options.output);

  stream_.emplace(options.output);
  if (!options.recon.empty()) recon_.emplace(options.recon);
  if (!options.stats.empty()) stats_.emplace(options.stats);
  if (!options.summary.empty()) summary_.emplace(options.summary);
}

void Outputs::begin(const VideoFormat& format) {
  if (recon_) recon_writer_.emplace(*recon_, format);
  if (stats_) stats_writer_.emplace(*stats_);
}

void Outputs::write(const Packet& packet) {
  stream_->write(packet.data);
  if (recon_writer_) recon_writer_->write(packet.stats.frame, packet.reconstruction.value());
  if (stats_writer_) stats_writer_->write(0, packet);
}

void Outputs::publish(const std::vector<io::JsonMember>& summary) {
  if (summary_) summary_->write(io::json_object(summary));
  const auto files = {&stream_, &recon_, &stats_, &summary_};
  for (auto* file : files) {
    if (*file) (*file)->close();
  }
  for (auto* file : files) {
    if (*file) (*file)->publish();
  }
}

}  // namespace vpipe::tools
