#include "io/demux/pipe_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

namespace vpipe::io {
namespace {

constexpr int kBufferBytes = 1 << 16;
constexpr int kPipeBytes = 1 << 20;  // Linux's limit for ordinary users; raw video needs fewer wake-ups.
constexpr int kStopCheckMilliseconds = 50;

}  // namespace

PipeInput::PipeInput(const std::string& path, const std::atomic<bool>& stopping)
    : stopping_(stopping),
      context_(custom_io(kBufferBytes, this, read, nullptr, nullptr)),
      descriptor_(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (!descriptor_) check(AVERROR(errno), "cannot read " + path);
  fcntl(descriptor_.get(), F_SETPIPE_SZ, kPipeBytes);
}

int PipeInput::read(void* self, std::uint8_t* buffer, int size) {
  const auto& input = *static_cast<PipeInput*>(self);
  pollfd readable{.fd = input.descriptor_.get(), .events = POLLIN, .revents = 0};
  while (!input.stopping_) {
    if (poll(&readable, 1, kStopCheckMilliseconds) <= 0) continue;
    const auto count = ::read(input.descriptor_.get(), buffer, size);
    if (count >= 0) return count > 0 ? static_cast<int>(count) : AVERROR_EOF;
    if (errno != EINTR && errno != EAGAIN) return AVERROR(errno);
  }
  return AVERROR_EXIT;
}

}  // namespace vpipe::io
