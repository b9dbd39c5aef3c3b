#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "vpipe/c/export.h"
#include "vpipe/frame.hpp"

namespace vpipe {

/// The coding standard of a stream.
enum class Standard { h264, hevc };

enum class Preset { fast, medium, slow, ultrafast };

struct PresetName {
  const char* name;
  Preset preset;
};

/// x264's names from the fastest to the slowest, each with the preset that it stands for.
inline constexpr std::array<PresetName, 10> kPresetNames{{{"ultrafast", Preset::ultrafast},
                                                          {"superfast", Preset::ultrafast},
                                                          {"veryfast", Preset::fast},
                                                          {"faster", Preset::fast},
                                                          {"fast", Preset::fast},
                                                          {"medium", Preset::medium},
                                                          {"slow", Preset::slow},
                                                          {"slower", Preset::slow},
                                                          {"veryslow", Preset::slow},
                                                          {"placebo", Preset::slow}}};

/// The presets that NVENC's P1 to P7 stand for.
inline constexpr std::array kNvencPresets{Preset::ultrafast, Preset::fast, Preset::fast, Preset::medium,
                                          Preset::medium,    Preset::slow, Preset::slow};

/// The richest profile that the stream may use. `baseline` is Constrained Baseline.
enum class Profile { baseline, main, high };

enum class Tune { visual, psnr, ssim };

inline constexpr double kDefaultCrf = 23;
inline constexpr double kDefaultHevcCrf = 28;
inline constexpr int kDefaultQp = 26;  ///< A fixed QP of about the quality of `kDefaultCrf`.
inline constexpr int kMaxQp = 51;
inline constexpr int kMaxBFrames = 16;
inline constexpr int kMaxBLayers = 4;
inline constexpr int kMaxLookAhead = 48;
inline constexpr int kMaxDenoise = 10;
inline constexpr int kMaxSlices = 256;
inline constexpr int kMaxRecoveryFrames = 15;
inline constexpr int kMaxFramesHeld = 12;
/// Enough for frames that come at a camera's pace. For so few the host does not spin while the GPU works.
inline constexpr int kLiveFramesHeld = 2;
/// The most that `bitrate`, `maxrate` and `bufsize` may be, which level 6.2 allows in every profile.
inline constexpr std::int64_t kMaxBitrate = 800'000'000;

constexpr double default_crf(Standard codec) {
  return codec == Standard::hevc ? kDefaultHevcCrf : kDefaultCrf;
}

/// A VBV (video buffering verifier): a decoder's buffer, in bits, and the bits a second that fill it.
struct Cap {
  std::int64_t maxrate = 0;
  std::int64_t bufsize = 0;
};

/// What the GPU encoder's sequence header says of the video beyond its `VideoFormat` (Annex E of H.264).
struct Vui {
  std::optional<bool> overscan_appropriate{};
  int video_format = 5;  ///< From Table E-2, where 5 is "unspecified".
  /// From Figure E-1, in place of what `Color::centred_chroma` gives. It changes no sample.
  std::optional<int> chroma_location{};
  /// Sets pic_struct_present_flag. The caller must then give each frame a picture timing `Sei`.
  bool picture_timing = false;
  /// Declares a NAL HRD, with multiples of 64 bits a second and of 16 bits. The caller must then add the SEI
  /// of Annex D, where dpb_output_delay has 8 bits and the other delays and time_offset 24.
  std::optional<Cap> hrd{};
  /// Sets the HRD's cbr_flag. The caller must then add filler data, so that the buffer never overflows.
  bool hrd_cbr = false;
};

/// The bounds on a clip's length, in the unit of `Frame::pts`.
struct ClipLengths {
  std::int64_t shortest = 0;
  std::int64_t longest = INT64_MAX;
};

struct Settings {
  Preset preset = Preset::medium;
  Profile profile = Profile::high;
  Tune tune = Tune::visual;
  bool low_latency = false;  ///< No reordering and no look-ahead.
  /// A fixed QP for P-frames, 0 to 51, in place of `crf`. I-frames are 3 lower, and B-frames higher.
  std::optional<int> qp{};
  int gop = 250;    ///< The most frames from one IDR picture to the next.
  int denoise = 0;  ///< Strength of the spatial filter, 0 (off) to 10.

  int gpu = 0;  ///< The CUDA device that the GPU encoder runs on.
  /// A GPU that holds work and finishes none for this long has failed. Unset, it is 600 s, since the caller's
  /// own kernels may hold it.
  std::optional<double> gpu_timeout_s{};

  /// Measure each frame's PSNR, which takes time and changes no byte. The GPU encoder also measures it with
  /// `reconstruction` or `low_latency`, and always fills the rest of `FrameStats`. With a `Codec`, this runs
  /// the CPU stages that fill them.
  bool statistics = false;
  /// Hand out each packet's decoded picture.
  bool reconstruction = false;

  /// Constant quality on x264's scale, or with HEVC on x265's, 0 to 51. With neither this nor `qp`, it is
  /// `default_crf`.
  std::optional<double> crf{};
  /// The most B-frames in a row, 0 to `kMaxBFrames`, of which the GPU encoder uses up to 15. Unset, it is the
  /// preset's, or 0 where none are allowed.
  std::optional<int> bframes{};

