// Captures from a V4L2 camera by memory mapping. libavdevice cannot: it throws away each frame whose rows are
// padded, and tells nothing of the colours.

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "io/capture/camera_format.hpp"
#include "io/capture/connection.hpp"
#include "io/files/descriptor.hpp"
#include "io/live/packet_queue.hpp"
#include "io/live/retries.hpp"
#include "io/mux/video_track.hpp"

namespace vpipe::io {
namespace {

/// One of the driver's buffers, in our address space.
class CameraBuffer {
 public:
  CameraBuffer(int device, const v4l2_buffer& buffer, const std::string& path)
      : size_(buffer.length),
        bytes_(mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED, device, buffer.m.offset)) {
    if (bytes_ == MAP_FAILED) throw_camera_failure(AVERROR(errno), path);
  }
  CameraBuffer(const CameraBuffer&) = delete;
  CameraBuffer& operator=(const CameraBuffer&) = delete;
  ~CameraBuffer() { munmap(bytes_, size_); }

  [[nodiscard]] std::span<const std::uint8_t> first(std::size_t count) const {
    return {static_cast<const std::uint8_t*>(bytes_), std::min(count, size_)};
  }

 private:
  std::size_t size_;
  void* bytes_;
};

v4l2_buffer camera_buffer(unsigned index) {
  v4l2_buffer buffer{};
  buffer.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
  buffer.memory = V4L2_MEMORY_MMAP;
  buffer.index = index;
  return buffer;
}

/// Closing the device stops the camera and frees its buffers.
class CameraConnection final : public Connection {
 public:
  CameraConnection(const FeedInputOptions& options, Watchdog& watchdog, const std::string& path,
                   const CameraMode& mode)
      : timeout_s_(options.timeout_s),
        watchdog_(watchdog),
        path_(path),
        device_(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
    if (!device_) throw_camera_failure(AVERROR(errno), path);
    set_format(mode);
    set_rate(mode.rate);
    map_buffers();
    int type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    require(VIDIOC_STREAMON, type);
  }

  [[nodiscard]] CodedVideo video() const override { return {path_, copy_of(*video_), kMicroseconds, true}; }
  [[nodiscard]] AVRational frame_rate() const override { return rate_; }

  Arrival read() override {
    watchdog_.arm(to_microseconds(timeout_s_));
    for (int damage = 0;; ++damage) {
      v4l2_buffer buffer = await_frame();
      const std::int64_t now = now_us();
      Owned<AVPacket> packet = copy_frame(buffer);
      // A driver stamps a frame on our own clock, as it is taken.
      const std::int64_t stamp = buffer.timestamp.tv_sec * kSecond + buffer.timestamp.tv_usec;
      require(VIDIOC_QBUF, buffer);
      if (!packet) continue;
      const std::int64_t taken = std::abs(now - stamp) < kSecond ? stamp : now;
      packet->pts = packet->dts = stamp != 0 ? stamp : now;
      return {std::move(packet), taken, damage};
    }
  }

 private:
  template <class Record>
  bool ask(unsigned long request, Record& record) const {
    while (ioctl(device_.get(), request, &record) != 0) {
      if (errno != EINTR) return false;
    }
    return true;
  }

  template <class Record>
  void require(unsigned long request, Record& record) const {
    if (!ask(request, record)) throw_camera_failure(AVERROR(errno), path_);
  }

  void set_format(const CameraMode& mode) {
    v4l2_format format{};
    format.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    format.fmt.pix.width = mode.size.width;
    format.fmt.pix.height = mode.size.height;
    format.fmt.pix.pixelformat = mode.fourcc;
    format.fmt.pix.priv = V4L2_PIX_FMT_PRIV_MAGIC;  // We know of the fields that follow it.
    require(VIDIOC_S_FMT, format);
    require(VIDIOC_G_FMT, format);
    format_ = format.fmt.pix;
    if (format_.pixelformat != mode.fourcc)
      throw Error("cannot read " + path_ + ": it lists the format " + mode.format + ", but will not give it");
    video_ = describe_camera(format_, mode.format);
    if (mode.is_compressed) return;
    picture_bytes_ = av_image_get_buffer_size(layout(), video_->width, video_->height, 1);
    check(picture_bytes_, "cannot read " + path_);
    pool_ = own(av_buffer_pool_init(picture_bytes_ + AV_INPUT_BUFFER_PADDING_SIZE, av_buffer_allocz));
  }

