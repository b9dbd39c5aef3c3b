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

/// Decides how live audio keeps to its timestamps. The audio is played a little faster or slower, which
/// nobody hears. It leaps only where packets were lost or it is far out, since a leap makes a gap or a cut.
/// Times are microseconds on the feed's timeline.
class AudioPace {
 public:
  struct Piece {
    std::optional<double> time;  ///< It is empty if the piece just follows the last one.
    double duration;             ///< The duration that the piece's samples have.
    AudioTiming timing;
  };

  struct Plan {
    double stretch;                 ///< How many times its `duration` it is to last.
    std::optional<double> leap_to;  ///< Where it is to start, if not at the `position`.
  };

  /// `position` is the time at which the audio before this piece ends.
  Plan plan(const Piece& piece, double position);

 private:
  [[nodiscard]] bool is_loss(double jump, std::int64_t arrival) const;
  bool learn_ratio(double jump);
  void learn_creep(double jump);

  struct Last {
    double end;     ///< Where the piece ends by its own timestamp.
    double length;  ///< How long it lasts on the timeline.
    std::int64_t arrival;
  };
  std::optional<Last> last_;
  double error_ = 0;  ///< The smoothed distance of the audio from its timestamps.

  // Timestamps may take longer or shorter steps than the samples, all alike.
  double ratio_ = 1;
  double odd_step_ = 1;  ///< The last step, over what was expected.
  int odd_steps_ = 0;    ///< Counts the steps in a row that were like `odd_step_`.

  // Timestamps may also count samples, and be set right now and then, as RTCP's sender reports do.
  double creep_ = 0;       ///< The rate at which they drift between corrections.
  double last_creep_ = 0;  ///< That rate, by the last interval alone.
  double jumps_ = 0;       ///< The sum of the corrections in this interval.
  double interval_ = 0;
  double since_jump_ = 0;
};

}  // namespace vpipe::io
