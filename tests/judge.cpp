// vpipe-judge STREAM RECON.y4m: checks that FFmpeg and OpenH264 both decode STREAM to exactly RECON.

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

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: vpipe-judge STREAM RECON.y4m");
  std::ifstream file(argv[1], std::ios::binary);
  const Bytes stream(std::istreambuf_iterator<char>(file), {});
  std::cout << "FFmpeg: " << compare(decode_with_ffmpeg, stream, argv[2]) << " frames exact; ";
  std::cout << "OpenH264: " << compare(decode_with_openh264, stream, argv[2]) << " frames exact\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
