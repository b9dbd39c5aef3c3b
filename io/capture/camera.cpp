#include "io/capture/camera.hpp"

extern "C" {
#include <libavutil/parseutils.h>
}

#include <fcntl.h>
#include <linux/videodev2.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <sstream>
#include <vector>

#include "io/base/text.hpp"
#include "io/base/url.hpp"
#include "io/files/descriptor.hpp"
#include "io/live/retries.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::io {
namespace {

struct CameraFormat {
  std::uint32_t fourcc;
  const char* name;
  const char* aliases;
  bool is_compressed = false;
};

/// The best formats come first: a raw one needs no decoding and has lost nothing.
constexpr CameraFormat kCameraFormats[] = {
    {V4L2_PIX_FMT_YUYV, "yuyv422", "yuyv422,yuyv,yuy2"},
    {V4L2_PIX_FMT_UYVY, "uyvy422", "uyvy422,uyvy"},
    {V4L2_PIX_FMT_NV12, "nv12", "nv12"},
    {V4L2_PIX_FMT_YUV420, "yuv420p", "yuv420p,i420,yu12"},
    {V4L2_PIX_FMT_RGB24, "rgb24", "rgb24,rgb"},
    {V4L2_PIX_FMT_BGR24, "bgr24", "bgr24,bgr"},
    {V4L2_PIX_FMT_MJPEG, "mjpeg", "mjpeg,mjpg", true},
    {V4L2_PIX_FMT_JPEG, "mjpeg", "mjpeg", true},
    {V4L2_PIX_FMT_H264, "h264", "h264", true},
    {V4L2_PIX_FMT_GREY, "gray", "gray,grey"},
};

constexpr AVRational kUsualCameraRate{30, 1};

std::string camera_format_named(const std::string& name) {
  for (const CameraFormat& format : kCameraFormats) {
    if (av_match_name(name.c_str(), format.aliases) != 0) return format.name;
  }
  throw UsageError(
      "a camera's format is mjpeg, yuyv, uyvy, nv12, yuv420p, rgb24, bgr24, gray or h264, not '" + name +
      "'");
}

/// FFmpeg's names, such as vga, count too.
Size camera_size_named(const std::string& text) {
  Size size;
  if (av_parse_video_size(&size.width, &size.height, plain_word(text).c_str()) < 0)
    size = parse_source_size("a camera's size", text);
  if (size.width < 1 || size.height < 1)
    throw UsageError("a camera's size needs both sides, as in 1280x720, not '" + text + "'");
  return size;
}

AVRational camera_rate_named(const std::string& text) {
  const auto [num, den] = parse_rate("a camera's rate", text);
  if (num < 1 || den < 1) throw UsageError("a camera's rate must be more than 0");
  return {num, den};
}

/// A rate that is a little lower still meets the wish, so that 29.97 serves for 30.
bool meets(AVRational rate, AVRational wanted) {
  return rate.num == 0 || av_q2d(rate) >= 0.99 * av_q2d(wanted);
}

AVRational rate_of(v4l2_fract interval) {
  if (interval.numerator == 0) return {0, 1};
  return {static_cast<int>(interval.denominator), static_cast<int>(interval.numerator)};
}

class Camera {
 public:
  explicit Camera(const std::string& path)
      : path_(path), device_(open(path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC)) {
    if (!device_) throw_camera_failure(AVERROR(errno), path);
    v4l2_capability about{};
    if (!ask(VIDIOC_QUERYCAP, about)) refuse("it is no V4L2 device");
    const auto capabilities =
        (about.capabilities & V4L2_CAP_DEVICE_CAPS) != 0 ? about.device_caps : about.capabilities;
    if ((capabilities & V4L2_CAP_VIDEO_CAPTURE) != 0) return;
    if ((capabilities & V4L2_CAP_META_CAPTURE) != 0)
      refuse("it is a camera's metadata node, which has no pictures; the video is usually one number lower");
    if ((capabilities & V4L2_CAP_VIDEO_CAPTURE_MPLANE) != 0)
      refuse("it captures only in several planes; use GStreamer's v4l2src with vpipeh264enc");
    refuse("it captures no video");
  }

  [[noreturn]] void refuse(const std::string& cause) const {
    throw PermanentError("cannot read " + path_ + ": " + cause);
  }

  [[nodiscard]] Size present_size() const {
    v4l2_format format{};
    format.type = V4L2_BUF_TYPE_VIDEO_CAPTURE;
    if (!ask(VIDIOC_G_FMT, format)) throw_camera_failure(AVERROR(errno), path_);
    return {static_cast<int>(format.fmt.pix.width), static_cast<int>(format.fmt.pix.height)};
  }

  [[nodiscard]] bool has(const CameraFormat& wanted) const {
    v4l2_fmtdesc format{};
    for (format.type = V4L2_BUF_TYPE_VIDEO_CAPTURE; ask(VIDIOC_ENUM_FMT, format); ++format.index) {
      if (format.pixelformat == wanted.fourcc) return true;
    }
    return false;
  }

  /// A camera that takes a range of sizes, or lists none, is taken to have `wanted`.
  [[nodiscard]] std::vector<Size> sizes(const CameraFormat& format, Size wanted) const {
    std::vector<Size> sizes;
    v4l2_frmsizeenum size{};
    for (size.pixel_format = format.fourcc;
         ask(VIDIOC_ENUM_FRAMESIZES, size) && size.type == V4L2_FRMSIZE_TYPE_DISCRETE; ++size.index) {
      sizes.push_back({static_cast<int>(size.discrete.width), static_cast<int>(size.discrete.height)});
    }
    return sizes.empty() ? std::vector{wanted} : sizes;
  }

