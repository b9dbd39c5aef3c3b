#pragma once

// What the host tells the GPU's rate control. All of it is known before any picture is coded, so no size ever
// has to come back.

#include <cstdint>

#include "src/base/fixed_point.hpp"
#include "src/plan/coding_tools.hpp"

namespace vpipe {

/// How hard a picture is to code: the mean over its macroblocks of the root of the block search's error.
using ComplexityQ4 = int;

/// The rates that a stream asks for.
struct RateTarget {
  int bitrate;  ///< The average bitrate (ABR), or 0 for a CRF.
  int bufsize;  ///< The size of the VBV buffer in bits, or 0 if there is none.
  bool cbr;     ///< Whether the VBV's maxrate is the average bitrate.
  QpQ8 qp;      ///< The planned QP of a P picture.
  /// Only the VBV asks for a higher shift than this, and `Settings::max_qp` rises by the excess.
  QpQ8 bounded_shift;
  int macroblocks;
  // `FallbackBits` explains the last three.
  int skipped_bits;
  int flat_bits;
  int delimiter_bits;
};

/// The bits that arrive between one packet and the next.
struct BufferFill {
  int inflow;  ///< At the VBV's maxrate.
  int budget;  ///< At the average bitrate.
};

/// Some pictures that follow each other in coding order: a key picture, or whole mini-GOPs.
struct PictureSpan {
  int pictures;
  int anchors;                ///< 0 for a key picture.
  ComplexityQ4 complexity;    ///< The sum over the frames. A key picture's is that of intra prediction.
  ComplexityQ4 b_complexity;  ///< The sum over the B pictures.
  BufferFill fill;
};

inline constexpr int kMaxSpans = 16;
/// The most pictures by which a B picture's size may be known late. With fewer, mini-GOPs cannot overlap
/// enough on the GPU.
inline constexpr int kMaxRateLag = 16;

/// The pictures past the look-ahead, as far as ABR or the VBV plans. `KeyCycle` says which are key pictures.
struct Tail {
  int pictures;
  int before_key;  ///< How many of them precede the first key picture.
  int first_keys;  ///< How many key pictures then come in a row.
  int keys;        ///< How many key pictures there are in all.
};

/// Describes a mini-GOP and what follows it.
struct Forecast {
  struct Picture {
    BufferFill fill;
    ComplexityQ4 complexity;  ///< The anchor has that of the whole mini-GOP.
  };

  std::int64_t first;    ///< The anchor's place in coding order.
  std::int64_t settled;  ///< All pictures before this one have been coded.
  bool settles_late;     ///< Whether the next mini-GOP may be planned before this one's B pictures are coded.
  ShareQ8 b_margin;  ///< Scales the margin by which B pictures that settle late may exceed their estimates.
  Picture pictures[kMaxMiniGopSize];
  PictureSpan mini_gop;
  ComplexityQ4 intra_complexity;
  ComplexityQ4 band_complexity;  ///< The complexity of what intra refresh codes anew in the anchor.
  /// The bits that each picture must leave in the VBV buffer, for all-skip fallbacks that may follow.
  int reserve;
  // The most bits that the level allows.
  int largest_anchor;
  int largest_b;

  PictureSpan upcoming[kMaxSpans];  ///< What the look-ahead has seen after the mini-GOP.
  int spans;
  int vbv_spans;        ///< How many of the spans the VBV takes into account.
  PictureSpan typical;  ///< One picture, as those in a tail are taken to be.
  Tail average_tail;
  Tail vbv_tail;
  ComplexityQ4 tail_key_complexity;
  int key_run;  ///< See `KeyCycle::run`.
  bool ends;    ///< The stream ends within the look-ahead.

  // `KeyCycle::phase` before the mini-GOP, after it, and after `average_tail`.
  ShareQ8 phase_before;
  ShareQ8 phase_after;
  ShareQ8 last_phase;
  int gop_budget;  ///< The ABR budget of a whole GOP, or of `kLongestDeferral` seconds if that is less.

  // These describe the next key picture, whether the look-ahead has seen it or the GOP's length brings it.
  int frames_to_key;  ///< Counted from the mini-GOP's end.
  ComplexityQ4 next_key_complexity;

  /// The mini-GOP has next to nothing new (see `StillnessCounter`), or is a key picture among such frames.
  bool still;
  bool sudden;      ///< The anchor is no key picture, but about as much is new in it.
  QpQ8 cut_qp_gap;  ///< How much coarser than a still picture a key picture at a scene cut may be.
  QpQ8 key_qp_gap;  ///< How much coarser than a still picture a periodic key picture may be.
  QpQ8 finest_qp;   ///< ABR refines a still picture no further than this.

  // The target that the pictures before this mini-GOP had.
  int former_bitrate;
  int former_bufsize;
  QpQ8 former_qp;
};

}  // namespace vpipe
