#include "io/files/still_names.hpp"

#include <glob.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <optional>
#include <string_view>
#include <tuple>

#include "io/base/ffmpeg.hpp"
#include "io/base/text.hpp"
#include "io/files/file_text.hpp"
#include "io/files/links.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kDigits = "0123456789";
/// A media library keeps up to so many pictures beside a video: its poster, its backdrop and so on.
constexpr std::size_t kMostThumbnails = 4;

bool names_a_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

/// Returns a key whose bytes sort as `text` does naturally: each number is preceded by the count of its
/// digits.
std::string natural_key(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    std::string_view number = text.substr(0, text.find_first_not_of(kDigits));
    if (number.empty()) key += static_cast<char>(av_tolower(text[0]));
    text.remove_prefix(std::max<std::size_t>(number.size(), 1));
    if (number.empty()) continue;
    number.remove_prefix(std::min(number.find_first_not_of('0'), number.size()));
    key.append({'0', static_cast<char>(number.size())}).append(number);
  }
  return key;
}

/// The name of image `number`; empty unless `pattern` has a place for one.
std::optional<std::string> numbered(const std::string& pattern, int number) {
  std::array<char, PATH_MAX> name{};
  if (av_get_frame_filename(name.data(), name.size(), pattern.c_str(), number) < 0) return std::nullopt;
  return name.data();
}

/// A file name with a place for a number, which may be a clock's and too large for FFmpeg.
class Numbering {
 public:
  explicit Numbering(const std::string& pattern) {
    const std::string zero = numbered(pattern, 0).value();
    const std::string one = numbered(pattern, 1).value();
    const auto start =
        std::ranges::mismatch(zero, numbered(pattern, 1'111'111'111).value()).in1 - zero.begin();
    const auto end = std::ranges::mismatch(zero, one).in1 - zero.begin() + 1;
    prefix_ = zero.substr(0, start);
    suffix_ = zero.substr(end);
    width_ = end - start;
  }

  /// The result is empty if `name` does not fit.
  [[nodiscard]] std::string digits_in(const std::string& name) const {
    const std::size_t fixed = prefix_.size() + suffix_.size();
    if (name.size() < fixed + width_ || !name.starts_with(prefix_) || !name.ends_with(suffix_)) return {};
    const std::string digits = name.substr(prefix_.size(), name.size() - fixed);
    const bool is_overpadded = digits.size() > width_ && digits[0] == '0';
    return digits.find_first_not_of(kDigits) == std::string::npos && !is_overpadded ? digits : "";
  }

 private:
  std::string prefix_;
  std::string suffix_;
  std::size_t width_ = 0;
};

std::vector<std::string> numbered_images(const fs::path& pattern) {
  const Numbering numbering(pattern.filename());
  std::vector<std::string> images;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder_of(pattern), ignored)) {
    if (!numbering.digits_in(entry.path().filename()).empty())
      images.push_back(pattern.parent_path() / entry.path().filename());
  }
  return images;
}

void note_gaps(const std::string& pattern, const std::vector<std::string>& images) {
  const Numbering numbering(fs::path(pattern).filename());
  const auto gap = std::ranges::adjacent_find(
      images, [](auto number, auto next) { return next != number + 1; },
      [&](const fs::path& image) {
        return std::strtoull(numbering.digits_in(image.filename()).c_str(), nullptr, 10);
      });
  if (gap == images.end()) return;
  spdlog::info("{}: numbers are missing, first after {}; the {} images follow each other", pattern,
               fs::path(*gap).filename().string(), images.size());
}

/// A folder that exists is taken as it is named, though the name holds brackets.
std::string with_folder_escaped(const fs::path& pattern) {
  if (!names_a_folder(pattern.parent_path())) return pattern;
  std::string folder;
  for (const char c : pattern.parent_path().string()) {
    if (std::string_view("*?[]{},~\\").find(c) != std::string_view::npos) folder += '\\';
    folder += c;
  }
  return fs::path(folder) / pattern.filename();
}

std::vector<std::string> matches_of(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  if (glob(with_folder_escaped(pattern).c_str(), GLOB_BRACE | GLOB_NOSORT, nullptr, &found) != 0) return {};
  return {found.gl_pathv, found.gl_pathv + found.gl_pathc};
}

std::string a_few_names(std::vector<std::string> paths) {
  constexpr std::size_t kMostNamed = 8;
  sort_naturally(paths);
  const std::size_t rest = paths.size() - std::min(paths.size(), kMostNamed);
  paths.resize(paths.size() - rest);
  for (std::string& path : paths) path = fs::path(path).filename();
  return joined(paths) + (rest > 0 ? " and " + std::to_string(rest) + " more" : "");
}

}  // namespace

bool looks_like_still(const std::string& path) {
  constexpr std::string_view kExtensions =
      ".bmp.dpx.exr.j2k.jfif.jp2.jpe.jpeg.jpg.jxl.pam.pbm.pcx.pfm.pgm.png.pnm.ppm.qoi.sgi.tga.tif.tiff.webp.";
  const std::string extension = extension_of(path);
  return extension.size() > 1 && kExtensions.find(extension + ".") != std::string_view::npos &&
         !names_a_folder(path) && !looks_like_moving_picture(path);
}

