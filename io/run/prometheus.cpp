// Prometheus's text format, version 0.0.4.

#include <array>
#include <charconv>
#include <map>

#include "vpipe/io/feed.hpp"

namespace vpipe::io {
namespace {

/// The length of the UTF-8 character that `text` starts with; 0 if it is none.
std::size_t character_bytes(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  const std::size_t bytes = lead < 0x80   ? 1
                            : lead < 0xc2 ? 0
                            : lead < 0xe0 ? 2
                            : lead < 0xf0 ? 3
                            : lead < 0xf5 ? 4
                                          : 0;
  for (std::size_t i = 1; i < bytes; ++i) {
    if (i == text.size() || (text[i] & 0xc0) != 0x80) return 0;
  }
  return bytes;
}

/// One byte that is not UTF-8, as in an old file's name, would have the whole text refused.
std::string label(const char* name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  while (!value.empty()) {
    const std::size_t bytes = character_bytes(value);
    if (value[0] == '\\' || value[0] == '"' || value[0] == '\n') text += '\\';
    text += bytes == 0 ? "?" : value[0] == '\n' ? "n" : value.substr(0, bytes);
    value.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return text + '"';
}

/// The samples of one metric must stand together.
class Families {
 public:
  void add(const std::string& name, const char* help, const std::string& labels,
           std::optional<double> value) {
    if (!value) return;
    std::string& text = families_[name];
    if (text.empty()) {
      text = "# HELP vpipe_" + name + ' ' + help + "\n# TYPE vpipe_" + name +
             (name.ends_with("_total") ? " counter\n" : " gauge\n");
    }
    std::array<char, 400> number{};
    std::to_chars(number.data(), &number.back(), *value, std::chars_format::fixed);
    text += "vpipe_" + name + '{' + labels + "} " + number.data() + '\n';
  }

  [[nodiscard]] std::string text() const {
    std::string all;
    for (const auto& [name, text] : families_) all += text;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

void add_feed(Families& metrics, const FeedStatus& feed, const std::string& labels) {
  const RunStats& stats = feed.stats;
  metrics.add("up", "Whether the source is giving frames.", labels, feed.up);
  metrics.add("frames_in_total", "Frames from the source.", labels, stats.frames_in);
  metrics.add("frames_out_total", "Frames encoded.", labels, stats.totals.frames);
  metrics.add("frames_dropped_total", "Frames dropped before the encoder.", labels, feed.frames_dropped);
  metrics.add("decode_errors_total", "Times that the source was damaged.", labels, stats.decode_errors);
  metrics.add("reconnects_total", "Times that the source came back.", labels, feed.reconnects);
  metrics.add("video_bytes_total", "Bytes of coded video.", labels, stats.totals.bytes);
  metrics.add("fps", "Frames encoded a second.", labels, feed.fps);
  metrics.add("bitrate_bits_per_second", "The rate of the coded video.", labels, feed.bits_per_second);
  metrics.add("latency_p50_seconds", "The median from capture to packet.", labels, feed.latency_p50_s);
  metrics.add("latency_p99_seconds", "The 99th percentile from capture to packet.", labels,
              feed.latency_p99_s);
}

}  // namespace

std::string prometheus_text(const std::vector<FeedStatus>& feeds) {
  Families metrics;
  std::map<std::string, double> gpus;
  for (std::size_t number = 0; number < feeds.size(); ++number) {
    const FeedStatus& feed = feeds[number];
    if (feed.input.empty()) continue;
    const std::string stream = label("stream", std::to_string(number));
    add_feed(metrics, feed, stream + ',' + label("input", feed.input));
    for (int index = 0; const OutputStatus& output : feed.outputs) {
      const std::string labels =
          stream + ',' + label("output", std::to_string(index++)) + ',' + label("name", output.name);
      metrics.add("output_up", "Whether the output is taking frames.", labels, output.up);
      metrics.add("output_reconnects_total", "Times that the output came back.", labels, output.reconnects);
      metrics.add("output_frames_dropped_total", "Frames that the output missed.", labels,
                  output.frames_dropped);
    }
    if (feed.gpu_utilization) gpus[feed.stats.device] = *feed.gpu_utilization;
  }
  for (const auto& [device, utilization] : gpus) {
    metrics.add("gpu_utilization", "The share of the time in which a vpipe kernel ran.",
                label("device", device), utilization);
  }
  return metrics.text();
}

}  // namespace vpipe::io
