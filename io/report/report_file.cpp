#include "vpipe/io/report_file.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <utility>

#include "io/base/text.hpp"
#include "io/report/frame_series.hpp"
#include "vpipe/device.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/paths.hpp"
#include "vpipe/io/reader_options.hpp"
#include "vpipe/io/summary.hpp"

namespace vpipe::io {
namespace {

constexpr std::string_view kPage =
#include "report_page.inc"
    ;
constexpr std::string_view kDataMark = R"({"data": "goes here"})";

std::string title_of(const std::vector<std::string>& inputs) {
  if (inputs.empty()) return "";
  const auto alike = std::ranges::count(inputs, inputs.front());
  std::string first = input_name(inputs.front());
  if (inputs.size() == 1) return first;
  return alike == std::ssize(inputs) ? std::to_string(alike) + " streams of " + first
                                     : first + " and " + std::to_string(inputs.size() - 1) + " more";
}

/// With no `<`, nothing in a string can end the script element or start a comment.
std::string for_script(const std::string& json) {
  std::string safe;
  for (const char c : json) c == '<' ? safe.append("\\u003c") : safe.append(1, c);
  return safe;
}

}  // namespace

class ReportFile::State {
 public:
  State(const std::string& path, const std::vector<std::string>& inputs)
      : file_(path), title_(title_of(inputs)), streams_(std::ssize(inputs)) {}

  void begin(const RunStats& run) {
    const std::lock_guard lock(mutex_);
    so_far_.encoder = run.encoder;
    so_far_.device = run.device;
    so_far_.config = run.config;
  }

  void add(const Packet& packet) {
    const std::lock_guard lock(mutex_);
    series_.add(streams_ > 1 ? so_far_.totals.frames : packet.stats.frame, packet);
    so_far_.totals.add(packet);
    so_far_.video_seconds += static_cast<double>(packet.duration) / kPtsPerSecond;
  }

  void publish(const RunStats& stats, double seconds) {
    const std::lock_guard lock(mutex_);
    write(stats, seconds, "");
  }

 private:
  using Clock = std::chrono::steady_clock;

  void rescue() {
    const std::lock_guard lock(mutex_);
    so_far_.frames_in = so_far_.totals.frames;
    so_far_.is_complete = false;
    so_far_.take_time(meter_);
    write(so_far_, std::chrono::duration<double>(Clock::now() - start_).count(),
          "The run failed or was stopped. These are its frames up to then.");
  }

  void write(const RunStats& stats, double seconds, const std::string& notice) {
    if (so_far_.totals.frames == 0 || std::exchange(is_written_, true)) return;
    auto members = with_bottleneck(summary_of(stats, seconds), stats, seconds);
    for (std::size_t i = 0; i < kStages.size(); ++i)
      members.push_back({kStages[i].name, stats.totals.stage_us[i].value()});
    members.insert(members.end(), {{"title", title_},
                                   {"notice", notice},
                                   {"version", version()},
                                   {"streams", streams_},
                                   {"seconds", seconds},
                                   {"video_seconds", stats.video_seconds}});
    const std::string data = "{\"run\":" + json_object(members) + ",\"series\":" + series_.json() + "}";
    file_.write(std::string(kPage).replace(kPage.find(kDataMark), kDataMark.size(), for_script(data)));
    file_.publish();
  }

  std::mutex mutex_;
  OutputFile file_;
  std::string title_;
  std::int64_t streams_;
  Clock::time_point start_ = Clock::now();
  TimeMeter meter_;
  RunStats so_far_;
  FrameSeries series_;
  bool is_written_ = false;
  BeforeDiscarding rescue_{[this] { rescue(); }};
};

ReportFile::ReportFile(const std::string& path, const std::vector<std::string>& inputs) {
  require_no_video_at(path);
  if (!path.empty()) state_ = std::make_unique<State>(path, inputs);
}

ReportFile::~ReportFile() = default;

void ReportFile::begin(const RunStats& run) {
  if (state_) state_->begin(run);
}

void ReportFile::add(const Packet& packet) {
  if (state_) state_->add(packet);
}

void ReportFile::publish(const RunStats& stats, double seconds) {
  if (state_) state_->publish(stats, seconds);
}

}  // namespace vpipe::io
