#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "bindings/gstreamer/output_caps.hpp"
#include "vpipe/encoder.hpp"

namespace vpipe::gst {

/// Pairs packets with their frames and pushes them downstream. `send` runs on the encoder's thread, and the
/// rest on the streaming thread.
class Sender {
 public:
  explicit Sender(GstVideoEncoder* element) : element_(element) {}

  /// What one encoder's packets share.
  struct Stream {
    Owned<GstVideoCodecState> input;
    VideoFormat format;
    OutputCaps caps;
  };

  /// Call it before each encoder's first frame, and after the last one's last packet.
  void begin(Stream stream);

  /// Takes the next frame, and returns the `pts` to submit it with. These rise, whatever the frames' do.
  [[nodiscard]] std::int64_t expect(Owned<GstVideoCodecFrame> frame);

  /// Blocks while downstream does. A failure goes on the bus, and into the flow.
  void send(const Packet& packet) noexcept;

  /// Returns the first push that failed since the last call, for upstream to hear of.
  [[nodiscard]] GstFlowReturn take_flow();

  /// With no encoder open: forgets the frames whose packets will not come, and the flow.
  void reset();
  /// With no encoder open: later times have nothing to do with the earlier ones.
  void forget_time() { last_dts_.reset(); }

 private:
  void push(const Packet& packet);
  void announce(ParameterSets sets);
  [[nodiscard]] GstClockTime dts_for(const Packet& packet, GstClockTime pts);
  void record(GstFlowReturn flow);

  GstVideoEncoder* element_;
  std::optional<Stream> stream_;

  // Only the streaming thread uses these.
  std::optional<std::int64_t> last_pts_;
  GstClockTime last_time_ = GST_CLOCK_TIME_NONE;

  // Only the encoder's thread uses these.
  ParameterSets sets_;
  std::optional<GstClockTime> last_dts_;
  bool failed_ = false;

  std::mutex mutex_;
  std::map<std::int64_t, Owned<GstVideoCodecFrame>> frames_;  ///< By the `pts` that they were submitted with.
  GstFlowReturn flow_ = GST_FLOW_OK;
};

}  // namespace vpipe::gst
