#pragma once

// How tiles tell each other what the serial coder carries between them. A tile first says what it can without
// knowing its own start, and later tiles look back over several such reports. So no message has to pass
// through every tile in turn. A tile waits only for earlier ones, which running blocks hold.

#include "gpu/cabac/interval.cuh"

namespace vpipe::gpu {

/// The bins that one context had in the last few tiles, the earliest in the lowest bit.
struct History {
  static constexpr int kPiece = 48;

  std::uint64_t bits[4] = {};
  int length = 0;
  int start = -1;    ///< The state before those bins, or -1 if it is not known yet.
  int distance = 1;  ///< How far back the tile lies that ends in that state.

  [[nodiscard]] constexpr bool has_room(int count) const { return length + count <= 8 * int{sizeof(bits)}; }

  /// Puts up to `kPiece` earlier bins in front.
  VPIPE_DEVICE void prepend(std::uint64_t piece, int count) {
#pragma unroll
    for (int i = 3; i > 0; --i) bits[i] = bits[i] << count | bits[i - 1] >> 1 >> (63 - count);
    bits[0] = bits[0] << count | piece;
    length += count;
  }
};

/// Sends and receives the reports on one context, which is the thread's. A report is two words of a
/// `Handover`. Each has a tag, a count, and a piece of the tile's bins. Later, the first word gives the state
/// at the tile's end.
class StateRelay {
 public:
  /// Longer chains nearly always end in the same state from any start.
  static constexpr int kMostBins = 2 * History::kPiece;

  VPIPE_DEVICE StateRelay(Handover* handovers, int slots, int tile)
      : words_(simt::global(handovers)->words[0] + minimum(simt::thread(), kContexts - 1)),
        slots_(slots),
        slot_(tile % slots),
        lap_(tile / slots) {}

  // Every tile must call one of these two first. After the second, later tiles wait for its state.
  VPIPE_DEVICE void pass_bins(int count, const std::uint64_t (&pieces)[2]) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) send(i, count, pieces[i]);
  }
  VPIPE_DEVICE void withhold_bins() const {
    pass_bins(kMostBins + 1, {0, 0});
  }

  VPIPE_DEVICE void pass_state(int state) const {
    send(0, kIsState, state);
  }

  /// Goes back until it finds a state, or can take no more bins. The tile must not start a slice.
  VPIPE_DEVICE History look_back() const {
    constexpr int kInFlight = 4;
    History history;
    for (;;) {
      Report reports[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) reports[i] = read(minimum(history.distance + i, kLookBack));
#pragma unroll
      for (Report& report : reports) {
        for (; !report.has_come; report = read(history.distance)) simt::spin();
        if (!take(report, history)) return history;
      }
    }
  }

  /// The state at the end of the tile that lies `distance` back.
  VPIPE_DEVICE int await_state(int distance) const {
    for (;; simt::spin()) {
      const Report report = read(distance);
      if (report.has_come && report.count == kIsState) return static_cast<int>(report.pieces[0]);
    }
  }

 private:
  static constexpr int kIsState = 255;  ///< It stands in place of a count.
  static constexpr std::uint64_t kPieceMask = (std::uint64_t{1} << History::kPiece) - 1;

  struct Report {
    bool has_come;
    int count;
    std::uint64_t pieces[2];
  };

  static constexpr int tag_of(int lap) {
    return (lap & 127) + 1;
  }

  /// Returns whether to look further back.
  static VPIPE_DEVICE bool take(const Report& report, History& history) {
    if (report.count == kIsState) history.start = static_cast<int>(report.pieces[0]);
    if (report.count > kMostBins || !history.has_room(report.count) || history.distance == kLookBack)
      return false;
    if (report.count > History::kPiece) history.prepend(report.pieces[1], report.count - History::kPiece);
    history.prepend(report.pieces[0], minimum(report.count, History::kPiece));
    ++history.distance;
    return true;
  }

  VPIPE_DEVICE std::uint64_t* word(int slot, int index) const {
    return words_ + (2 * slot + index) * kContexts;
  }

  VPIPE_DEVICE void send(int index, int count, std::uint64_t piece) const {
    simt::store_relaxed(word(slot_, index),
                        static_cast<std::uint64_t>(tag_of(lap_) << 8 | count) << History::kPiece | piece);
  }

  VPIPE_DEVICE Report read(int distance) const {
    const bool wraps = distance > slot_;
    const int slot = slot_ - distance + (wraps ? slots_ : 0);
    const std::uint64_t first = simt::load_relaxed(word(slot, 0));
    const std::uint64_t second = simt::load_relaxed(word(slot, 1));
    const std::uint64_t tag = tag_of(lap_ - (wraps ? 1 : 0));
    return {first >> 56 == tag && second >> 56 == tag,
            static_cast<int>(first >> History::kPiece & 0xff),
            {first & kPieceMask, second & kPieceMask}};
  }

  std::uint64_t* words_;
  int slots_;
  int slot_;
  int lap_;
};

/// Sends and receives the range and the bit position. `TileRecord::advance` first gives how many bits a tile
/// takes, and later the position at its end. Its two lowest bits say which.
class IntervalRelay {
 public:
  VPIPE_DEVICE IntervalRelay(TileRecord* tiles, int tile) : tiles_(simt::global(tiles)), tile_(tile) {}

  VPIPE_DEVICE void pass_range(int range) const { send(tiles_[tile_].range, range); }
  VPIPE_DEVICE void pass_length(int bits) const { send(tiles_[tile_].advance, bits << 2 | kLength); }
  VPIPE_DEVICE void pass_position(int position) const {
    send(tiles_[tile_].advance, position << 2 | kPosition);
  }

  /// The range at the end of the tile before.
  VPIPE_DEVICE int await_range() const {
    for (;; simt::spin()) {
      if (const int range = simt::load_relaxed(&tiles_[tile_ - 1].range)) return range;
    }
  }

  /// Warp-wide. The position at the end of the tile before. A lane looks at one earlier tile.
  VPIPE_DEVICE int await_position() const {
    int position = 0;
    for (int other = tile_ - 1 - lane();;) {
      const int advance = other < 0 ? kPosition : simt::load_relaxed(&tiles_[other].advance);
      const std::uint32_t positions = simt::ballot((advance & kPosition) != 0);
      const bool counts = positions == 0 || lane() <= lowest_bit(positions);
      if (any(counts && advance == 0)) {
        simt::spin();
        continue;
      }
      position += simt::group_sum<32>(counts ? advance >> 2 : 0);
      if (positions != 0) return position;
      other -= 32;
    }
  }

 private:
  static constexpr int kLength = 1;
  static constexpr int kPosition = 2;

  static VPIPE_DEVICE void send(int& place, int value) {
    if (lane() == 0) simt::store_relaxed(&place, value);
  }

  TileRecord* tiles_;
  int tile_;
};

}  // namespace vpipe::gpu
