#pragma once

// What the host tells the GPU's rate control. All of it is known before any picture is coded, so no size ever
// has to come back. A complexity is the block search's mean root error of a macroblock, in sixteenths.

#include <cstdint>

#include "src/plan/coding_tools.hpp"

namespace vpipe {

/// What a stream asks for.
struct RateTarget {
  int bitrate;  ///< 0 for a CRF.
  int bufsize;  ///< 0 with no cap.
  bool constant;
  int qp;  ///< In 256ths: of a P picture, as it was planned.
  int macroblocks;
  // See `FallbackBits` for these.
  int skipped_bits;
  int flat_bits;
  int delimiter_bits;
};

/// The bits that the time since the packet before brings: at the cap's rate, and at the average's.
struct BufferFill {
  int inflow;
  int budget;
};

/// Some pictures that follow each other in coding order: a key picture, or whole groups.
struct Stretch {
  int pictures;
  int anchors;       ///< 0 for a key picture.
  int complexity;    ///< Summed over the frames; a key picture's is of intra prediction.
  int b_complexity;  ///< Summed over the B pictures.
  BufferFill fill;
};

inline constexpr int kMaxStretches = 16;
/// The most pictures by which a B picture's size may be known late. With fewer, groups cannot overlap enough.
inline constexpr int kMaxRateLag = 16;

/// The pictures past the look-ahead, as far as the average or the cap looks.
struct Tail {
  int pictures;
  // See `KeyCycle`.
  int before_key;
  int first_keys;  ///< Those that then come in a row.
  int keys;        ///< In all.
};

/// A group, and what follows it.
struct Forecast {
  struct Picture {
    BufferFill fill;
    int complexity;  ///< The anchor's is the whole group's.
  };

  std::int64_t first;    ///< The anchor's place in coding order.
  std::int64_t settled;  ///< All pictures before this one have been coded.
  Picture pictures[kMaxMiniGopSize];
  Stretch own;
  int intra_complexity;
  int band_complexity;  ///< Of what intra refresh codes anew in the anchor.
  int reserve;          ///< What each picture must leave in the buffer, for the stand-ins that may follow.
  // The most bits that the level allows.
  int largest_anchor;
  int largest_b;

  Stretch ahead[kMaxStretches];
  int stretches;
  int watched;    ///< How many of them the cap heeds.
  Stretch usual;  ///< One picture, as those in the tail are taken to be.
  Tail average_tail;
  Tail vbv_tail;
  int tail_key_complexity;
  int key_run;  ///< See `KeyCycle::run`.
  bool ends;    ///< The stream ends within the look-ahead.

  // See `KeyCycle::phase`: before the group, after it, and after the average's tail.
  int phase_before;
  int phase_after;
  int last_phase;
  int gop_budget;  ///< What the average allows a whole GOP, or `kLongestDeferral` seconds if that is less.

  // The next key picture, foreseen or periodic.
  int frames_to_key;  ///< From the group's end.
  int next_key_complexity;

  bool
      still;  ///< The group has next to nothing new (see `StillnessCounter`), or is a key picture among such.
  bool sudden;  ///< It is no key picture, but brings about as much that is new.
  // QPs, in 256ths: how much coarser than a still picture a key picture after it may be, at a scene cut and
  // when it is due; and how far a still one is refined at most.
  int cut_pulse;
  int key_pulse;
  int finest_qp;

  // Of the pictures before it.
  int former_bitrate;
  int former_bufsize;
  int former_qp;
};

}  // namespace vpipe
