#pragma once

#include <optional>
#include <vector>

#include "src/pipeline/batch_draft.hpp"
#include "src/pipeline/rings.hpp"
#include "src/pipeline/shard.hpp"
#include "src/pipeline/task.hpp"
#include "src/plan/decode_times.hpp"
#include "src/plan/gop_planner.hpp"
#include "src/plan/stillness.hpp"
#include "src/rate/forecaster.hpp"

namespace vpipe {

/// Holds a stream's analysed frames, plans them, and says which mini-GOP may go to the look-ahead or be
/// encoded next. The plans depend only on the frames and on the calls to `flush`, never on timing. It is for
/// the control thread.
class Schedule {
 public:
  /// `shard` is null if the frames are a whole video.
  Schedule(const VideoFormat& format, const Settings& settings, const Rings& rings, Syntax& syntax,
           Shard* shard);

  /// Takes analysed frames in display order.
  void add(const Completion& analysis, const FrameStats& found);

  static constexpr std::int64_t kAllPackets = INT64_MAX;  ///< For `flush`, when no frame follows.
  /// Stops waiting for later frames, as far as the first `packets` would need them.
  void flush(std::int64_t packets);

  /// Appends the next mini-GOP to `batch`, if it is ready for the batch's phase and fits. `released` counts
  /// the packets that the drainer is done with.
  Offer issue(std::int64_t released, BackendStream& stream, BatchDraft& batch);
  /// Whether the analysis of `frame` would overwrite no pyramid that the look-ahead has yet to read.
  [[nodiscard]] bool can_analyse(std::int64_t frame) const {
    return frame - look_ahead_done_ + 1 < rings_.pyramids;
  }
  /// Takes the results of the look-ahead and of encoding.
  void complete(const Completion& done);
  /// The number of the next frame in coding order, if it has been encoded.
  std::optional<std::int64_t> deliver();

 private:
  struct Entry {
    const Input* input = nullptr;
    CostSums costs{};
    Plan plan{};
    bool encoded = false;
  };

  [[nodiscard]] Entry& entry_of(std::int64_t frame) { return entries_[frame % entries_.size()]; }
  [[nodiscard]] Entry& coded(std::int64_t index) const { return *order_[index % order_.size()]; }
  void limit_key_distance(const Settings& settings);
  void plan_mini_gop();
  void forecast_mini_gop(bool ends);
  bool close_window(bool early, bool ends);
  [[nodiscard]] bool can_encode(std::int64_t released) const;
  [[nodiscard]] int frames_together() const;
  Offer issue_encoding(std::int64_t released, BackendStream& stream, BatchDraft& batch);
  void append(std::int64_t& next, BackendStream& stream, BatchDraft& batch);

  VideoFormat format_;
  Geometry size_{format_.width, format_.height};
  Settings settings_;
  Bitrates added_rates_;
  Bitrates closed_rates_;
  CodingTools tools_;
  Rings rings_;
  const Syntax& syntax_;
  Shard* shard_;
  StillnessCounter stillness_;
  GopPlanner planner_;
  DecodeTimes times_;
  std::optional<Forecaster> forecaster_;
  std::vector<Entry> entries_;  ///< A ring in display order.
  std::vector<Entry*> order_;   ///< A ring in coding order.

  // These count frames in coding order. A frame is planned first. It then has both its window closed and its
  // look-ahead run, in either order, before it is encoded.
  std::int64_t planned_ = 0;
  std::int64_t closed_ = 0;  ///< It is settled which later frames their MB-tree and rate control see.
  std::int64_t look_ahead_issued_ = 0;
  std::int64_t look_ahead_done_ = 0;
  std::int64_t encode_issued_ = 0;
  std::int64_t delivered_ = 0;
  int references_in_flight_ = 0;

  // These count what the stream has in the batch that is being filled for encoding.
  int batch_frames_ = 0;
  int batch_rounds_ = 0;  ///< Up to that of its last anchor.
};

}  // namespace vpipe
