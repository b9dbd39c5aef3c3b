#include "io/batch/earlier_outputs.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <regex>

#include "io/base/ffmpeg.hpp"
#include "io/batch/placeholders.hpp"
#include "io/files/descriptor.hpp"
#include "io/files/links.hpp"
#include "io/run/ladder.hpp"
#include "io/write/video_files.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

// These letters, which names do not have, hold the places of what varies.
constexpr char kNameMark = 1;
constexpr char kPathMark = 2;
constexpr char kWordMark = 3;
constexpr char kNumberMark = 4;
constexpr std::string_view kMarks = "\1\2\3\4";

bool lies_in(const fs::path& inner, const fs::path& outer) {
  return std::ranges::mismatch(outer, inner).in1 == outer.end();
}

/// The names that one pattern gives to video files.
class OutputShape {
 public:
  OutputShape(const JobRequest& request, const std::string& pattern)
      : is_playlist_(is_playlist(pattern, request.writing)) {
    std::string name = filled_in(pattern, {{kNameMark}, {kPathMark}, {kWordMark}, {kNumberMark}});
    is_cut = request.writing.clips || request.writing.segment_s;
    if (!request.ladder.empty() && !is_playlist_)
      name = rendition_path(name, {.name = {kWordMark}}, request.writing);
    if (const std::regex field("%[-_^#0-9]*[A-Za-z]");
        request.writing.segment_s && std::regex_search(name, field)) {
      name = std::regex_replace(name, field, std::string{kWordMark});
    } else if (is_cut && !is_playlist_) {
      name = ClipName(name).with({kNumberMark});
    }
    const std::size_t fixed = name.rfind('/', name.find_first_of(kMarks)) + 1;
    folder = follow_links(name.substr(0, fixed) + "x").parent_path();
    rest = fs::path(name.substr(fixed)).lexically_normal();
    const std::size_t source_at = rest.find_first_of(kMarks.substr(0, 2));
    source_mark = source_at != std::string::npos ? rest[source_at] : 0;
    names_ = std::regex(is_playlist_ ? R"(.*\.hls\d+\.ts)" : expression());
  }

  /// Returns the `{name}` or `{path}` that `file` was named after, if its name fits.
  [[nodiscard]] std::optional<std::string> match(const fs::path& file) const {
    if (!lies_in(file, folder)) return std::nullopt;
    const std::string below = file.lexically_relative(folder);
    std::smatch parts;
    return std::regex_match(below, parts, names_) ? std::optional(parts.str(1)) : std::nullopt;
  }

  [[nodiscard]] bool names_source() const { return source_mark != 0 && !is_playlist_; }

  /// People do not number their videos as clips and the segments of a playlist are numbered.
  [[nodiscard]] bool may_be_an_original() const { return !is_cut && !is_playlist_; }

  fs::path folder;   ///< All the names lie below it.
  std::string rest;  ///< The pattern from there on, with marks.
  char source_mark;
  bool is_cut;

 private:
  [[nodiscard]] std::string expression() const {
    std::string text;
    for (const char letter : rest) {
      if (std::string_view(R"(\^$.|?*+()[]{})").find(letter) != std::string_view::npos) text += '\\';
      text += letter == kNameMark     ? "([^/]+)"
              : letter == kPathMark   ? "(.+)"
              : letter == kWordMark   ? "[^/]*"
              : letter == kNumberMark ? "[0-9]+"
                                      : std::string{letter};
    }
    return text;
  }

  bool is_playlist_;
  std::regex names_;
};

std::size_t hash_of_source(const FoundInput& input, char mark) {
  const Placeholders values = placeholders_of(input.source, input.path_at, 0);
  return std::hash<std::string>()(mark == kPathMark ? values.path : values.name);
}

}  // namespace

void EarlierOutputs::remove(const JobRequest& request, const std::string& input,
                            std::vector<FoundInput>& found) {
  if (found.empty()) return;
  const fs::path root = follow_links(fs::path(input.substr(0, found.front().path_at)) / "x").parent_path();
  const std::size_t before = found.size();
  for (const std::string& pattern : request.videos) {
    if (!is_url(pattern) && is_template(pattern)) remove(request, pattern, root, found);
  }
  if (found.size() < before)
    spdlog::info("{}: passed over the outputs of an earlier run: {}", input, before - found.size());
}

void EarlierOutputs::remove(const JobRequest& request, const std::string& pattern, const fs::path& root,
                            std::vector<FoundInput>& found) {
  const OutputShape shape(request, pattern);
  const auto place_of = [&](const FoundInput& file) {
    return root / fs::path(file.source.substr(file.path_at)).relative_path();
  };
  const bool has_own_folder = shape.folder != root && lies_in(shape.folder, root);
  if (has_own_folder && !shape.may_be_an_original()) {
    std::erase_if(found, [&](const FoundInput& file) { return shape.match(place_of(file)).has_value(); });
    return;
  }
  if (!(has_own_folder || lies_in(root, shape.folder)) || found.empty()) return;

  const fs::path place =
      has_own_folder ? shape.folder.lexically_relative(root) / shape.rest : fs::path(shape.rest);
  const fs::path stamp = root / (".vpipe-outputs-" + checksum_of(place));
  const std::string sample =
      filled_in(pattern, placeholders_of(found.front().source, found.front().path_at, 0));
  const fs::path lands = follow_links(sample).parent_path();
  if (request.recursive ? lies_in(lands, root) : lands == place_of(found.front()).parent_path())
    stamps_.push_back(stamp);
  std::error_code unstamped;
  const auto first_run = fs::last_write_time(stamp, unstamped);
  std::vector<std::size_t> sources;
  sources.reserve(found.size());
  for (const FoundInput& file : found) sources.push_back(hash_of_source(file, shape.source_mark));
  std::ranges::sort(sources);

  std::erase_if(found, [&](const FoundInput& file) {
    const auto source = shape.match(place_of(file));
    if (!source) return false;
    std::error_code ignored;
    const bool is_newer = !unstamped && fs::last_write_time(file.source, ignored) >= first_run;
    if (has_own_folder && is_newer) return true;
    const std::size_t hash = std::hash<std::string>()(*source);
    const bool is_own_output = shape.names_source() && hash == hash_of_source(file, shape.source_mark);
    if (shape.names_source() &&
        std::ranges::upper_bound(sources, hash) - std::ranges::lower_bound(sources, hash) <=
            (is_own_output ? 1 : 0))
      return false;
    if (!is_own_output && is_newer) return true;
    if (!request.skip_existing || shape.is_cut) return false;
    doubtful.push_back(file.source);
    return true;
  });
}

void EarlierOutputs::stamp() const {
  for (const fs::path& stamp : stamps_) const Descriptor made(open_output(stamp, O_CREAT | O_EXCL));
}

}  // namespace vpipe::io
