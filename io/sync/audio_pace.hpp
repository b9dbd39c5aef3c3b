#pragma once

#include <cstdint>
#include <optional>

namespace vpipe::io {

/// What `LiveClock` knows of a packet of audio beside its time.
struct AudioTiming {
  double scale;  ///< How many times their stated length its samples are expected to last.
  std::int64_t arrival;
  bool follows_step;
};

/// Decides how live audio keeps to its timestamps. It is played a little faster or slower, which nobody
/// hears. Only where packets were lost, or it is far out, does it leap, which makes a gap or a cut. Times are
/// microseconds on the feed's timeline.
class AudioPace {
 public:
  struct Piece {
    std::optional<double> time;  ///< Empty if it just follows the last.
    double duration;             ///< By its samples.
    AudioTiming timing;
  };

  struct Plan {
    double stretch;                 ///< How many times its `duration` it is to last.
    std::optional<double> leap_to;  ///< Where it is to start, if not at the `position`.
  };

  /// `position` is where all before it ends.
  Plan plan(const Piece& piece, double position);

 private:
  [[nodiscard]] bool is_loss(double jump, std::int64_t arrival) const;
  bool learn_ratio(double jump);
  void learn_creep(double jump);

  struct Last {
    double end;     ///< By its own timestamp.
    double length;  ///< On the timeline.
    std::int64_t arrival;
  };
  std::optional<Last> last_;
  double error_ = 0;  ///< Smoothed.

  // Timestamps may take longer or shorter steps than the samples, all alike.
  double ratio_ = 1;
  double odd_step_ = 1;  ///< The last step, over what was expected.
  int odd_steps_ = 0;    ///< How many in a row were like that.

  // Or they may count samples, and be set right now and then, as RTCP's sender reports do.
  double creep_ = 0;       ///< How fast they go wrong meanwhile.
  double last_creep_ = 0;  ///< The same by the last interval alone.
  double jumps_ = 0;       ///< Their sum in this interval.
  double interval_ = 0;
  double since_jump_ = 0;
};

}  // namespace vpipe::io
