// vpipe-judge STREAM RECON.y4m: checks that each decoder that can judge STREAM gives exactly RECON.

#include <cstdio>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "support/decoders.hpp"

namespace {

using namespace vpipe::test;

int compare(decltype(decode_with_ffmpeg) decode, const Bytes& stream, const char* recon_path) {
  std::ifstream recon(recon_path, std::ios::binary);
  std::string line;
  std::getline(recon, line);
  int frames = 0;
  decode(stream, [&](const Bytes& picture) {
    Bytes expected(picture.size());
    std::getline(recon, line);
    recon.read(reinterpret_cast<char*>(expected.data()), static_cast<std::streamsize>(expected.size()));
    if (!recon || picture != expected)
      throw std::runtime_error("frame " + std::to_string(frames) + " differs");
    ++frames;
  });
  if (frames == 0 || recon.peek() != EOF) throw std::runtime_error("frames are missing from the stream");
  return frames;
}

std::optional<std::string> why_not_nvdec_for(const char* recon_path) {
  std::string header;
  std::getline(std::ifstream(recon_path), header);
  int width = 0;
  int height = 0;
  if (std::sscanf(header.c_str(), "YUV4MPEG2 W%d H%d", &width, &height) != 2)
    throw std::runtime_error(std::string(recon_path) + " is not a Y4M file");
  return why_not_nvdec(width, height);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: vpipe-judge STREAM RECON.y4m");
  std::ifstream file(argv[1], std::ios::binary);
  const Bytes stream(std::istreambuf_iterator<char>(file), {});
  const auto judge = [&](const char* name, decltype(decode_with_ffmpeg) decode,
                         const std::optional<std::string>& obstacle) {
    std::cout << name << ": " << std::flush;
    if (obstacle) {
      std::cout << "skipped, since " << *obstacle << '\n';
    } else {
      std::cout << compare(decode, stream, argv[2]) << " frames exact\n";
    }
  };
  judge("FFmpeg", decode_with_ffmpeg, std::nullopt);
  judge("OpenH264", decode_with_openh264,
        has_b_slices(stream) ? std::optional<std::string>("it decodes B-slices wrongly") : std::nullopt);
  judge("NVDEC", decode_with_nvdec, why_not_nvdec_for(argv[2]));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
