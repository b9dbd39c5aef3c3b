#include "tools/cli/live_inputs.hpp"

#include <algorithm>
#include <cstdlib>
#include <future>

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

io::FeedInput feed_input(const Input& named) {
  const VpipeOptions& options = *named.options;
  const std::string& name = named.source;
  io::FeedInputOptions input{.reading = reader_options(options, name),
                             .camera_format = io::is_camera(name) ? options.input_format : "",
                             .pace = pace_of(options),
                             .reconnect = options.reconnect,
                             .rtsp_transport = options.publishing.rtsp_transport,
                             .name = options.name};
  input.reading.stills = named.stills;
  input.timeout_s = options.reading.timeout_s.value_or(input.timeout_s);
  return io::FeedInput(input);
}

/// An input with a camera's table in --config is live, whatever its URL.
bool is_live_by_options(const Input& input) {
  const io::Pace pace = pace_of(*input.options);
  return pace == io::Pace::live || pace == io::Pace::realtime || !input.options->name.empty() ||
         std::ranges::any_of(input.options->outputs, io::is_url);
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

}  // namespace

std::optional<std::vector<io::FeedInput>> live_inputs(const std::vector<Input>& inputs) {
  std::vector<io::FeedInput> feeds;
  feeds.reserve(inputs.size());
  for (const Input& input : inputs) feeds.push_back(feed_input(input));
  const auto is_plainly_live = [](io::FeedInput& input) { return !input.must_ask() && input.is_live(); };
  const bool is_live = std::ranges::any_of(inputs, is_live_by_options) ||
                       std::ranges::any_of(feeds, is_plainly_live) ||
                       (std::ranges::any_of(feeds, &io::FeedInput::must_ask) && any_server_is_live(feeds));
  if (is_live &&
      std::ranges::any_of(inputs, [](const Input& input) { return input.options->reading.strict; }))
    throw UsageError(
        "--strict is for files, and this run is live; --no-live takes a stream, or a URL of no stated "
        "length, for a file");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].options->timestamp && !(is_live && is_paced(*inputs[i].options, feeds[i]))) {
      throw UsageError("--timestamp draws when each frame was taken, which " + feeds[i].name() +
                       " does not tell, since it is read as a file; --realtime reads it as a camera");
    }
  }
  return is_live ? std::optional(std::move(feeds)) : std::nullopt;
}

bool is_paced(const VpipeOptions& options, io::FeedInput& input) {
  const io::Pace pace = pace_of(options);
  return pace == io::Pace::live || pace == io::Pace::realtime || input.must_ask() || input.is_live();
}

}  // namespace vpipe::tools
