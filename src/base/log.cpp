#include "vpipe/log.hpp"

#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <array>
#include <mutex>
#include <utility>

namespace vpipe {
namespace {

class HandlerSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  /// Returns the previous handler, so that it is destroyed outside the lock.
  LogHandler exchange(LogHandler handler) {
    const std::lock_guard lock(mutex_);
    return std::exchange(handler_, std::move(handler));
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const LogLevel level = message.level >= spdlog::level::err    ? LogLevel::error
                           : message.level == spdlog::level::warn ? LogLevel::warning
                           : message.level == spdlog::level::info ? LogLevel::info
                                                                  : LogLevel::debug;
    if (handler_) handler_(level, {message.payload.data(), message.payload.size()});
  }

  void flush_() override {}

  LogHandler handler_;
};

}  // namespace

void set_log_handler(LogHandler handler, LogLevel least) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  static const auto sink = std::make_shared<HandlerSink>();
  static const auto logger = std::make_shared<spdlog::logger>("vpipe", sink);
  logger->set_level(kLevels.at(static_cast<std::size_t>(least)));
  sink->exchange(std::move(handler));
  // Replacing the default logger is not safe beside threads that log, so it is done no more than needed.
  if (spdlog::default_logger() != logger) spdlog::set_default_logger(logger);
}

}  // namespace vpipe
