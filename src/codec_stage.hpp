#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "src/decode_times.hpp"
#include "src/geometry.hpp"
#include "src/profile/codec_time.hpp"
#include "src/stream.hpp"
#include "vpipe/codec.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe {

/// Passes a stream's analysed frames through a `Codec`, and rejoins each packet with its frame's statistics.
class CodecStage {
 public:
  CodecStage(std::unique_ptr<Codec> codec, const VideoFormat& format, const Settings& settings);

  [[nodiscard]] std::string name() const { return codec_->name(); }

  std::optional<Packet> receive(Stream& stream, Clock::time_point deadline);
  [[nodiscard]] bool drained() const;

 private:
  /// A frame inside the codec. Entries are reused, so there are as many as the codec delays frames.
  struct Held {
    bool in_use = false;
    std::int64_t pts = 0;
    std::int64_t duration = 0;
    Clock::time_point submitted{};
    FrameStats stats{};
    std::vector<std::uint8_t> luma{};  ///< For the PSNR.
    std::vector<std::uint8_t> sei{};
    Bitrates rates{};
  };

  std::optional<Packet> take_packet(int stream);
  void send(const Task& task);
  Packet packet_of(const CodedPicture& coded);
  std::span<const std::uint8_t> with_sei(std::span<const std::uint8_t> data,
                                         std::span<const std::uint8_t> sei);
  void watch_cap(const Packet& packet, const Bitrates& rates);

  std::unique_ptr<Codec> codec_;
  Geometry size_;
  bool statistics_;
  bool reconstruction_;
  bool flushed_ = false;
  std::vector<Held> held_;
  std::vector<std::uint8_t> spliced_;
  DecodeTimes times_;
  CodecTime time_;
  bool gave_packet_ = false;  ///< In the last call.
  bool is_dry_ = true;        ///< The codec had no packet, and has had no frame since.

  Bitrates rates_;
  bool watches_cap_;  ///< Until the codec has gone over it.
  bool is_timed_;
  double tick_;      ///< The seconds in a unit of `dts` if `is_timed_`, and otherwise in a frame.
  double buffered_;  ///< Bits.
  std::optional<std::int64_t> last_dts_;
};

}  // namespace vpipe
