#pragma once

#include <atomic>
#include <memory>

#include "io/decode/decoder.hpp"
#include "io/live/packet_queue.hpp"
#include "io/read/deinterlacer.hpp"
#include "io/read/pulldown.hpp"
#include "vpipe/io/feed_input.hpp"

namespace vpipe::io {

/// Decodes one connection's packets, and holds none back that it need not.
class LiveDecoder {
 public:
  struct Counts {
    std::atomic<std::int64_t> errors = 0;
    std::atomic<std::int64_t> nvdec_frames = 0;
  };

  /// All that it is given must outlive it. `nvdec` may be null.
  LiveDecoder(const CodedVideo& video, PacketQueue& packets, Nvdec* nvdec, const FeedInputOptions& options,
              Counts& counts);

  /// Replaces `frame` with the next; false once the packets have ended. Throws `Error` if they stop decoding.
  bool pull(AVFrame& frame) { return deinterlacer_.pull(frame); }

  /// See `Deinterlacer::rate_for`.
  [[nodiscard]] AVRational rate_for(AVRational sent) const { return deinterlacer_.rate_for(sent); }

 private:
  bool decode(AVFrame& frame);
  bool try_decode(AVFrame& frame);
  void stamp(AVFrame& frame);
  void use_the_cpu();

  const CodedVideo& video_;
  PacketQueue& packets_;
  Counts& counts_;
  std::int64_t timeout_;
  std::shared_ptr<Decoder> decoder_;
  Pulldown pulldown_;
  Deinterlacer deinterlacer_;
  bool is_nvdec_ = false;
  bool has_started_ = false;
  bool is_draining_ = false;
};

}  // namespace vpipe::io
