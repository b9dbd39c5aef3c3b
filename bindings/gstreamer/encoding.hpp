#pragma once

#include <optional>

#include "bindings/gstreamer/sender.hpp"
#include "include/vpipe/io/sei.hpp"
#include "vpipe/io/engine.hpp"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::gst {

/// An element's work from `start` to `stop`: one encoder after another, as the stream requires.
///
/// The calls after the constructor need the stream lock held exactly once. They release it while they wait,
/// since packets leave on the encoder's own thread, which takes it.
class Encoding {
 public:
  Encoding(GstVideoEncoder* element, Options options);

  void set_format(Owned<GstVideoCodecState> input, const Rate& rate);
  void submit(Owned<GstVideoCodecFrame> frame, const Rate& rate);
  [[nodiscard]] GstFlowReturn take_flow() { return sender_.take_flow(); }

  /// The frames that follow have another segment.
  void end_segment();
  /// Pushes the packets of all frames so far. Another frame would start a new encoder.
  void finish();
  /// Drops the frames so far.
  void discard() noexcept;

 private:
  void open(const Rate& rate);
  void change_rate(const Rate& rate);
  [[nodiscard]] bool steer(const Settings& next);
  void describe();
  void drain();

  GstVideoEncoder* element_;
  Options options_;
  io::Engine engine_;
  Owned<GstVideoCodecState> input_;
  FrameFormat frames_;
  VideoFormat format_;
  Rate rate_;          ///< The rate that was last asked for.
  Settings settings_;  ///< The settings of the open encoder.
  bool has_frames_ = false;
  io::SeiMessages sei_;
  Sender sender_;
  io::Mean psnr_;  ///< The encoder's callback adds to it, so it is read only after `drain`.
  std::optional<Encoder> encoder_;
};

}  // namespace vpipe::gst
