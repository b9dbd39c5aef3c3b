#pragma once

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <span>

#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {

/// Some of a batch's pictures, of which none predicts from another. Either all are anchors or none is.
struct Round {
  int first;
  int count;
  bool anchors;
};

/// Sorts a batch's pictures into rounds. Every stream's first anchor comes first, then every second one, and
/// so on. The B pictures follow, each as early as it can be.
class Rounds {
 public:
  explicit Rounds(std::span<const Task> batch) {
    List<int> numbers;
    for (const Task& task : batch) numbers.push_back(earliest_round(task, batch, numbers));
    for (int round = 0; tasks_.size() < batch.size(); ++round) {
      const auto first = static_cast<int>(tasks_.size());
      for (auto task = batch.begin(); task != batch.end(); ++task) {
        if (numbers[task - batch.begin()] != round) continue;
        places_.push_back(
            static_cast<int>(std::ranges::count(tasks().subspan(first), task->stream, &Task::stream)));
        tasks_.push_back(*task);
      }
      if (const int count = static_cast<int>(tasks_.size()) - first; count > 0)
        rounds_.push_back({first, count, round < kMaxBatchRounds});
    }
  }

  [[nodiscard]] std::span<const Task> tasks() const { return {tasks_.data(), tasks_.size()}; }
  /// How many pictures of its own stream stand before task `index` in its round.
  [[nodiscard]] int place(int index) const { return places_[index]; }

  [[nodiscard]] auto begin() const { return rounds_.begin(); }
  [[nodiscard]] auto end() const { return rounds_.end(); }

 private:
  template <class T>
  using List = boost::container::static_vector<T, kMaxBatchFrames>;

  /// `earlier` has the rounds of the pictures before it in `batch`.
  static int earliest_round(const Task& task, std::span<const Task> batch, const List<int>& earlier) {
    const bool anchor = task.plan->picture.is_anchor();
    int round = anchor ? 0 : kMaxBatchRounds;
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      const PicturePlan& other = batch[i].plan->picture;
      const bool follows = anchor ? other.is_anchor() : task.plan->picture.predicts_from(other.frame);
      if (follows && batch[i].stream == task.stream) round = std::max(round, earlier[i] + 1);
    }
    return round;
  }

  List<Task> tasks_;
  List<int> places_;
  List<Round> rounds_;
};

}  // namespace vpipe::gpu
