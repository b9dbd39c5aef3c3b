#pragma once

#include <boost/container/static_vector.hpp>
#include <vector>

#include "src/plan/picture_plan.hpp"

namespace vpipe {

/// How a slice header numbers a picture and names its references. H.264 names them by age, which is a
/// distance in frame_num, and HEVC lists all that are `held`.
struct Numbering {
  int frame_num = 0;  ///< It is not yet wrapped to `frame_num_bits`.
  bool reorders_list = false;
  /// The ages of `PicturePlan::lists[0]`.
  boost::container::static_vector<int, kMaxListSize> list_ages{};
  boost::container::static_vector<int, kMaxDpbFrames> dropped_ages{};  ///< Those of short-term references.
  bool drops_long_term = false;  ///< The long-term reference leaves, and none replaces it.
  /// The frames that it or a later picture may predict from, in display order.
  boost::container::static_vector<std::int64_t, kMaxDpbFrames> held{};
};

/// Follows the reference pictures in a decoder's decoded picture buffer (8.2.4 and 8.2.5 of H.264). P
/// pictures predict from anchors alone, so that no B picture holds up the next mini-GOP.
class Dpb {
 public:
  /// It remembers the numbering of the latest `frames_held` frames.
  Dpb(const CodingTools& tools, int frames_held) : tools_(tools), numberings_(frames_held) {}

  // `Syntax` describes the calls of these names.
  void choose_references(PicturePlan& plan);
  [[nodiscard]] bool lose_from(std::int64_t frame);

  [[nodiscard]] const Numbering& numbering(const PicturePlan& plan) const {
    return numberings_[plan.frame % numberings_.size()];
  }

  /// The earliest frame that it holds. It must hold one.
  [[nodiscard]] std::int64_t oldest() const { return entries_.front().frame; }

 private:
  struct Entry {
    std::int64_t frame;
    int frame_num;
    bool anchor;
    bool lost = false;  ///< A lost picture keeps its place, because a decoder fills the gap (8.2.5.2).
    bool long_term = false;
  };

  void make_lists(PicturePlan& plan, Numbering& numbering) const;
  void mark_long_term(PicturePlan& plan, Numbering& numbering);
  void make_room(PicturePlan& plan, Numbering& numbering);

  CodingTools tools_;
  boost::container::static_vector<Entry, kMaxDpbFrames> entries_;  ///< In display order.
  std::vector<Numbering> numberings_;
  int frame_num_ = 0;
  std::int64_t last_anchor_ = 0;  ///< The anchor before the current mini-GOP.
};

}  // namespace vpipe
