// Publishes to a server, or sends to a port.

#include <thread>
#include <utility>

#include "io/live/retries.hpp"
#include "io/live/watchdog.hpp"
#include "io/publish/target.hpp"

namespace vpipe::io {
namespace {

class UrlTarget final : public Target {
 public:
  UrlTarget(const Address& address, Watchdog& watchdog, const StreamSet& streams)
      : address_(address), watchdog_(watchdog), muxer_(address.container, address.path, streams) {
    AVFormatContext& context = muxer_.context();
    context.interrupt_callback = watchdog.callback();
    context.flush_packets = 1;
    if ((context.oformat->flags & AVFMT_NOFILE) == 0) {
      Dictionary options;
      options.set("tcp_nodelay", "1");
      // Seven packets of a transport stream, which is what receivers expect in a datagram.
      if (address.path.starts_with("udp:")) options.set("pkt_size", "1316");
      attempt([&] {
        return avio_open2(&context.pb, address.path.c_str(), AVIO_FLAG_WRITE, &context.interrupt_callback,
                          options.address());
      });
      socket_.reset(context.pb);
    }
    Dictionary options;
    options.set("rtsp_transport", address.options.rtsp_transport == RtspTransport::udp ? "udp" : "tcp");
    attempt([&] { return muxer_.write_header(options, false); });
  }

  /// The RTSP muxer closes its sockets only with its trailer.
  ~UrlTarget() override {
    watchdog_.arm(0);
    if (!finished_) muxer_.finish();
  }

  void write(const AVPacket& packet) override {
    attempt([&] { return muxer_.write(packet); });
    if (packet.stream_index == kVideo) attempt([&] { return muxer_.flush(); });
    bytes_ += packet.size;
  }

  void finish() override {
    // A receiver of SRT plays 120 ms behind, and forgets what it holds when we hang up.
    if (address_.path.starts_with("srt:")) std::this_thread::sleep_for(std::chrono::milliseconds(180));
    finished_ = true;
    attempt([&] { return muxer_.finish(); });
  }

  /// An RTMP server that dislikes the password may take the stream for a few seconds, and then hang up.
  [[nodiscard]] bool is_up() const override {
    return bytes_ > 0 && (finished_ || !is_on_trial_ || now_us() > opened_ + 5 * kSecond);
  }

  [[nodiscard]] std::int64_t bytes() const override { return bytes_; }

 private:
  struct Close {
    void operator()(AVIOContext* socket) const { avio_close(socket); }
  };

  template <class Call>
  void attempt(Call call) {
    const double timeout_s = address_.options.timeout_s;
    watchdog_.arm(to_microseconds(timeout_s));
    if (const int status = call(); status < 0) {
      throw_network_failure(status, (is_up() ? "lost " : "cannot publish to ") + address_.name, address_.path,
                            watchdog_, timeout_s);
    }
  }

  const Address& address_;
  Watchdog& watchdog_;
  const bool is_on_trial_ = address_.path.starts_with("rtmp") && has_password(address_.path);
  std::unique_ptr<AVIOContext, Close> socket_;
  LiveMuxer muxer_;
  std::int64_t bytes_ = 0;
  std::int64_t opened_ = now_us();
  bool finished_ = false;
};

}  // namespace

TargetOpener url_opener(const Address& address, Watchdog& watchdog) {
  return [&](const StreamSet& streams) { return std::make_unique<UrlTarget>(address, watchdog, streams); };
}

}  // namespace vpipe::io
