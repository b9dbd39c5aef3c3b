#include "vpipe/io/manifest.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/base/ffmpeg.hpp"
#include "io/files/file_text.hpp"
#include "io/files/links.hpp"
#include "io/files/locked_file.hpp"
#include "io/report/outdated_lines.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/paths.hpp"

namespace vpipe::io {
namespace {

using Line = nlohmann::ordered_json;

constexpr std::string_view kLineStart = R"({"source":)";

std::string text_of(const Line& value) {
  return value.dump(-1, ' ', false, Line::error_handler_t::replace);
}

template <class Value>
Line or_null(const std::optional<Value>& value) {
  return value ? Line(*value) : Line();
}

Line text_or_null(const std::string& text) {
  return text.empty() ? Line() : Line(text);
}

Line columns_of(const ManifestEntry::Output& output) {
  const auto& [video, format, input, rendition, thumbnail, is_complete] = output;
  const auto in_source = [&](std::int64_t time) {
    return std::round(output.input.start_s * kPtsPerSecond + static_cast<double>(time)) / kPtsPerSecond;
  };
  const auto fps = [](Rational rate) { return rate.den > 0 ? 1.0 * rate.num / rate.den : 0; };
  return {{"output", video.path},
          {"clip", or_null(video.clip)},
          {"rendition", text_or_null(rendition)},
          {"start_s", in_source(video.start)},
          {"end_s", in_source(video.end)},
          {"width", format.width},
          {"height", format.height},
          {"fps", fps(format.frame_rate)},
          {"frames", video.totals.frames},
          {"bytes", video.bytes},
          {"psnr_y", or_null(video.totals.psnr_y.value())},
          {"motion", or_null(video.totals.motion.value())},
          {"scene_cuts", video.scene_cuts},
          {"source_width", input.size.width},
          {"source_height", input.size.height},
          {"source_fps", fps(input.frame_rate)},
          {"thumbnail", text_or_null(thumbnail)},
          {"complete", is_complete}};
}

/// A failure has every column too, so that the lines make a table.
std::string line_of(const ManifestEntry& entry) {
  Line columns = columns_of(entry.output.value_or(ManifestEntry::Output{}));
  if (!entry.output) {
    for (Line& value : columns) value = value.is_boolean() ? Line(false) : Line();
  }
  Line line{{"source", entry.source}};
  line.update(columns);
  line["changes"] = entry.changes;
  line["error"] = or_null(entry.error);
  line["target"] = entry.target;
  return text_of(line) + '\n';
}

Descriptor open_manifest(const std::string& path) {
  Descriptor file = open_locked(path, true);
  if (!file) check(AVERROR(errno), "cannot write " + path);
  return file;
}

/// Another program may have written the lines again, in its own way.
bool is_manifest(const std::string& path) {
  constexpr std::size_t kLongestLine = 1 << 20;
  const std::string start = text_of_file(path, kLongestLine);
  if (start.starts_with(kLineStart) || kLineStart.starts_with(start)) return true;
  const Line first = Line::parse(start.substr(0, start.find('\n')), nullptr, false);
  return first.contains("source") && first.contains("target");
}

}  // namespace

Manifest::Manifest(std::string path) : path_(std::move(path)), is_file_(!is_written_in_place(path_)) {
  if (!is_file_) return;
  if (InputGuard::covers(path_) || looks_like_video(path_) || !is_manifest(path_))
    throw UsageError(path_ +
                     " is no manifest of vpipe's, and is left as it is; give `manifest` another name");
  std::error_code ignored;  // Opening the file reports it.
  std::filesystem::create_directories(folder_of(path_), ignored);
  open_manifest(path_);
  path_ = std::filesystem::absolute(path_);
  if (ends_within_a_line(path_)) compact();
}

void Manifest::compact() {
  if (!is_file_) return;
  const std::lock_guard lock(mutex_);
  const Descriptor locked = open_manifest(path_);
  const OutdatedLines outdated(path_);
  if (outdated.are_none()) return;
  OutputFile draft(path_);
  for_each_line(path_, [&](std::size_t number, const std::string& text) {
    if (!outdated.contain(number, text)) draft.write(text + '\n');
  });
  draft.publish();
}

void Manifest::add(const ManifestEntry& entry) {
  const std::string line = line_of(entry);
  const std::lock_guard lock(mutex_);
  if (!is_file_) return OutputFile(path_).write(line);
  const Descriptor file = open_manifest(path_);
  const off_t size = lseek(file.get(), 0, SEEK_END);
  errno = ENOSPC;  // A short write sets none.
  if (write(file.get(), line.data(), line.size()) == std::ssize(line)) return;
  const int error = errno;
  std::ignore = ftruncate(file.get(), size);
  check(AVERROR(error), "cannot write " + path_);
}

void Manifest::sync() {
  if (!is_file_) return;
  const Descriptor file(open_output(path_, 0));
  if (!file || (fdatasync(file.get()) != 0 && errno != EINVAL))
    check(AVERROR(errno), "cannot write " + path_);
}

}  // namespace vpipe::io
