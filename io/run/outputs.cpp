#include "io/run/outputs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <type_traits>

#include "io/write/video_files.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {

Outputs::Outputs(const Destinations& names, const WriterOptions& options) {
  for (const std::string& video : names.videos()) {
    if (const auto length = videos_.emplace_back(std::in_place, video, options)->segment_length())
      segment_length_ = length;
    has_clips_ |= clips_of(video, options).has_value();
  }
  if (options.segment_s && !segment_length_ && !videos_.empty())
    spdlog::warn("`segment_s` has no effect, since no output is a file");
  for (const auto& [file, name] :
       {std::pair(&recon_, names.recon), {&stats_, names.stats}, {&summary_, names.summary}}) {
    require_no_video_at(name);
    if (!name.empty()) file->emplace(name);
  }
}

template <class Output, class Work>
void Outputs::attempt(std::optional<Output>& output, Work work) {
  try {
    if (output) work();
  } catch (const Error& error) {
    output.reset();
    if (std::is_same_v<Output, Writer> && std::ranges::none_of(videos_, &std::optional<Writer>::has_value))
      throw;
    spdlog::warn("{}; the other outputs go on", error.what());
    if (!failure_) failure_ = error.what();
  }
}

bool Outputs::takes_extras() const {
  return std::ranges::any_of(videos_, [](const auto& video) { return video && video->takes_extras(); });
}

bool Outputs::has_every_video() const {
  return std::ranges::all_of(videos_, &std::optional<Writer>::has_value);
}

void Outputs::set_observer(const std::function<void(std::size_t, const WrittenVideo&)>& observer) {
  for (std::size_t i = 0; i < videos_.size(); ++i)
    videos_[i].value().set_observer([=](const WrittenVideo& video) { observer(i, video); });
}

void Outputs::begin(const VideoFormat& format, const Reader& reader, int first_writer) {
  for (int i = first_writer; auto& video : videos_) video->begin(format, reader.extras(i++));
  attempt(recon_, [&] { recon_writer_.emplace(*recon_, format); });
}

void Outputs::write(int stream, const Packet& packet) {
  for (auto& video : videos_) attempt(video, [&] { video->write(packet); });
  attempt(recon_, [&] { recon_writer_.value().write(packet.stats.frame, packet.reconstruction.value()); });
  attempt(stats_, [&] {
    if (!stats_writer_) stats_writer_.emplace(*stats_);
    stats_writer_->write(stream, packet);
  });
}

std::int64_t Outputs::close_video() {
  std::int64_t bytes = 0;
  for (auto& video : videos_) {
    attempt(video, [&] {
      const std::int64_t size = video->close();
      if (bytes == 0) bytes = size;
    });
  }
  return bytes;
}

void Outputs::publish(const std::vector<JsonMember>& summary, bool is_whole) {
  const auto publish_one = [&](auto& output) {
    attempt(output, [&] { is_whole ? output->publish() : output->publish_part(); });
  };
  close_video();
  std::ranges::for_each(videos_, publish_one);
  attempt(summary_, [&] { summary_->write(json_object(summary)); });
  for (auto* file : {&recon_, &stats_, &summary_}) publish_one(*file);
}

void Outputs::throw_if_failed() const {
  if (failure_) throw Error(*failure_);
}

}  // namespace vpipe::io
