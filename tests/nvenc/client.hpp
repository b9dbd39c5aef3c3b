// A caller of the NVENC API, which knows the library and the CUDA driver only by their file names.
#pragma once

#include <ffnvcodec/dynlink_cuda.h>
#include <ffnvcodec/nvEncodeAPI.h>

#include <functional>
#include <stdexcept>
#include <string>

#include "tests/support/encoding.hpp"

namespace vpipe::test {

/// If there is no GPU, the process exits as a skipped test.
[[nodiscard]] void* cuda_function(const char* name);

/// The arguments must have the function's own types.
template <class... Arguments>
void cu(const char* name, Arguments... arguments) {
  const int result = reinterpret_cast<int (*)(Arguments...)>(cuda_function(name))(arguments...);
  if (result != 0) throw std::runtime_error(name + (" failed with " + std::to_string(result)));
}

[[nodiscard]] NVENCSTATUS create_instance(NV_ENCODE_API_FUNCTION_LIST* list);
[[nodiscard]] const NV_ENCODE_API_FUNCTION_LIST& api();

/// A picture that the client has locked.
struct Unit {
  Bytes bytes;
  NV_ENC_LOCK_BITSTREAM lock;
  std::vector<std::uint32_t> slice_offsets;
};

enum class Source { buffer, pointer, array };

/// One session. Frame i has the timestamp `kFirstTime` + 10 i and the duration i.
class Client {
 public:
  static constexpr std::uint64_t kFirstTime = 0xffff'0000'0000'0000;
  using Change = std::function<void(NV_ENC_PIC_PARAMS&)>;

  /// It has the preset's configuration at a fixed quality, which a test may change before it calls `start`.
  explicit Client(Video first_video, const GUID& preset = NV_ENC_PRESET_P3_GUID, bool is_primary = false,
                  const GUID& codec = NV_ENC_CODEC_H264_GUID);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// Initialises the session, and makes a ring of that many inputs and outputs.
  void start(int buffers, Source source = Source::buffer,
             NV_ENC_BUFFER_FORMAT format = NV_ENC_BUFFER_FORMAT_IYUV);
  void use_own_stream();

  /// Fills the next input with the next frame of `video`, which loops, and returns what would submit it.
  [[nodiscard]] NV_ENC_PIC_PARAMS prepare();
  /// Returns success or the need for more input, and throws for any other status.
  NVENCSTATUS submit(const Change& change = {});
  /// Locks the oldest output.
  void take();
  /// Submits that many frames, and locks an output only when the ring is full.
  void run(int frames, const Change& change = {});
  /// Ends the stream, and takes all that is left.
  void finish();
  NVENCSTATUS reconfigure(bool forces_idr = false);

  void check(NVENCSTATUS status) const;
  [[nodiscard]] std::string error() const { return api().nvEncGetLastErrorString(session); }
  [[nodiscard]] Bytes parameter_sets() const;
  [[nodiscard]] Bytes stream() const;
  /// A letter for each frame, in display order.
  [[nodiscard]] std::string types() const;

  struct Slot {
    void* input = nullptr;  ///< An input buffer, or a mapping.
    void* output = nullptr;
    void* resource = nullptr;
    void* memory = nullptr;  ///< A device pointer, or an array.
  };

  Video video;
  CUcontext context = nullptr;
  CUstream cuda_stream = nullptr;
  void* session = nullptr;
  NV_ENC_INITIALIZE_PARAMS init{};
  NV_ENC_CONFIG config{};
  NV_ENC_RC_PARAMS& rate = config.rcParams;
  NV_ENC_CONFIG_H264& h264 = config.encodeCodecConfig.h264Config;
  NV_ENC_CONFIG_HEVC& hevc = config.encodeCodecConfig.hevcConfig;
  std::vector<Slot> slots;
  std::vector<Unit> units;
  int submitted = 0;

 private:
  void allocate(Slot& slot);
  void lay_out(std::uint8_t* to, std::size_t pitch) const;
  [[nodiscard]] bool is_rgb() const;
  [[nodiscard]] std::size_t rows() const { return is_rgb() ? height_ : height_ * 3 / 2; }

  bool is_primary_;
  Source source_ = Source::buffer;
  NV_ENC_BUFFER_FORMAT format_{};
  // The inputs are larger than the pictures, as a decoder's surfaces are.
  std::uint32_t width_ = video.format.width;
  std::uint32_t height_ = video.format.height + 6;
  std::size_t pitch_ = 4 * width_ + 24;
};

/// The RGB frame that the client makes of a picture: its planes, at full size, as R, G and B.
[[nodiscard]] Bytes as_rgba(const Video& video, std::size_t index);

[[nodiscard]] std::vector<Bytes> decoded(const Bytes& stream);
/// The nal_unit_type of each unit.
[[nodiscard]] std::vector<int> nal_types(const Bytes& stream);

}  // namespace vpipe::test