  void set_rate(AVRational wanted) {
    if (wanted.num != 0) rate_ = wanted;
    v4l2_streamparm parameters{};
    parameters.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    if (!ask(VIDIOC_G_PARM, parameters)) return;
    v4l2_fract& interval = parameters.parm.capture.timeperframe;
    if (wanted.num != 0 && (parameters.parm.capture.capability & V4L2_CAP_TIMEPERFRAME) != 0) {
      interval = {static_cast<unsigned>(wanted.den), static_cast<unsigned>(wanted.num)};
      require(VIDIOC_S_PARM, parameters);
    }
    if (interval.numerator != 0 && interval.denominator != 0)
      av_reduce(&rate_.num, &rate_.den, interval.denominator, interval.numerator, INT_MAX);
  }

  void map_buffers() {
    v4l2_requestbuffers request{};
    request.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    request.memory = V4L2_MEMORY_MMAP;
    request.count = 8;  // Each goes back at once, so they only bridge a moment in which we are not run.
    require(VIDIOC_REQBUFS, request);
    for (unsigned index = 0; index < request.count; ++index) {
      v4l2_buffer buffer = camera_buffer(index);
      require(VIDIOC_QUERYBUF, buffer);
      buffers_.push_back(std::make_unique<CameraBuffer>(device_.get(), buffer, path_));
      require(VIDIOC_QBUF, buffer);
    }
  }

  v4l2_buffer await_frame() {
    constexpr int kStopCheckMs = 20;
    for (bool was_ready = false; !watchdog_.expired();) {
      v4l2_buffer buffer = camera_buffer(0);
      if (ask(VIDIOC_DQBUF, buffer)) return buffer;
      if (errno != EAGAIN) throw_camera_failure(AVERROR(errno), path_);
      // A driver that cannot be polled is always said to be ready.
      if (was_ready) watchdog_.sleep_until(now_us() + kMillisecond);
      pollfd readable{device_.get(), POLLIN, 0};
      was_ready = poll(&readable, 1, kStopCheckMs) > 0;
    }
    throw_network_failure(AVERROR_EXIT, "lost " + path_, path_, watchdog_, timeout_s_);
  }

  /// Returns null if it is damaged or cut short.
  [[nodiscard]] Owned<AVPacket> copy_frame(const v4l2_buffer& buffer) const {
    if ((buffer.flags & V4L2_BUF_FLAG_ERROR) != 0 || buffer.bytesused == 0) return nullptr;
    const auto bytes = buffers_.at(buffer.index)->first(buffer.bytesused);
    auto packet = own(av_packet_alloc());
    if (pool_) {
      packet->buf = own(av_buffer_pool_get(pool_.get())).release();
      packet->data = packet->buf->data;
      packet->size = picture_bytes_;
      if (!pack_picture(format_, layout(), bytes, std::span(packet->data, packet->size))) return nullptr;
    } else {
      set_bytes(*packet, bytes);
    }
    packet->stream_index = kVideo;
    if (video_->codec_id != AV_CODEC_ID_H264 || is_idr(bytes, Standard::h264) ||
        !parameter_sets(bytes, Standard::h264).empty())
      packet->flags = AV_PKT_FLAG_KEY;
    return packet;
  }

  [[nodiscard]] AVPixelFormat layout() const { return static_cast<AVPixelFormat>(video_->format); }

  double timeout_s_;
  Watchdog& watchdog_;
  std::string path_;
  Descriptor device_;
  std::vector<std::unique_ptr<CameraBuffer>> buffers_;
  v4l2_pix_format format_{};
  Owned<AVCodecParameters> video_;
  AVRational rate_ = kAssumedLiveRate;
  int picture_bytes_ = 0;
  Owned<AVBufferPool> pool_;  ///< It holds raw pictures, and is null if the camera compresses.
};

}  // namespace

std::unique_ptr<Connection> connect_to_camera(const FeedInputOptions& options, Watchdog& watchdog,
                                              const std::string& path, const CameraMode& mode) {
  return std::make_unique<CameraConnection>(options, watchdog, path, mode);
}

}  // namespace vpipe::io
