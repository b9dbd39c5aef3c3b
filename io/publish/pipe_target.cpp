// Standard output, a FIFO or a device.

#include <fcntl.h>
#include <poll.h>

#include <cerrno>

#include "io/live/retries.hpp"
#include "io/live/watchdog.hpp"
#include "io/publish/muxed_file.hpp"
#include "io/publish/target.hpp"

namespace vpipe::io {
namespace {

Descriptor open_pipe(const Address& address) {
  const std::string failure = "cannot write " + address.name;
  Descriptor pipe(address.path == "-" ? copy_of_standard_output()
                                      : open_output(address.path, O_APPEND | O_NONBLOCK));
  if (!pipe && errno == ENXIO) throw Error(failure + ": nothing reads it");
  if (!pipe) check(AVERROR(errno), failure);
  if (pollfd state{pipe.get(), 0, 0}; address.path == "-" && poll(&state, 1, 0) > 0)
    throw PermanentError(failure + ": its reader has gone");
  return pipe;
}

class PipeTarget final : public Target {
 public:
  PipeTarget(const Address& address, const Watchdog& watchdog, const StreamSet& streams)
      : file_(open_pipe(address), address.name, address.container, streams, &watchdog, false) {
    file_.write_header();
  }

  void write(const AVPacket& packet) override {
    file_.write(packet);
    if (packet.stream_index == kVideo) file_.flush();
  }

  bool tick() override {
    file_.flush();
    return true;
  }

  void finish() override { file_.finish(); }
  [[nodiscard]] bool is_up() const override { return file_.plays(); }
  [[nodiscard]] std::int64_t bytes() const override { return file_.size(); }

 private:
  MuxedFile file_;
};

}  // namespace

TargetOpener pipe_opener(const Address& address, Watchdog& watchdog) {
  return [&](const StreamSet& streams) { return std::make_unique<PipeTarget>(address, watchdog, streams); };
}

}  // namespace vpipe::io
