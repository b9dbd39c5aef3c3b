#pragma once

#include <algorithm>
#include <boost/container/static_vector.hpp>
#include <span>

#include "src/backend.hpp"

namespace vpipe::gpu {

/// A batch's pictures in rounds, none of whose pictures predict from each other: every stream's first anchor,
/// then every second one, and so on; and then the B pictures, each as early as it can be.
class Rounds {
 public:
  struct Round {
    int first;
    int count;
    bool anchors;
  };

  explicit Rounds(std::span<Task* const> batch) {
    List<int> numbers;
    for (const Task* task : batch) numbers.push_back(earliest_round(*task, batch, numbers));
    for (int round = 0; tasks_.size() < batch.size(); ++round) {
      const auto first = static_cast<int>(tasks_.size());
      for (auto task = batch.begin(); task != batch.end(); ++task) {
        if (numbers[task - batch.begin()] != round) continue;
        places_.push_back(
            static_cast<int>(std::ranges::count(tasks().subspan(first), (*task)->memory, &Task::memory)));
        tasks_.push_back(*task);
      }
      if (const int count = static_cast<int>(tasks_.size()) - first; count > 0)
        rounds_.push_back({first, count, round < kMaxBatchRounds});
    }
  }

  [[nodiscard]] std::span<Task* const> tasks() const { return {tasks_.data(), tasks_.size()}; }
  /// How many pictures of its own stream stand before task `index` in its round.
  [[nodiscard]] int place(int index) const { return places_[index]; }

  [[nodiscard]] auto begin() const { return rounds_.begin(); }
  [[nodiscard]] auto end() const { return rounds_.end(); }

 private:
  template <class T>
  using List = boost::container::static_vector<T, kMaxBatchFrames>;

  /// `earlier` has the rounds of the pictures before it in `batch`.
  static int earliest_round(const Task& task, std::span<Task* const> batch, const List<int>& earlier) {
    const bool anchor = task.plan.layer == 0;
    int round = anchor ? 0 : kMaxBatchRounds;
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      const PicturePlan& other = batch[i]->plan;
      const bool follows = anchor ? other.layer == 0 : task.plan.predicts_from(other.frame);
      if (follows && batch[i]->memory == task.memory) round = std::max(round, earlier[i] + 1);
    }
    return round;
  }

  List<Task*> tasks_;
  List<int> places_;
  List<Round> rounds_;
};

}  // namespace vpipe::gpu
