#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "src/control.hpp"
#include "src/deal.hpp"
#include "src/outlet.hpp"

namespace vpipe {

/// A stream that the control thread serves, with its outlet. Once it has had a frame, it must be stopped with
/// `Stream::fail` before it is destroyed.
struct Channel {
  Channel(const VideoFormat& format, const Settings& settings, std::unique_ptr<Codec> codec,
          const std::optional<Hand>& hand = std::nullopt)
      : gpu(codec ? std::nullopt : std::optional(settings.gpu)),
        control(Control::instance()),
        stream(gpu ? gpu_backend(*gpu) : cpu_backend(control->doorbell()), format, settings,
               control->doorbell()),
        outlet(stream, std::move(codec), format, settings) {
    if (hand) stream.join(*hand);
    control->add(stream);
  }

  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel() { control->remove(stream); }

  std::optional<Packet> receive(Clock::time_point deadline) {
    auto packet = outlet.receive(deadline);
    if (packet) packet->gpu = gpu;
    return packet;
  }

  std::optional<int> gpu;
  std::shared_ptr<Control> control;
  Stream stream;
  Outlet outlet;
};

}  // namespace vpipe