bool looks_like_moving_picture(const std::string& path) {
  return (looks_like_video(path) && !names_a_folder(path)) ||
         (extension_of(path) == ".webp" && is_animated_webp(path));
}

bool is_numbered_pattern(const std::string& name) {
  std::error_code ignored;
  return !fs::exists(name, ignored) && numbered(fs::path(name).filename(), 0);
}

bool is_glob(const std::string& name) {
  std::error_code ignored;
  return name.find_first_of("*?[") != std::string::npos && !is_url(name) && !fs::exists(name, ignored) &&
         !is_numbered_pattern(name);
}

bool is_image_pattern(const std::string& name) {
  return name != "-" && (names_a_folder(name) || is_glob(name) || is_numbered_pattern(name));
}

std::string image_name(const std::string& pattern, int number) {
  return fs::path(pattern).parent_path() / numbered(fs::path(pattern).filename(), number).value();
}

std::vector<std::string> files_in(const std::string& folder_or_glob) {
  if (is_glob(folder_or_glob)) return matches_of(folder_or_glob);
  std::vector<std::string> files;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder_or_glob, error)) {
    if (!entry.path().filename().string().starts_with('.')) files.push_back(entry.path());
  }
  if (error) throw Error("cannot read " + folder_or_glob + ": " + error.message());
  return files;
}

void sort_naturally(std::vector<std::string>& paths) {
  std::vector<std::tuple<std::string, std::string, std::string>> keyed;
  for (std::string& path : paths) {
    const fs::path name = path;
    keyed.emplace_back(natural_key(name.parent_path().string()), natural_key(name.stem().string()),
                       std::move(path));
  }
  std::ranges::sort(keyed);
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = std::move(std::get<2>(keyed[i]));
}

std::string glob_like(const std::string& still) {
  const fs::path path = still;
  return (path.parent_path() / "*") += path.extension();
}

std::vector<std::string> videos_in(const std::string& folder) {
  std::vector<std::string> files = files_in(folder);
  std::ranges::sort(files);
  const bool takes_webp = std::ranges::none_of(files, looks_like_video);
  std::vector<std::string> videos;
  std::vector<std::string> others;
  for (const std::string& file : files) {
    const bool is_video = looks_like_moving_picture(file) && (takes_webp || looks_like_video(file));
    (is_video ? videos : others).push_back(file);
  }
  if (!others.empty() && !videos.empty())
    spdlog::info("{}: not named like videos, so passed over: {}", folder, a_few_names(others));
  return videos;
}

std::vector<std::string> stills_among(const std::string& name, const std::vector<std::string>& files) {
  std::vector<std::string> stills;
  std::vector<std::string> others;
  for (const std::string& file : files) (looks_like_still(file) ? stills : others).push_back(file);
  sort_naturally(stills);
  const std::size_t videos = std::ranges::count_if(others, looks_like_moving_picture);
  const bool is_folder = names_a_folder(name);
  if (videos > 0 && stills.size() <= kMostThumbnails * videos) {
    const std::string video = fs::path(*std::ranges::find_if(others, looks_like_moving_picture)).filename();
    throw VideosAmongStills(
        name + (is_folder ? " is a directory that has " : " matches ") + "videos, such as " + video +
        ", each of which needs its own output" +
        (stills.empty() ? ""
                        : "; for one video of its stills, name them as in '" + glob_like(stills[0]) + "'"));
  }
  if (stills.empty()) {
    throw Error(name + (is_folder ? " is a directory with no videos or stills in it" : " matches no stills") +
                (others.empty() ? "" : ", only " + a_few_names(others)));
  }
  if (!others.empty())
    spdlog::info("{}: not named like stills that vpipe reads, so passed over: {}", name, a_few_names(others));
  return stills;
}

std::vector<std::string> images_of(const std::string& input) {
  if (is_numbered_pattern(input)) return numbered_images(input);
  std::vector<std::string> images = files_in(input);
  std::erase_if(images, [](const std::string& file) { return !looks_like_still(file); });
  return images;
}

std::vector<std::string> stills_of(const std::string& input, const std::vector<std::string>& outputs) {
  if (is_numbered_pattern(input)) {
    std::vector<std::string> images = numbered_images(input);
    if (images.empty()) throw Error("cannot read " + input + ": No such file, nor images numbered so");
    sort_naturally(images);
    note_gaps(input, images);
    return images;
  }
  std::vector<std::string> files = files_in(input);
  if (files.empty() && is_glob(input))
    throw Error("cannot read " + input + ": No such file, nor any that it matches");
  std::erase_if(files, [&](const std::string& file) {
    return looks_like_video(file) && std::ranges::any_of(outputs, [&](const std::string& output) {
             std::error_code ignored;
             return fs::equivalent(file, output, ignored);
           });
  });
  return stills_among(input, files);
}

bool starts_an_animation(std::string_view head) {
  constexpr int kAnimationFlag = 2;
  return head.size() == kWebpHeadBytes && head.starts_with("RIFF") && head.substr(8, 8) == "WEBPVP8X" &&
         (head.back() & kAnimationFlag) != 0;
}

bool is_animated_webp(const std::string& path) {
  return starts_an_animation(text_of_file(path, kWebpHeadBytes));
}

}  // namespace vpipe::io
