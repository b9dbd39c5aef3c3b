#include "io/demux/source.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <sstream>

#include "io/base/ffmpeg_log.hpp"
#include "io/base/notes.hpp"
#include "io/base/passwords.hpp"
#include "io/base/text.hpp"
#include "io/base/time.hpp"
#include "io/base/url.hpp"
#include "io/demux/animated_webp.hpp"
#include "io/demux/io_hooks.hpp"
#include "io/demux/list_checks.hpp"
#include "io/demux/still_files.hpp"
#include "io/files/file_text.hpp"
#include "io/files/input_files.hpp"
#include "io/files/still_names.hpp"
#include "vpipe/error.hpp"
#include "vpipe/settings.hpp"

namespace vpipe::io {
namespace {

int is_set(void* flag) {
  return *static_cast<std::atomic<bool>*>(flag) ? 1 : 0;
}

}  // namespace

Source::Source(const ReaderOptions& options, std::atomic<bool>& stopping)
    : name_(input_name(options.input)),
      stopping_(stopping),
      guard_(options.stills.empty() ? std::vector{options.input} : options.stills) {
  options_.set("pattern_type", "none");  // A '%' in the name of an image that exists is only a character.
  const std::string path = local_name(options.input);
  if (!options.stills.empty() || (!is_remote(path) && is_image_pattern(path))) {
    locate_stills(options);
    return;
  }
  if (is_remote(path)) {
    url_ = url_for_ffmpeg(path);
    options_.set("protocol_blacklist", "file,pipe,fd");  // No guard would know of what concat:// wraps.
  } else {
    locate_file(path);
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
    std::error_code error;
    if (stored_ && frame_bytes > 0 && std::filesystem::file_size(path, error) % frame_bytes != 0 && !error) {
      note_loss("{} is no whole number of frames, so its stated size or pixel format may be wrong", name_);
    }
  } else if (av_match_ext(url_.c_str(), "yuv,rgb,raw,nv12") != 0) {
    throw Error(name_ + " is raw video, so its size and pixel format must be stated (`raw_size`)");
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
  const std::string path = is_stdin ? "/dev/stdin" : input;
  if (stored_ && is_animated_webp(path)) pictures_ = open_animated_webp(path, name_);
  // Without the prefix, whatever precedes a colon would be taken for a protocol.
  url_ = "file:" + path;
  const ListKind kind = stored_ ? list_kind_of(path) : ListKind::none;
  if (kind != ListKind::none && !is_named_as_list(input)) refuse_disguised_list(name_);
  if (kind == ListKind::none) return options_.set("format_whitelist", formats_without_lists());
  bad_member_ = check_list(input);
  options_.set("protocol_whitelist", "file,crypto,data");
  if (kind != ListKind::concat) return;
  concat_ = std::make_unique<ConcatMembers>(members_of(input));
  options_.set(ConcatMembers::kOption, "1");
}

void Source::locate_stills(const ReaderOptions& options) {
  if (options.raw_size.width != 0)
    throw UsageError("raw video is one file or pipe, which " + name_ + " is not");
  stills_ = options.stills.empty() ? stills_of(local_name(options.input)) : options.stills;
  pictures_ = open_stills(stills_, name_);
  stored_ = true;
}

/// Returns a context that only describes the stream of `pictures_`, and is never read. Its format is the
/// plainest, so that no rule for a particular container applies.
Owned<AVFormatContext> Source::describe_pictures() const {
  auto context = own(avformat_alloc_context());
  context->iformat = av_find_input_format("rawvideo");
  if (context->iformat == nullptr) throw Error("cannot read " + name_ + ": this FFmpeg lacks rawvideo");
  AVStream& video = new_stream(*context);
  video.codecpar->codec_type = AVMEDIA_TYPE_VIDEO;
  pictures_->describe(video);
  return context;
}

Owned<AVFormatContext> Source::open() {
  if (pictures_) return describe_pictures();
  AVFormatContext* context = own(avformat_alloc_context()).release();  // The call frees it when it fails.
  context->interrupt_callback = {is_set, &stopping_};
  if (pipe_) context->pb = pipe_->context();
  hook_io(*context);
  take_ffmpeg_error();
  const int status =
      avformat_open_input(&context, url_.c_str(),
                          format_ != nullptr ? av_find_input_format(format_) : nullptr, options_.address());
  if (status < 0) explain_failure(status);
  auto opened = own(context);
  if (std::string_view(opened->iformat->name) == "webp_pipe")
    pictures_ = open_animated_webp(*opened->pb, name_);
  return pictures_ ? describe_pictures() : std::move(opened);
}

void Source::explain_failure(int status) const {
  const std::string logged_error = take_ffmpeg_error();
  // FFmpeg has a limit of its own, far past ours, and names it only in its log.
  if (std::istringstream words(logged_error); logged_error.starts_with("Picture size ")) {
    std::string word;
    Size size;
    if (char times = 0; words >> word >> word >> size.width >> times >> size.height) {
      require_codable_size(name_, size);
    }
  }
  if (status == AVERROR_HTTP_UNAUTHORIZED)
    throw Error("cannot read " + name_ + ": wrong or missing user name or password (401 Unauthorized)");
  if (status != AVERROR_INVALIDDATA && status != AVERROR_EOF && status != AVERROR(EINVAL)) {
    check(status, "cannot read " + name_);
  }
  if (logged_error.starts_with("Format not on whitelist")) refuse_disguised_list(name_);
  if (stored_ && is_named_as_list(name_) && text_of_file(name_, 5) == "file ")
    throw Error(name_ + " is a concat list only if its first line is: ffconcat version 1.0");
  throw Error(name_ + " is not a video that FFmpeg can read" +
              (logged_error.empty() ? "" : ": " + logged_error));
}

void require_codable_size(const std::string& name, Size size) {
  if (size.width <= 0 || size.height <= 0) return;
  try {
    constexpr int kFarTooLarge = 1 << 30;
    const auto even = [](int side) { return side + side % 2; };
    validate(VideoFormat{.width = even(std::min(size.width, kFarTooLarge)),
                         .height = even(std::min(size.height, kFarTooLarge))});
  } catch (const Error& error) {
    throw Error(name + ": " + error.what());
  }
}

}  // namespace vpipe::io
