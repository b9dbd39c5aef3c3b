#include "vpipe/io/paths.hpp"

#include <algorithm>
#include <cctype>

#include "io/url.hpp"
#include "io/write/links.hpp"
#include "vpipe/error.hpp"

namespace vpipe::io {

bool is_remote(const std::string& name) {
  return is_url(name) && !has_scheme(name, "file");
}

/// FFmpeg takes the path as it stands, and file managers escape it, so both are tried.
std::string local_name(const std::string& name) {
  if (!has_scheme(name, "file")) return name;
  std::string path = name.substr(std::string_view("file://").size());
  if (path.starts_with("localhost/")) path.erase(0, path.find('/'));
  std::error_code ignored;
  const std::string decoded = percent_decoded(path);
  return !std::filesystem::exists(path, ignored) && std::filesystem::exists(decoded, ignored) ? decoded
                                                                                              : path;
}

std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

bool looks_like_video(const std::string& path) {
  constexpr std::string_view kExtensions =
      ".264.265.3g2.3gp.asf.avi.divx.dv.f4v.flv.gif.h264.h265.hevc.ivf.m2t.m2ts.m2v.m4v.mjpeg.mkv.mod.mov.mp4"
      ".mpeg.mpg.mts.mxf.nut.ogg.ogm.ogv.qt.rm.rmvb.tod.ts.vob.webm.wmv.wtv.y4m.";
  const std::string extension = extension_of(path);
  return extension.size() > 1 && kExtensions.find(extension + ".") != std::string_view::npos;
}

std::string with_percents_doubled(const std::string& text) {
  std::string doubled;
  for (const char c : text) doubled.append(c == '%' ? 2 : 1, c);
  return doubled;
}

void require_annex_b_output(const std::string& path) {
  require_no_terminal(path);
  const std::string extension = extension_of(path);
  if (extension == ".bin" || extension == ".h264" || extension == ".264" || is_written_in_place(path)) return;
  throw Error("cannot write " + path +
              ": the output is raw H.264, so its name must end in .bin, .h264 or .264");
}

}  // namespace vpipe::io
