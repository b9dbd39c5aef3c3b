#include "live_inputs.hpp"

#include <algorithm>
#include <cstdlib>
#include <future>

#include "common/interrupts.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::tools {
namespace {

/// A server takes a stream no faster than it plays.
io::Pace pace_of(const VpipeOptions& options) {
  const bool publishes = std::ranges::any_of(options.outputs, io::is_url);
  return options.pace == io::Pace::automatic && publishes ? io::Pace::realtime : options.pace;
}

io::FeedInput feed_input(const VpipeOptions& options, const std::string& name) {
  io::FeedInputOptions input{.reading = reader_options(options, name),
                             .camera_format = io::is_camera(name) ? options.input_format : "",
                             .pace = pace_of(options),
                             .reconnect = options.reconnect,
                             .rtsp_transport = options.publishing.rtsp_transport};
  input.timeout_s = options.reading.timeout_s.value_or(input.timeout_s);
  return io::FeedInput(input);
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

std::optional<std::vector<io::FeedInput>> live_inputs(const VpipeOptions& options,
                                                      const std::vector<std::string>& inputs) {
  std::vector<io::FeedInput> feeds;
  feeds.reserve(inputs.size());
  for (const std::string& name : inputs) feeds.push_back(feed_input(options, name));
  const auto is_plainly_live = [](io::FeedInput& input) { return !input.must_ask() && input.is_live(); };
  const io::Pace pace = pace_of(options);
  const bool is_live = pace == io::Pace::live || pace == io::Pace::realtime || options.publishing.segment_s ||
                       !options.metrics.empty() || std::ranges::any_of(options.outputs, io::is_url) ||
                       std::ranges::any_of(feeds, is_plainly_live) ||
                       (std::ranges::any_of(feeds, &io::FeedInput::must_ask) && any_server_is_live(feeds));
  return is_live ? std::optional(std::move(feeds)) : std::nullopt;
}

bool is_paced(const VpipeOptions& options, io::FeedInput& input) {
  const io::Pace pace = pace_of(options);
  return pace == io::Pace::live || pace == io::Pace::realtime || input.must_ask() || input.is_live();
}

}  // namespace vpipe::tools
