#pragma once

#include <exception>
#include <optional>

#include "src/codec_stage.hpp"
#include "src/stream.hpp"

namespace vpipe {

/// Turns a stream's finished frames into packets, through a `Codec` if it has one. For the thread that
/// drains.
class Outlet {
 public:
  Outlet(Stream& stream, std::unique_ptr<Codec> codec, const VideoFormat& format, const Settings& settings);

  /// Empty if the deadline comes first, or when it is `drained`. What it throws also fails the stream.
  std::optional<Packet> receive(Clock::time_point deadline);
  [[nodiscard]] bool drained() const { return codec_ ? codec_->drained() : stream_.drained(); }

  // Any thread.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Codec::Abilities& abilities() const { return abilities_; }

 private:
  std::optional<Packet> receive_from_backend(Clock::time_point deadline);

  Stream& stream_;
  std::string name_;
  Codec::Abilities abilities_;
  std::optional<CodecStage> codec_;
  std::exception_ptr error_;
  Task* lent_ = nullptr;  ///< The slot that the last packet points into.
};

}  // namespace vpipe
