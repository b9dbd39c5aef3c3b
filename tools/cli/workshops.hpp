#pragma once

#include <deque>
#include <set>

#include "vpipe/io/transcode.hpp"

namespace vpipe::tools {

/// A workshop for each GPU of a run, so that a file is decoded and encoded on the same one.
class Workshops {
 public:
  /// `whole` must outlive it, and is the only one unless it has several GPUs.
  explicit Workshops(io::Workshop& whole) : whole_(whole) {
    io::TranscodeOptions options = whole.options;
    options.engine.gpus.clear();
    for (const int gpu : std::set(whole.options.engine.gpus.begin(), whole.options.engine.gpus.end())) {
      options.engine.gpu = gpu;
      parts_.emplace_back(options);
    }
  }

  [[nodiscard]] int size() const { return parts_.empty() ? 1 : static_cast<int>(parts_.size()); }
  [[nodiscard]] const io::Workshop& whole() const { return whole_; }
  [[nodiscard]] const io::Workshop& operator[](std::size_t index) const {
    return parts_.empty() ? whole_ : parts_[index];
  }

  /// Before the first job: so many run at once, in all.
  void share(int jobs) {
    whole_.peers = jobs;
    for (io::Workshop& part : parts_) part.peers = (jobs + size() - 1) / size();
  }

 private:
  io::Workshop& whole_;
  std::deque<io::Workshop> parts_;
};

}  // namespace vpipe::tools
