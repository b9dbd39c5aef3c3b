#pragma once

#include <optional>
#include <string>
#include <utility>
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

/// Divides a video into clips, which together hold each frame once.
struct Clips {
  std::optional<double>
      length_s{};  ///< Unless it is set, the cuts are at scenes: see `Settings::scene_clips`.
  /// A shorter scene runs on into the next, and a shorter end joins the clip before it if `longest_s` allows.
  /// Unset, it is 1 s for scenes, and otherwise 0.
  std::optional<double> shortest_s{};
  std::optional<double> longest_s{};  ///< A longer scene is cut. Unset, it is 60 s for scenes.
};

struct WriterOptions {
  /// An extension such as "mp4" or "hevc" chooses the container in place of the path's own.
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
  /// In place of `segment_s`: write a file for each clip, which takes its name as soon as it is whole. The
  /// clip's number replaces `{clip}` in the file's name, or else is added to that name.
  std::optional<Clips> clips{};
  /// Keys and values for the output, such as "title". They replace the input's, whatever `metadata` says.
  std::vector<std::pair<std::string, std::string>> tags{};
  /// That of the packets, which is `Settings::codec`. A `Transcode` sets it itself.
  Standard codec = Standard::h264;
};

/// Throws `UsageError` for lengths that are out of range, or that contradict each other.
VPIPE_API void validate(const WriterOptions& options);

/// Sound in memory. Values outside -1 to 1 clamp, and NaN is silence.
struct Samples {
  std::vector<float> values{};  ///< The channels are interleaved.
  int channels = 1;             ///< There are 1 to 8, in the order of a WAV file.
  int rate = 0;                 ///< The samples a second in one channel, from 1,000 to 768,000.
};

}  // namespace vpipe::io
