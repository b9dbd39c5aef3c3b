#include "tools/cli/live_inputs.hpp"

#include <algorithm>
#include <cstdlib>
#include <future>
#include <utility>

#include "tools/common/interrupts.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::tools {
namespace {

/// A server takes a stream no faster than it plays.
io::Pace pace_of(const VpipeOptions& options) {
  const bool publishes = std::ranges::any_of(options.outputs, io::is_url);
  return options.pace == io::Pace::automatic && publishes ? io::Pace::realtime : options.pace;
}

io::FeedInput feed_input(const Job& job, const VpipeOptions& options) {
  const std::string& name = job.input;
  io::FeedInputOptions input{.reading = reader_options(options, name),
                             .camera_format = io::is_camera(name) ? options.input_format : "",
                             .pace = pace_of(options),
                             .reconnect = options.reconnect,
                             .rtsp_transport = options.publishing.rtsp_transport,
                             .name = options.name};
  input.reading.stills = job.stills;
  input.timeout_s = options.reading.timeout_s.value_or(input.timeout_s);
  return io::FeedInput(input);
}

/// An input with a camera's table in --config is live, whatever its URL.
bool is_live_by_options(const VpipeOptions& options) {
  const io::Pace pace = pace_of(options);
  return pace == io::Pace::live || pace == io::Pace::realtime || !options.name.empty() ||
         std::ranges::any_of(options.outputs, io::is_url);
}

bool any_server_is_live(std::vector<io::FeedInput>& inputs) {
  const LiveStop on_interrupt([] { std::_Exit(0); });
  constexpr std::size_t kMostAtOnce = 16;
  bool any = false;
  for (auto input = inputs.begin(); input != inputs.end() && !any;) {
    std::vector<std::future<bool>> answers;
    for (; input != inputs.end() && answers.size() < kMostAtOnce; ++input) {
      if (input->must_ask())
        answers.push_back(std::async(std::launch::async, [input] { return input->is_live(); }));
    }
    for (auto& answer : answers) any |= answer.get();
  }
  return any;
}

[[noreturn]] void refuse_timestamp(const io::FeedInput& input) {
  throw UsageError("--timestamp draws when each frame was taken, which " + input.name() +
                   " does not tell, since it is read as a file; --realtime reads it as a camera");
}

void require_no_options_of_files(const VpipeOptions& options) {
  const std::pair<bool, const char*> of_files[] = {
      {options.reading.strict, "--strict"},      {options.writing.clips.has_value(), "--clips"},
      {!options.ladder.empty(), "--ladder"},     {!options.thumbnail.empty(), "--thumbnail"},
      {!options.manifest.empty(), "--manifest"}, {options.skip_existing, "--skip-existing"}};
  for (const auto& [is_given, option] : of_files) {
    if (!is_given) continue;
    if (options.pace == io::Pace::realtime)
      throw UsageError(std::string(option) + " is for files, and --realtime makes this run live");
    throw UsageError(std::string(option) +
                     " is for files, and this run is live; --no-live takes a stream, or a URL of no stated "
                     "length, for a file");
  }
}

}  // namespace

std::optional<std::vector<io::FeedInput>> live_inputs(const Plan& plan) {
  const auto input_of = [&](int job) { return feed_input(plan.jobs.job(job), plan.options_of(job)); };
  bool is_live = false;
  bool must_ask = false;
  // A long list of files is looked through without keeping anything.
  for (int job = 0; job < plan.jobs.size(); ++job) {
    io::FeedInput input = input_of(job);
    if (plan.options_of(job).timestamp && !is_paced(plan.options_of(job), input)) refuse_timestamp(input);
    must_ask |= input.must_ask();
    is_live |= is_live_by_options(plan.options_of(job)) || (!input.must_ask() && input.is_live());
  }
  if (!is_live && !must_ask) return std::nullopt;
  std::vector<io::FeedInput> feeds;
  feeds.reserve(plan.jobs.size());
  for (int job = 0; job < plan.jobs.size(); ++job) feeds.push_back(input_of(job));
  if (!is_live && !any_server_is_live(feeds)) {
    if (plan.options_of(0).timestamp) refuse_timestamp(feeds.front());
    return std::nullopt;
  }
  for (int job = 0; job < plan.jobs.size(); ++job) require_no_options_of_files(plan.options_of(job));
  return feeds;
}

bool is_paced(const VpipeOptions& options, io::FeedInput& input) {
  const io::Pace pace = pace_of(options);
  return pace == io::Pace::live || pace == io::Pace::realtime || input.must_ask() || input.is_live();
}

}  // namespace vpipe::tools
