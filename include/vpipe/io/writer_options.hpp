#pragma once

#include <optional>
#include <string>
#include <vector>

#include "vpipe/frame.hpp"
#include "vpipe/io/reader_options.hpp"

namespace vpipe::io {

enum class Audio {
  copy,  ///< Copy the audio, or convert it to AAC where the container cannot hold it.
  aac,   ///< Convert it to AAC, which every player has.
  none,
};

enum class Metadata {
  safe,  ///< Keep the input's tags, except those that tell where the video was taken.
  all,   ///< Keep the location too, and in MP4 and MOV the keys that have no standard place.
  none,
};

struct WriterOptions {
  /// An extension such as "mp4" or "h264" chooses the container in place of the path's own.
  std::string format{};
  Audio audio = Audio::copy;
  /// The seconds in one unit of the packets' times; {1, 30} for frames that are numbered at 30 a second.
  Rational time_base{1, kPtsPerSecond};
  Metadata metadata = Metadata::safe;
  /// Cut the video into files of this length, which each start at time 0. If it is unset, HLS has segments of
  /// 6 s.
  std::optional<double> segment_s{};
  /// The name of the input. The segments of a stored file get the same names on each run.
  std::string input{};
};

/// Sound in memory. Values outside -1 to 1 clamp, and NaN is silence.
struct Samples {
  std::vector<float> values{};  ///< The channels are interleaved.
  int channels = 1;             ///< There are 1 to 8, in the order of a WAV file.
  int rate = 0;                 ///< The samples a second in one channel, from 1,000 to 768,000.
};

}  // namespace vpipe::io
