// Which files make one video of stills, and in what order.
#pragma once

#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/error.hpp"

namespace vpipe::io {

/// Whether `path` has the extension of a still picture, and is no animated WebP.
[[nodiscard]] VPIPE_API bool looks_like_still(const std::string& path);

/// Whether `path` has the extension of a video, or is an animated WebP.
[[nodiscard]] VPIPE_API bool looks_like_moving_picture(const std::string& path);

/// Whether `name` is a pattern such as `frames/*.png`, and no file has that very name.
[[nodiscard]] VPIPE_API bool is_glob(const std::string& name);

/// Returns what a glob matches, or what is directly in a folder, in no order. Hidden files are left out.
/// Throws `Error` if the folder cannot be read.
[[nodiscard]] VPIPE_API std::vector<std::string> files_in(const std::string& folder_or_glob);

/// Sorts paths so that numbers count by their values, and 9 comes before 10. Case and extensions only break
/// ties.
VPIPE_API void sort_naturally(std::vector<std::string>& paths);

/// A folder or a glob was taken for one video of stills, but it holds videos.
class VPIPE_API VideosAmongStills : public Error {
 public:
  using Error::Error;
};

/// Returns the stills among `files` in natural order, and logs the other files. Throws `Error` if there are
/// no stills, and `VideosAmongStills` if they are so few that they are likelier the thumbnails of videos
/// beside them. Messages call the files `name`.
[[nodiscard]] VPIPE_API std::vector<std::string> stills_among(const std::string& name,
                                                              const std::vector<std::string>& files);

/// Returns the glob that describes a list of stills by its first, as `frames/*.png` does `frames/1.png`.
[[nodiscard]] VPIPE_API std::string glob_like(const std::string& still);

/// Returns the videos that are directly in `folder`, sorted by name, and logs the other files. An animated
/// WebP beside videos is left out, because it is likelier the preview of one.
[[nodiscard]] VPIPE_API std::vector<std::string> videos_in(const std::string& folder);

}  // namespace vpipe::io
