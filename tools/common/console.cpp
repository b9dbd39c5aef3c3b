#include "tools/common/console.hpp"

#include <fcntl.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <mutex>

#include "tools/common/flag_names.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/log.hpp"
#include "vpipe/io/output_file.hpp"
#include "vpipe/io/stills.hpp"

namespace vpipe::tools {
namespace {

constexpr const char* kClearLine = "\r\033[K";

std::atomic<bool> status_is_shown = false;

const char* label(spdlog::level::level_enum level) {
  if (level >= spdlog::level::err) return "error: ";
  return level == spdlog::level::warn ? "warning: " : "";
}

/// A file's name or tags must neither break the line nor drive the terminal.
std::string printable(const std::string& message) {
  std::string text = io::without_passwords(message);
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

class ConsoleSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    const std::string text = printable(with_flags({message.payload.data(), message.payload.size()}));
    std::fprintf(stderr, "%svpipe: %s%s\n", status_is_shown.exchange(false) ? kClearLine : "",
                 label(message.level), text.c_str());
  }

  void flush_() override {}
};

/// The next file to be opened would take a closed one's number, and get our messages or the video.
void fill_closed_descriptors() {
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) >= 0) continue;
    // Writing a video to a closed standard output must still fail.
    descriptor == STDOUT_FILENO ? open("/dev/full", O_RDONLY) : open("/dev/null", O_WRONLY);
  }
}

}  // namespace

void open_console() {
  fill_closed_descriptors();
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("vpipe", std::make_shared<ConsoleSink>()));
  io::capture_ffmpeg_log();
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void set_verbosity(Verbosity verbosity) {
  if (verbosity == Verbosity::quiet) spdlog::set_level(spdlog::level::warn);
  if (verbosity == Verbosity::verbose) spdlog::set_level(spdlog::level::debug);
}

std::string reason_for(const std::exception& error) {
  if (dynamic_cast<const io::VideosAmongStills*>(&error) != nullptr)
    return std::string(error.what()) + "; to convert the videos, write as in -o 'out/{name}.mp4'";
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

bool can_ask() {
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);  // A job in the background would be stopped by reading.
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0 &&
         (foreground <= 0 || foreground == getpgrp());
}

bool ask(const std::string& question) {
  std::fprintf(stderr, "vpipe: %s [y/N] ", printable(question).c_str());
  std::array<char, 64> answer{};
  return std::fgets(answer.data(), answer.size(), stdin) != nullptr && (answer[0] == 'y' || answer[0] == 'Y');
}

bool shows_status() {
  return isatty(STDERR_FILENO) != 0 && spdlog::default_logger_raw()->should_log(spdlog::level::info);
}

void show_status(std::string line) {
  // A line that wraps cannot be overwritten.
  if (winsize size{}; ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
    line.resize(std::min<std::size_t>(line.size(), size.ws_col - 1));
  }
  status_is_shown = true;
  std::fprintf(stderr, "%s%s", kClearLine, line.c_str());
}

void exit_with(const std::exception& error) {
  // Several threads may meet one failure. The first reports it, and the others wait here for the end.
  static std::mutex first;
  first.lock();
  const bool usage = dynamic_cast<const UsageError*>(&error) != nullptr;
  spdlog::error("{}{}", reason_for(error), usage ? " (see --help)" : "");
  io::discard_unpublished_files();
  std::_Exit(usage ? 2 : 1);
}

}  // namespace vpipe::tools
