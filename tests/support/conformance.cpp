#include "tests/support/conformance.hpp"

#include <cstdlib>
#include <fstream>

#include "tests/support/catch.hpp"
#include "tests/support/decoders.hpp"

namespace vpipe::test {

void require_conformance(const Encoded& encoded, const Video& video, bool with_nvdec) {
  if (const char* path = std::getenv("VPIPE_TEST_STREAMS")) {
    std::ofstream(path, std::ios::binary | std::ios::app)
        << std::string(encoded.stream.begin(), encoded.stream.end());
  }
  REQUIRE(encoded.reconstructions.size() == video.frames.size());
  std::vector judges{decode_with_ffmpeg};
  const bool hevc = is_hevc(encoded.stream);
  if (hevc) judges.push_back(decode_with_libde265);
  if (!hevc && !has_b_slices(encoded.stream)) {
    judges.push_back(decode_with_openh264);
  } else if (with_nvdec && !why_not_nvdec(video.format, hevc)) {
    judges.push_back(decode_with_nvdec);
  }
  for (const auto decode : judges) {
    std::size_t frame = 0;
    decode(encoded.stream, [&](const Bytes& picture) {
      const Bytes& expected = encoded.reconstructions.at(frame);
      CAPTURE(frame, decode == decode_with_ffmpeg);
      REQUIRE(picture.size() == expected.size());
      const std::size_t first_difference = std::ranges::mismatch(picture, expected).in1 - picture.begin();
      REQUIRE(first_difference == picture.size());
      ++frame;
    });
    REQUIRE(frame == video.frames.size());
  }
}

Encoded check_conformance(const Video& video, const Settings& settings, bool with_nvdec) {
  Encoded encoded = encode(video, settings);
  require_conformance(encoded, video, with_nvdec);
  return encoded;
}

}  // namespace vpipe::test
