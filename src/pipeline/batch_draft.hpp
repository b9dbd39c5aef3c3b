#pragma once

#include <vector>

#include "src/pipeline/rings.hpp"
#include "src/pipeline/task.hpp"

namespace vpipe {

/// What came of asking a stream for its next frame or mini-GOP.
enum class Offer {
  none,        ///< It has nothing more for this batch.
  taken,       ///< That work is in the batch.
  other_kind,  ///< Its pictures need other kernels than those in the batch.
  no_room,     ///< The batch is full, or the backend has no scratch memory left.
};

/// A batch while the control thread fills it. It asks the streams in passes, in each of which a stream adds
/// one frame or one mini-GOP.
struct BatchDraft {
  /// Whether that many more frames fit. A batch is bounded by its work, so that many small pictures fill a
  /// launch as a few large ones do.
  [[nodiscard]] bool has_room(int frames, const Geometry& size) const {
    constexpr int kBudget = 140'000;  // That is 17 frames at 1080p.
    return tasks.empty() || (std::ssize(tasks) + frames <= kMaxBatchFrames &&
                             macroblocks + frames * size.macroblocks() <= kBudget);
  }

  void add(const Task& task, const Geometry& size) {
    tasks.push_back(task);
    macroblocks += size.macroblocks();
  }

  Phase phase = Phase::analyse;
  int pass = 0;
  int macroblocks = 0;
  std::vector<Task> tasks{};
};

}  // namespace vpipe
