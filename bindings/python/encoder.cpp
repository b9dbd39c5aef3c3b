// What vpipe.Encoder is made of.

#include "bindings/python/shared_encoder.hpp"
#include "vpipe/io/run_stats.hpp"

namespace vpipe::python {
namespace {

using Messages = std::vector<std::pair<int, nb::bytes>>;

std::chrono::microseconds within_a_tick(double seconds) {
  const std::chrono::duration<double> limit(seconds);
  return limit < kTick ? std::chrono::duration_cast<std::chrono::microseconds>(limit) : kTick;
}

/// Returns false if the encoder is full, or has no room within a tick.
bool submit_frame(SharedEncoder& self, const Clip& clip, std::optional<std::int64_t> pts, bool idr,
                  const std::optional<Tensor>& offsets, const Messages& messages,
                  std::optional<std::int64_t> capture_us) {
  Frame frame = clip.first;
  frame.pts = pts.value_or(self.submitted);
  frame.duration = pts ? 0 : 1;
  frame.capture_us = capture_us;
  std::vector<Sei> sei;
  for (const auto& [type, payload] : messages)
    sei.push_back({{static_cast<const std::uint8_t*>(payload.data()), payload.size()}, type});
  Directions directions{.idr = idr, .sei = sei};
  if (offsets) {
    directions.qp_offsets = {static_cast<const float*>(offsets->array.data()), offsets->array.size()};
    directions.qp_memory = offsets->memory;
    if (offsets->memory == Memory::device) frame.cuda_stream = offsets->cuda_stream;
  }
  const Unlocked unlocked;
  return self.use([&](Encoder& encoder) {
    if (!encoder.wait_for_room(encoder.full() ? std::chrono::milliseconds() : kTick)) return false;
    encoder.submit(frame, directions);
    ++self.submitted;
    return true;
  });
}

nb::dict members_of(const FrameStats& stats) {
  nb::dict stages;
  for (const auto& [name, microseconds] : kStages) stages[name] = stats.stages.*microseconds;
  nb::dict members;
  members["frame"] = stats.frame;
  members["type"] = static_cast<char>(stats.type);
  members["qp"] = stats.qp;
  members["psnr_y"] = stats.psnr_y;
  members["cost"] = stats.cost;
  members["scene_cut"] = stats.scene_cut;
  members["motion"] = stats.motion;
  members["clipped"] = stats.clipped;
  members["gpu_us"] = stats.gpu_us;
  members["gpu_utilization"] =
      stats.gpu_interval ? std::optional(stats.gpu_interval->utilization()) : std::nullopt;
  members["latency_us"] = stats.latency_us;
  members["stages"] = stages;
  members["capture_us"] = stats.capture_us;
  return members;
}

/// Hands `append` the next packet, if it comes within `seconds`: a result could be lost to KeyboardInterrupt.
bool receive_packet(SharedEncoder& self, const nb::callable& append, double seconds) {
  std::vector<std::uint8_t> data;
  const auto packet = without_gil([&] {
    return self.use([&](Encoder& encoder) {
      auto next = seconds > 0 ? encoder.receive_for(within_a_tick(seconds)) : encoder.try_receive();
      if (next) data.assign(next->data.begin(), next->data.end());
      return next;
    });
  });
  if (!packet) return false;
  append(nb::make_tuple(nb::bytes(data.data(), data.size()), packet->pts, packet->dts, packet->duration,
                        packet->keyframe, members_of(packet->stats)));
  ++self.received;
  return true;
}

template <auto kMember>
auto call_member(SharedEncoder& self) {
  const Unlocked unlocked;
  return self.use([](Encoder& encoder) { return (encoder.*kMember)(); });
}

void change_bitrate(SharedEncoder& self, const Settings& rates) {
  self.use([&](Encoder& encoder) { encoder.set_bitrate({rates.bitrate, rates.maxrate, rates.bufsize}); });
}

void invalidate(SharedEncoder& self, std::int64_t pts) {
  self.use([&](Encoder& encoder) { encoder.invalidate(pts); });
}

}  // namespace

void bind_encoder(nb::module_& module) {
  nb::class_<SharedEncoder>(module, "Encoder")
      .def(nb::init<const io::Engine&, const VideoFormat&, const Settings&>(), WithoutGil())
      .def("move_to", &SharedEncoder::move_to, WithoutGil())
      .def("close", &SharedEncoder::close, WithoutGil())
      .def("set_bitrate", change_bitrate, WithoutGil())
      .def("invalidate", invalidate, WithoutGil())
      .def("drained", call_member<&Encoder::drained>)
      .def_prop_ro("is_closed", &SharedEncoder::is_closed)
      .def("submit", submit_frame)
      .def("receive", receive_packet)
      .def("full", call_member<&Encoder::full>)
      .def("flush", call_member<&Encoder::flush>)
      .def("finish", call_member<&Encoder::finish>)
      .def("name", call_member<&Encoder::name>)
      .def("device", call_member<&Encoder::device>)
      .def("device_memory", call_member<&Encoder::device_memory>)
      .def_prop_ro("submitted", [](const SharedEncoder& self) { return self.submitted.load(); })
      .def_prop_ro("received", [](const SharedEncoder& self) { return self.received.load(); });
}

}  // namespace vpipe::python
