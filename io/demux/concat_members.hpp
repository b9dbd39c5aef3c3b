#pragma once

#include <string>
#include <utility>
#include <vector>

#include "io/base/ffmpeg.hpp"

namespace vpipe::io {

/// FFmpeg gives a whole concat list the rotation of its first member, and a still no duration. This puts each
/// member's own on its packets, and decoders pass them on to their frames.
class ConcatMembers {
 public:
  /// The demuxer's option that makes it say when each packet's member starts, and for how long.
  static constexpr const char* kOption = "segment_time_metadata";

  explicit ConcatMembers(std::vector<std::string> members) : members_(std::move(members)) {}

  /// It must see the packets of every stream, to count the members.
  void follow(AVPacket& packet, const AVStream& video);

 private:
  std::vector<std::string> members_;
  std::size_t next_ = 0;
  std::string start_;
  bool is_still_ = false;
  std::vector<std::uint8_t> matrix_;  ///< Empty until a member has one.
};

}  // namespace vpipe::io
