#include "read/source.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <climits>
#include <cmath>
#include <filesystem>
#include <optional>
#include <sstream>

#include "log.hpp"
#include "read/video_format.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

int is_set(void* flag) {
  return *static_cast<std::atomic<bool>*>(flag) ? 1 : 0;
}

/// The name of image `number`; empty unless `pattern` has a place for one.
std::optional<std::string> numbered(const std::string& pattern, int number) {
  std::array<char, PATH_MAX> name{};
  if (av_get_frame_filename(name.data(), name.size(), pattern.c_str(), number) < 0) return std::nullopt;
  return name.data();
}

/// The number of the image that `name` is in `pattern`, if it is one.
std::optional<int> number_in(const std::string& pattern, const std::string& name) {
  const std::string zero = numbered(pattern, 0).value();
  const auto start = std::ranges::mismatch(zero, numbered(pattern, 1'111'111'111).value()).in1 - zero.begin();
  int number = 0;
  if (start >= std::ssize(name)) return std::nullopt;
  std::from_chars(name.data() + start, name.data() + name.size(), number);
  return number >= 0 && numbered(pattern, number) == name ? std::optional(number) : std::nullopt;
}

}  // namespace

Source::Source(const ReaderOptions& options, std::atomic<bool>& stopping)
    : name_(input_name(options.input)), stopping_(stopping), url_(options.input) {
  options_.set("pattern_type", "none");  // A '%' in the name of an image that exists is only a character.
  std::error_code ignored;
  if (!is_url(url_)) {
    const bool is_pattern = !fs::exists(url_, ignored) && numbered(fs::path(url_).filename(), 0);
    is_pattern ? locate_images(options.input) : locate_file(options.input);
  }
  constexpr double kHttpTimeoutSeconds = 30;
  if (options.timeout_s || url_.starts_with("http")) {
    const double seconds = std::min(options.timeout_s.value_or(kHttpTimeoutSeconds), 1e9);
    options_.set("rw_timeout", std::to_string(std::llround(seconds * AV_TIME_BASE)));
  }
  if (options.raw_size.width != 0) {
    format_ = "rawvideo";
    options_.set("video_size", size_text(options.raw_size.width, options.raw_size.height));
    options_.set("pixel_format", options.raw_format);
    const int frame_bytes = av_image_get_buffer_size(av_get_pix_fmt(options.raw_format.c_str()),
                                                     options.raw_size.width, options.raw_size.height, 1);
    if (stored_ && frame_bytes > 0 && fs::file_size(options.input, ignored) % frame_bytes != 0 && !ignored) {
      log_warning(name_ + " is no whole number of frames, so its stated size or pixel format may be wrong");
    }
  } else if (av_match_ext(url_.c_str(), "yuv,rgb,raw,nv12") != 0) {
    throw Error(name_ + " is raw video, so its size and pixel format must be stated (--input-size)");
  }
}

void Source::locate_file(const std::string& input) {
  const bool is_stdin = input == "-";
  struct stat file {};
  if ((is_stdin ? fstat(STDIN_FILENO, &file) : stat(input.c_str(), &file)) != 0) {
    check(AVERROR(errno), "cannot read " + name_);
  }
  if (S_ISDIR(file.st_mode)) throw Error(name_ + " is a directory, not a video");
  if (S_ISREG(file.st_mode) && file.st_size == 0) throw Error(name_ + " is empty");
  // A file on standard input is opened again by name where that is allowed, so that FFmpeg can seek in it.
  const auto can_reopen = [&] { return S_ISREG(file.st_mode) && access("/dev/stdin", R_OK) == 0; };
  if (is_stdin ? !can_reopen() : S_ISFIFO(file.st_mode)) pipe_.emplace(input, stopping_);
  stored_ = S_ISREG(file.st_mode) && !pipe_;
  // Without the prefix, whatever precedes a colon would be taken for a protocol.
  url_ = "file:" + (is_stdin ? "/dev/stdin" : input);
}

/// FFmpeg looks for the first image only up to number 4, and takes a gap or an empty file for the end without
/// a word.
void Source::locate_images(const std::string& pattern) {
  const fs::path folder = fs::path(pattern).parent_path();
  const std::string file = fs::path(pattern).filename();
  int first = INT_MAX;
  int last = 0;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, error)) {
    const auto number = number_in(file, entry.path().filename());
    if (!number) continue;
    first = std::min(first, *number);
    last = std::max(last, *number);
  }
  if (first > last) throw Error("cannot read " + name_ + ": No such file, nor images numbered so");
  for (int number = first; number <= last; ++number) {
    const fs::path image = folder / numbered(file, number).value();
    if (const bool is_empty = fs::file_size(image, error) == 0; is_empty || error) {
      throw Error("cannot read " + name_ + ": " + image.string() +
                  (is_empty ? " is empty" : " is missing, and later images follow"));
    }
  }
  url_ = "file:" + with_percents_doubled(folder / "") + file;
  format_ = "image2";
  options_.set("pattern_type", "sequence");
  options_.set("start_number", std::to_string(first));
}

Owned<AVFormatContext> Source::open() {
  AVFormatContext* context = own(avformat_alloc_context()).release();  // The call frees it when it fails.
  context->interrupt_callback = {is_set, &stopping_};
  if (pipe_) context->pb = pipe_->context();
  take_ffmpeg_complaint();
  const int status =
      avformat_open_input(&context, url_.c_str(),
                          format_ != nullptr ? av_find_input_format(format_) : nullptr, options_.address());
  if (status < 0) explain_failure(status);
  return own(context);
}

void Source::explain_failure(int status) const {
  const std::string complaint = take_ffmpeg_complaint();
  // FFmpeg has a limit of its own, far past ours, and names it only in its log.
  if (std::istringstream words(complaint); complaint.starts_with("Picture size ")) {
    std::string word;
    Size size;
    if (char times = 0; words >> word >> word >> size.width >> times >> size.height) {
      require_codable_size(name_, size, {});
    }
  }
  if (status == AVERROR_HTTP_UNAUTHORIZED)
    throw Error("cannot read " + name_ + ": wrong or missing user name or password (401 Unauthorized)");
  if (status != AVERROR_INVALIDDATA && status != AVERROR_EOF && status != AVERROR(EINVAL)) {
    check(status, "cannot read " + name_);
  }
  throw Error(name_ + " is not a video that FFmpeg can read" + (complaint.empty() ? "" : ": " + complaint));
}

}  // namespace vpipe::io
