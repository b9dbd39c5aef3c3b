#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/capture/connection.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {

/// Knows what kind of thing a `FeedInput` names, and opens it as often as it is lost.
class Connector {
 public:
  explicit Connector(FeedInputOptions input_options);

  [[nodiscard]] bool must_ask() const { return !is_live_; }
  bool is_live();
  [[nodiscard]] bool can_reconnect() const { return options.reconnect && options.reading.input != "-"; }

  /// Throws `Error` if the source is not there.
  std::unique_ptr<Connection> connect();

  FeedInputOptions options;  ///< A feed completes them before it starts, and from then on they stay.
  const std::optional<CameraRequest> camera;
  const std::string name;
  Watchdog watchdog;

 private:
  std::unique_ptr<Connection> open_camera();

  InputGuard guard_;  ///< The guard exists before any output that could delete the input.
  std::optional<bool> is_live_;
  std::unique_ptr<Connection> asked_;
  std::string mode_;  ///< The camera's mode, as it was last logged.
  bool spare_the_bus_ = false;
};

}  // namespace vpipe::io