  /// Returns the slowest rate that meets `wanted`, or else the fastest.
  [[nodiscard]] AVRational rate(const CameraFormat& format, Size size, AVRational wanted) const {
    v4l2_frmivalenum interval{};
    interval.pixel_format = format.fourcc;
    interval.width = size.width;
    interval.height = size.height;
    AVRational best{0, 1};
    for (; ask(VIDIOC_ENUM_FRAMEINTERVALS, interval); ++interval.index) {
      const bool is_range = interval.type != V4L2_FRMIVAL_TYPE_DISCRETE;
      const AVRational rate = rate_of(is_range ? interval.stepwise.min : interval.discrete);
      if (is_range) return meets(rate, wanted) ? wanted : rate;
      const bool is_faster = av_cmp_q(rate, best) > 0;
      if (best.num == 0 || (meets(best, wanted) ? meets(rate, wanted) && !is_faster : is_faster)) best = rate;
    }
    return best;
  }

 private:
  template <class Record>
  bool ask(unsigned long request, Record& record) const {
    return ioctl(device_.get(), request, &record) == 0;
  }

  std::string path_;
  Descriptor device_;
};

}  // namespace

bool is_camera(const std::string& input) {
  constexpr unsigned kVideo4Linux = 81;
  const std::string path = input.substr(0, input.find('?'));
  if (struct stat node{}; stat(path.c_str(), &node) == 0)
    return S_ISCHR(node.st_mode) && major(node.st_rdev) == kVideo4Linux;
  // Unplugged, it may have any name that udev gives it.
  return path.starts_with("/dev/v4l/") || (path.starts_with("/dev/") && path.rfind('/') == 4);
}

std::string CameraMode::description() const {
  std::ostringstream text;
  text.precision(4);
  text << size_text(size.width, size.height) << ' ' << format;
  if (rate.num != 0) text << " at " << av_q2d(rate) << " fps";
  return text.str();
}

CameraRequest camera_request(const FeedInputOptions& options) {
  const ReaderOptions& reading = options.reading;
  std::istringstream name(reading.input);
  CameraRequest request{.size = reading.raw_size};
  if (reading.frame_rate) request.rate = {reading.frame_rate->num, reading.frame_rate->den};
  if (!options.camera_format.empty()) request.format = camera_format_named(options.camera_format);
  std::getline(name, request.path, '?');
  for (std::string option; std::getline(name, option, '&');) {
    const std::string key = plain_word(option.substr(0, option.find('=')));
    const std::string value = percent_decoded(option.substr(option.find('=') + 1));
    if (key == "format") {
      request.format = camera_format_named(value);
    } else if (key == "size") {
      request.size = camera_size_named(value);
    } else if (key == "rate") {
      request.rate = camera_rate_named(value);
    } else {
      throw UsageError("a camera's options are as in '" + request.path +
                       "?size=1280x720&rate=30&format=mjpeg', not '" + option + "'");
    }
  }
  return request;
}

CameraMode choose_mode(const CameraRequest& request, bool spare_the_bus) {
  const Camera camera(request.path);
  const Size size = request.size.width != 0 ? request.size : camera.present_size();
  const AVRational rate = request.rate.num != 0 ? request.rate : kUsualCameraRate;
  std::vector<CameraMode> modes;
  std::string offers;
  for (const CameraFormat& format : kCameraFormats) {
    if (!camera.has(format)) continue;
    offers.append(offers.empty() ? "" : "; ").append(format.name).append(" at");
    for (const Size offered : camera.sizes(format, size)) {
      offers.append(" ").append(size_text(offered.width, offered.height));
      if (offered.width == size.width && offered.height == size.height &&
          (request.format.empty() || request.format == format.name))
        modes.push_back(
            {format.name, size, camera.rate(format, size, rate), format.is_compressed, format.fourcc});
    }
  }
  if (offers.empty()) {
    camera.refuse("it has no format that vpipe reads. For a Bayer sensor, use GStreamer with vpipeh264enc");
  }
  if (modes.empty()) {
    camera.refuse("it has no " + (request.format.empty() ? "size" : request.format) + " of " +
                  size_text(size.width, size.height) + ". It has " + offers);
  }
  const auto merit = [&](const CameraMode& mode) {
    return std::pair(spare_the_bus && mode.is_compressed,
                     meets(mode.rate, rate) ? av_q2d(rate) : av_q2d(mode.rate));
  };
  return *std::ranges::max_element(modes, {}, merit);
}

void throw_camera_failure(int status, const std::string& path) {
  const auto cause = [&]() -> std::string {
    switch (AVUNERROR(status)) {
      case EBUSY:
        return "it is busy: another program is using it (fuser -v " + path + " names it)";
      case EACCES:
      case EPERM:
        return "no permission: add this user to the group 'video', and log in again";
      case ENOSPC:
        return "its USB bus has no bandwidth left: use format=mjpeg, a smaller size or rate, or another bus";
      case ENOENT:
      case ENODEV:
      case ENXIO:
        return "there is no such camera, or it is unplugged";
      default:
        return error_text(status);
    }
  };
  const std::string message = "cannot read " + path + ": " + cause();
  if (status == AVERROR(ENOSPC)) throw BusIsFull(message);
  throw Error(message);
}

}  // namespace vpipe::io
