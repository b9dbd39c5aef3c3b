// Keeps outputs from being written over inputs, or over each other.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/io/names.hpp"

namespace vpipe::io {

/// While a guard exists, libvpipe-io neither replaces nor deletes a file that reading `inputs` opens, under
/// whatever name. That covers numbered images and the members of playlists and concat lists. Each `Reader`,
/// `Transcode` and `Feed` guards its own input; make a guard for inputs that are opened later. Any thread may
/// call it.
class VPIPE_API InputGuard {
 public:
  explicit InputGuard(const std::vector<std::string>& inputs);

  void add(const std::string& input);

  /// Whether any guard of the process covers the file at `path`.
  [[nodiscard]] static bool covers(const std::string& path);

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// Throws `Error` if an output is an input, a file that an `InputGuard` covers, or another output, under
/// whatever name. Devices may be shared.
VPIPE_API void require_distinct_outputs(const std::vector<std::string>& inputs,
                                        const std::vector<std::string>& outputs);

/// Throws `UsageError` if statistics, a report or a reconstruction at `path` would replace a video. They may
/// replace only text, or an earlier reconstruction.
VPIPE_API void require_no_video_at(const std::string& path);

}  // namespace vpipe::io
