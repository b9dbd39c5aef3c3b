#include "io/capture/connector.hpp"

#include <spdlog/spdlog.h>

#include <filesystem>
#include <utility>

#include "io/base/passwords.hpp"
#include "io/base/text.hpp"
#include "io/base/time.hpp"
#include "io/base/url.hpp"
#include "io/live/retries.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

/// Judges an input that is no V4L2 camera. Returns nothing if only the server can tell.
std::optional<bool> is_live_by_name(const FeedInputOptions& options) {
  const std::string input = local_name(options.reading.input);
  if (std::error_code ignored; options.pace == Pace::live)
    return is_remote(input) || input == "-" || std::filesystem::is_fifo(input, ignored);
  if (options.pace == Pace::unpaced) return false;
  if (!has_scheme(input, "http,https")) return has_scheme(input, "rtsp,rtsps,rtmp,rtmps,rtp,srt,udp,rist");
  return av_match_ext(require_url(input).path().c_str(), kDownloadExtensions) != 0 ? std::optional(false)
                                                                                   : std::nullopt;
}

FeedInputOptions checked(FeedInputOptions options) {
  validate(options.reading);
  require_timeout(options.timeout_s);
  if (is_remote(options.reading.input)) std::ignore = url_for_ffmpeg(options.reading.input);
  return options;
}

}  // namespace

Connector::Connector(FeedInputOptions input_options)
    : options(checked(std::move(input_options))),
      camera(is_camera(options.reading.input) ? std::optional(camera_request(options)) : std::nullopt),
      name(!options.name.empty() ? options.name
           : camera              ? camera->path
                                 : input_name(options.reading.input)),
      guard_({options.reading.input}),
      is_live_(camera ? true : is_live_by_name(options)) {}

bool Connector::is_live() {
  if (is_live_) return *is_live_;
  try {
    asked_ = connect_to_stream(options, watchdog);
    if (asked_->has_end()) asked_.reset();
    is_live_ = asked_ != nullptr;
  } catch (const NoSuchStream&) {
    is_live_ = false;  // Far more often a wrong name than a camera that is starting.
  } catch (const Error&) {
    is_live_ = true;
  }
  return *is_live_;
}

std::unique_ptr<Connection> Connector::connect() {
  if (asked_) return std::move(asked_);
  return camera ? open_camera() : connect_to_stream(options, watchdog);
}

std::unique_ptr<Connection> Connector::open_camera() {
  const CameraMode mode = choose_mode(*camera, spare_the_bus_);
  try {
    auto connection = connect_to_camera(options, watchdog, camera->path, mode);
    if (std::exchange(mode_, mode.description()) == mode.description()) return connection;
    const bool is_other_rate = camera->rate.num != 0 && mode.rate.num != 0 &&
                               std::abs(av_q2d(av_div_q(mode.rate, camera->rate)) - 1) > 0.01;
    if (is_other_rate) {
      spdlog::warn("{} gives {}, since it lacks the rate that was asked for", name, mode_);
    } else {
      spdlog::info("{} gives {}", name, mode_);
    }
    return connection;
  } catch (const BusIsFull&) {
    spare_the_bus_ = true;
    throw;
  }
}

FeedInput::FeedInput(FeedInputOptions options)
    : connector_(std::make_unique<Connector>(std::move(options))) {}
FeedInput::FeedInput(FeedInput&& other) noexcept = default;
FeedInput& FeedInput::operator=(FeedInput&& other) noexcept = default;
FeedInput::~FeedInput() = default;

std::string FeedInput::name() const {
  return connector_->name;
}

bool FeedInput::must_ask() const {
  return connector_->must_ask();
}

bool FeedInput::is_live() {
  return connector_->is_live();
}

}  // namespace vpipe::io
