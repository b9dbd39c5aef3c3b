#pragma once

#include <algorithm>
#include <array>
#include <boost/container/static_vector.hpp>
#include <span>

#include "gpu/backend/picture_coder.hpp"
#include "src/pipeline/backend.hpp"

namespace vpipe::gpu {

/// Some of a batch's pictures, of which none predicts from another. All are anchors, or B pictures that are
/// references, or leaves, which are the B pictures that are not.
struct Round {
  int first;
  int count;
  bool anchors;
  bool leaves;
};

/// Sorts a batch's pictures into rounds. The anchors come first, each as early as it can be, and then in the
/// same way the B pictures that are references. All the leaves are the last round.
class Rounds {
 public:
  /// `batch` has whole mini-GOPs, each in coding order.
  void sort(std::span<const Task> batch) {
    numbers_.clear();
    unsorted_places_.clear();
    for (auto rest = batch; !rest.empty(); rest = rest.subspan(rest.front().plan->picture.mini_gop_size))
      number(rest.first(rest.front().plan->picture.mini_gop_size));
    tasks_.clear();
    places_.clear();
    rounds_.clear();
    for (int round = 0; tasks_.size() < batch.size(); ++round) {
      const auto first = static_cast<int>(tasks_.size());
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (numbers_[i] != round) continue;
        tasks_.push_back(batch[i]);
        places_.push_back(unsorted_places_[i]);
      }
      if (const int count = static_cast<int>(tasks_.size()) - first; count > 0)
        rounds_.push_back({first, count, round < kMaxBatchRounds, round == kLeafRound});
    }
  }

  [[nodiscard]] std::span<const Task> tasks() const { return {tasks_.data(), tasks_.size()}; }
  [[nodiscard]] const MiniGopPlace& place(int task) const { return places_[task]; }

  [[nodiscard]] int size() const { return static_cast<int>(rounds_.size()); }
  [[nodiscard]] const Round& operator[](int index) const { return rounds_[index]; }

 private:
  template <class T>
  using List = boost::container::static_vector<T, kMaxBatchFrames>;

  static constexpr int kLeafRound = kMaxBatchRounds + kMaxMiniGopSize / 2;

  void number(std::span<const Task> mini_gop) {
    const std::size_t first = numbers_.size();
    const auto size = static_cast<int>(mini_gop.size());
    std::array<int, kLeafRound + 1> in_round{};
    int references = 0;
    for (int i = 0; i < size; ++i) {
      const PicturePlan& picture = mini_gop[i].plan->picture;
      int round = i == 0 ? mini_gop[0].plan->round : picture.is_reference ? kMaxBatchRounds : kLeafRound;
      for (int k = 1; k < i; ++k) {
        if (picture.predicts_from(mini_gop[k].plan->picture.frame))
          round = std::max(round, numbers_[first + k] + 1);
      }
      numbers_.push_back(round);
      unsorted_places_.push_back({size, i, references, in_round[round]++});
      references += i > 0 && picture.is_reference ? 1 : 0;
    }
  }

  List<int> numbers_;
  List<MiniGopPlace> unsorted_places_;
  List<Task> tasks_;
  List<MiniGopPlace> places_;
  List<Round> rounds_;
};

}  // namespace vpipe::gpu