  /// In place of `crf`: the average, in bits a second.
  std::optional<std::int64_t> bitrate{};
  /// The VBV's rate, which caps `bitrate` or `crf`: a decoder's buffer that fills at this many bits a second
  /// never runs dry. Equal to `bitrate`, it makes the rate constant; so does a `bufsize` with no `maxrate`.
  std::optional<std::int64_t> maxrate{};
  /// The VBV buffer's size, in bits. It starts nine tenths full. Unset, it holds one second of `maxrate`.
  std::optional<std::int64_t> bufsize{};
  /// In each picture, 1 to `kMaxSlices`. They are whole rows of macroblocks, so a small picture has fewer.
  int slices = 1;
  /// The highest rate that `Encoder::set_bitrate` will ask for. The stream's level is chosen to allow it.
  std::optional<std::int64_t> peak_bitrate{};

  /// In place of IDR pictures after the first: a band of intra macroblocks crosses the picture every `gop`
  /// frames. The packet in which it sets out is a `Packet::keyframe`. It needs `low_latency`.
  bool intra_refresh = false;
  /// In place of `bufsize`: the buffer holds one frame's share of the rate, so no packet takes longer than a
  /// frame to send.
  bool one_frame_buffer = false;
  /// With `low_latency`: how many of the latest frames `Encoder::invalidate` can step back over without an
  /// IDR picture, 0 to `kMaxRecoveryFrames`. Each takes the memory of a reference, in the decoder too.
  int recovery_frames = 0;
  /// With `low_latency`: the most frames between `submit` and the release of their packets, 2 to
  /// `kMaxFramesHeld`. Fewer take less memory and cannot queue up; more let one stream fill the GPU.
  std::optional<int> frames_held{};

  /// With two or more, in place of `gpu`: the stream's closed GOPs go to these CUDA devices in turn.
  std::vector<int> gpus{};

  /// The most frames that the encoder waits for beyond its B-frames, 0 to `kMaxLookAhead`, so that
  /// `Encoder::delay` is at most the sum of the two. Unset, it waits for all that the preset can use.
  std::optional<int> look_ahead{};
  bool scene_cuts = true;  ///< Whether a scene cut starts a GOP.
  bool b_adapt = true;     ///< If not, every run of B-frames is as long as `bframes` and the GOP allow.
  /// The most layers of B-frames, 1 to `kMaxBLayers`. With 1, no B-frame is a reference. With 2, only the
  /// middle one of a run is.
  int b_layers = kMaxBLayers;
  /// The most pictures in each direction that a picture predicts from. Unset, it is the preset's.
  std::optional<int> references{};
  // With `qp`, these fix the QPs of I-frames and of B-frames.
  std::optional<int> i_qp{};
  std::optional<int> b_qp{};
  // These bound every macroblock's QP. A bitrate may then be missed. Only a VBV may go past `max_qp`.
  int min_qp = 0;
  int max_qp = kMaxQp;
  /// Ten times the level to declare, such as 41. Unset, it is the lowest that the stream fits.
  std::optional<int> level{};
  /// With `intra_refresh`: the most frames that the band takes to cross the picture.
  std::optional<int> refresh_frames{};
  Vui vui{};
  /// IDR pictures alternate between this idr_pic_id, 0 to 14, and the next. Two in a row must differ in it,
  /// so a stream that is appended to another needs a different pair.
  int idr_pic_id = 0;
  /// Divides the video into clips at its scene cuts, as far as these lengths allow. Each clip starts with an
  /// IDR picture, which `FrameStats::starts_clip` marks.
  std::optional<ClipLengths> scene_clips{};
  /// With `low_latency`: while the camera is fixed, pictures also predict from an old one, which shows the
  /// background that something has covered since. A scene cut on a still screen then starts no GOP, because
  /// the screen may come back. There is none with `intra_refresh`, `recovery_frames` or `references` of 1.
  bool long_term_references = true;

  Standard codec = Standard::h264;
  /// With HEVC: the decoded pictures equal the stream's own, sample for sample. It takes no quality or rate.
  bool lossless = false;
};

/// The members of `Settings` that can change while a stream runs.
struct Bitrates {
  std::optional<std::int64_t> bitrate{};
  std::optional<std::int64_t> maxrate{};
  std::optional<std::int64_t> bufsize{};

  friend bool operator==(const Bitrates& a, const Bitrates& b) {
    return a.bitrate == b.bitrate && a.maxrate == b.maxrate && a.bufsize == b.bufsize;
  }
};

/// What `settings` ask for, with the defaults filled in. A `one_frame_buffer` has a size of 0 here.
[[nodiscard]] VPIPE_API std::optional<Cap> cap_of(const Settings& settings);

/// Here a `one_frame_buffer` is sized for the higher of the format's two frame rates. Throws
/// `UsageError` if that is under 1,000 bits.
[[nodiscard]] VPIPE_API std::optional<Cap> cap_of(const Settings& settings, const VideoFormat& format);

/// Throws `UsageError` for a value that is out of range, or for two that contradict each other.
VPIPE_API void validate(const Settings& settings);

/// Throws `Error` for a format that no codec can carry, such as an odd size or one past level 6.2.
VPIPE_API void validate(const VideoFormat& format);

/// Does both, and throws `UsageError` if the settings' codec cannot carry the format.
VPIPE_API void validate(const VideoFormat& format, const Settings& settings);

}  // namespace vpipe
