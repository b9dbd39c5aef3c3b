// V4L2 cameras: what they offer, which of it to take, and why they fail.
#pragma once

#include <cstdint>
#include <string>

#include "io/base/ffmpeg.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/feed_input.hpp"

namespace vpipe::io {

/// What the user asks of a camera. vpipe chooses whatever is 0 or empty.
struct CameraRequest {
  std::string path{};
  Size size{};
  AVRational rate{0, 1};
  std::string format{};  ///< FFmpeg's name for the format.
};

struct CameraMode {
  std::string format;
  Size size;
  AVRational rate;  ///< 0 if the camera does not say.
  bool is_compressed;
  std::uint32_t fourcc;

  [[nodiscard]] std::string description() const;
};

/// Throws `UsageError` for a name whose options are wrong.
[[nodiscard]] CameraRequest camera_request(const FeedInputOptions& options);

/// Chooses a raw format if one meets the rate and `spare_the_bus` is false, and otherwise a compressed one.
/// Throws `PermanentError` if the device is no camera or has no such mode, and `Error` if it cannot be asked.
[[nodiscard]] CameraMode choose_mode(const CameraRequest& request, bool spare_the_bus);

/// The camera's bus has no room for the mode that was asked for.
class BusIsFull : public Error {
 public:
  using Error::Error;
};

/// Throws `Error` or `BusIsFull`, in plain words, for FFmpeg's `status`.
[[noreturn]] void throw_camera_failure(int status, const std::string& path);

}  // namespace vpipe::io
