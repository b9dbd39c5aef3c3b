// A stand-in for a USB camera's V4L2 ioctls, to be preloaded. /dev/videoN is there while ./videoN is, and
// that file's first word says what ails it. Words such as bytesperline=160 may follow. Its JPEG is
// ./camera.jpg, and its raw picture is ./camera.raw, as the driver's buffer holds it, or else red YUYV.

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <deque>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <string>

namespace {

constexpr unsigned kBuffers = 4;
constexpr unsigned kBufferBytes = 1 << 16;
constexpr unsigned kFourccs[] = {V4L2_PIX_FMT_YUYV, V4L2_PIX_FMT_MJPEG};
constexpr v4l2_frmsize_discrete kSizes[] = {{64, 48}, {128, 96}};

struct Device {
  std::string file;
  std::string ailment;
  std::map<std::string, unsigned> traits{};
  std::string fourcc{};  ///< Its only format, if it has not the usual two.
  v4l2_pix_format format{};
  v4l2_fract interval{1, 30};
  std::deque<unsigned> queued{};
  std::int64_t next_frame_us = 0;
  int frames = 0;
};

std::mutex devices_mutex;

/// Other libraries close files before this one's constructors run, and after its destructors.
std::map<int, Device>& devices() {
  static auto& all = *new std::map<int, Device>;
  return all;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::int64_t monotonic_us() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

/// As over USB 2, the larger size is slow unless it is compressed.
int list_interval(v4l2_frmivalenum& item) {
  const bool is_slow = item.pixel_format == V4L2_PIX_FMT_YUYV && item.width > kSizes[0].width;
  if (item.index >= (is_slow ? 1 : 2)) return EINVAL;
  item.type = V4L2_FRMIVAL_TYPE_DISCRETE;
  item.discrete = {1, is_slow ? 5U : item.index == 0 ? 30U : 15U};
  return 0;
}

int take_frame(int descriptor, Device& device, v4l2_buffer& buffer) {
  if (access(device.file.c_str(), F_OK) != 0) return ENODEV;
  if (device.queued.empty() || monotonic_us() < device.next_frame_us) return EAGAIN;
  std::string bytes;
  for (unsigned i = 0; i < device.format.width * device.format.height / 2; ++i)
    bytes += "\x51\x5a\x51\xf0";  // Red.
  const char* name = device.format.pixelformat == V4L2_PIX_FMT_MJPEG ? "camera.jpg" : "camera.raw";
  if (std::ifstream picture(name, std::ios::binary); picture)
    bytes.assign(std::istreambuf_iterator<char>(picture), {});
  if (device.ailment == "flaky" && ++device.frames % 2 == 0) bytes.resize(bytes.size() / 2);
  buffer.index = device.queued.front();
  device.queued.pop_front();
  buffer.bytesused = pwrite(descriptor, bytes.data(), bytes.size(), buffer.index * kBufferBytes);
  buffer.timestamp = {device.next_frame_us / 1'000'000, device.next_frame_us % 1'000'000};
  buffer.flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
  while (device.next_frame_us <= monotonic_us())
    device.next_frame_us += 1'000'000 * device.interval.numerator / device.interval.denominator;
  return 0;
}

/// Returns an error number, as the next does.
int describe(Device& device, unsigned request, void* argument) {
  if (auto* about = static_cast<v4l2_capability*>(argument); request == VIDIOC_QUERYCAP) {
    about->capabilities =
        V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_META_CAPTURE | V4L2_CAP_STREAMING | V4L2_CAP_DEVICE_CAPS;
    about->device_caps = device.ailment == "metadata" ? V4L2_CAP_META_CAPTURE : V4L2_CAP_VIDEO_CAPTURE;
  } else if (auto* format = static_cast<v4l2_fmtdesc*>(argument); request == VIDIOC_ENUM_FMT) {
    if (format->index >= (device.fourcc.empty() ? std::size(kFourccs) : 1)) return EINVAL;
    format->pixelformat = kFourccs[format->index];
    device.fourcc.copy(reinterpret_cast<char*>(&format->pixelformat), sizeof format->pixelformat);
  } else if (auto* size = static_cast<v4l2_frmsizeenum*>(argument); request == VIDIOC_ENUM_FRAMESIZES) {
    if (size->index >= std::size(kSizes)) return EINVAL;
    size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
    size->discrete = kSizes[size->index];
  } else if (request == VIDIOC_ENUM_FRAMEINTERVALS) {
    return list_interval(*static_cast<v4l2_frmivalenum*>(argument));
  } else if (request == VIDIOC_G_FMT) {
    static_cast<v4l2_format*>(argument)->fmt.pix = device.format;
  } else if (auto* parameters = static_cast<v4l2_streamparm*>(argument); request == VIDIOC_G_PARM) {
    parameters->parm.capture.capability = V4L2_CAP_TIMEPERFRAME;
    parameters->parm.capture.timeperframe = device.interval;
  } else if (request != VIDIOC_G_INPUT && request != VIDIOC_S_INPUT && request != VIDIOC_ENUMINPUT) {
    return request == VIDIOC_G_STD ? ENODATA : ENOTTY;
  }
  return 0;
}

void set_format(Device& device, v4l2_pix_format& format) {
  format.bytesperline = device.traits["bytesperline"];
  format.sizeimage = kBufferBytes;
  format.colorspace = device.traits["colorspace"];
  format.ycbcr_enc = device.traits["ycbcr_enc"];
  format.quantization = device.traits["quantization"];
  format.xfer_func = device.traits["xfer_func"];
  device.format = format;
}

int operate(int descriptor, Device& device, unsigned request, void* argument) {
  auto* buffer = static_cast<v4l2_buffer*>(argument);
  switch (request) {
    case VIDIOC_S_FMT:
      set_format(device, static_cast<v4l2_format*>(argument)->fmt.pix);
      return device.ailment == "busy" ? EBUSY : 0;
    case VIDIOC_S_PARM:
      device.interval = static_cast<v4l2_streamparm*>(argument)->parm.capture.timeperframe;
      return 0;
    case VIDIOC_REQBUFS:
      static_cast<v4l2_requestbuffers*>(argument)->count = kBuffers;
      return 0;
    case VIDIOC_QUERYBUF:
      buffer->length = kBufferBytes;
      buffer->m.offset = buffer->index * kBufferBytes;
      return 0;
    case VIDIOC_QBUF:
      device.queued.push_back(buffer->index);
      return 0;
    case VIDIOC_STREAMON:
      device.next_frame_us = monotonic_us();
      return device.ailment == "crowded" && device.format.pixelformat == V4L2_PIX_FMT_YUYV ? ENOSPC : 0;
    case VIDIOC_STREAMOFF:
      return 0;
    case VIDIOC_DQBUF:
      return take_frame(descriptor, device, *buffer);
    default:
      return describe(device, request, argument);
  }
}

int open_any(const char* path, int flags, mode_t mode) {
  if (!std::string(path).starts_with("/dev/video")) return openat(AT_FDCWD, path, flags, mode);
  Device device{.file = std::string(path).substr(sizeof "/dev"), .ailment = {}};
  device.format.width = kSizes[0].width;
  device.format.height = kSizes[0].height;
  std::ifstream words(device.file);
  const bool is_there = static_cast<bool>(words >> device.ailment);
  for (std::string key, value; std::getline(words >> std::ws, key, '=') >> value;) {
    if (key == "fourcc") device.fourcc = value;
    if (key != "fourcc") device.traits[key] = std::stoi(value);
  }
  errno = is_there ? EACCES : ENOENT;
  if (!is_there || device.ailment == "forbidden") return -1;
  const int descriptor = memfd_create("camera", MFD_CLOEXEC);
  if (ftruncate(descriptor, kBuffers * kBufferBytes) != 0) return -1;
  const std::lock_guard lock(devices_mutex);
  devices()[descriptor] = device;
  return descriptor;
}

}  // namespace

// Under names of their own, since the C library's headers declare and redirect these in several ways.
#pragma GCC visibility push(default)
extern "C" {
int fake_open(const char* path, int flags, mode_t mode) __asm__("open");
int fake_open64(const char* path, int flags, mode_t mode) __asm__("open64");
int fake_close(int descriptor) __asm__("close");
int fake_ioctl(int descriptor, unsigned long request, void* argument) __asm__("ioctl");

int fake_open(const char* path, int flags, mode_t mode) {
  return open_any(path, flags, mode);
}

int fake_open64(const char* path, int flags, mode_t mode) {
  return open_any(path, flags, mode);
}

int fake_close(int descriptor) {
  {
    const std::lock_guard lock(devices_mutex);
    devices().erase(descriptor);
  }
  return real<int(int)>("close")(descriptor);
}

int fake_ioctl(int descriptor, unsigned long request, void* argument) {
  const std::lock_guard lock(devices_mutex);
  const auto device = devices().find(descriptor);
  if (device == devices().end())
    return real<int(int, unsigned long, void*)>("ioctl")(descriptor, request, argument);
  errno = operate(descriptor, device->second, static_cast<unsigned>(request), argument);
  return errno == 0 ? 0 : -1;
}
}
#pragma GCC visibility pop
