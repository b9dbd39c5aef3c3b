// vpipe-judge STREAM RECON.y4m: checks that each decoder that can judge STREAM gives exactly RECON.

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <iterator>
#include <string>

#include "tests/support/decoders.hpp"

namespace {

using namespace vpipe::test;

int compare(decltype(decode_with_ffmpeg) decode, const Bytes& stream, const char* recon_path) {
  std::ifstream recon(recon_path, std::ios::binary);
  std::string header;
  std::string line;
  std::getline(recon, header);
  int frames = 0;
  decode(stream, [&](const Bytes& picture) {
    const bool grey = header.find(" Cmono") != std::string::npos;
    Bytes expected(grey ? picture.size() * 2 / 3 : picture.size());
    std::getline(recon, line);
    recon.read(reinterpret_cast<char*>(expected.data()), static_cast<std::streamsize>(expected.size()));
    if (!recon || !std::equal(expected.begin(), expected.end(), picture.begin()))
      throw std::runtime_error("frame " + std::to_string(frames) + " differs");
    ++frames;
  });
  if (frames == 0 || recon.peek() != EOF) throw std::runtime_error("frames are missing from the stream");
  return frames;
}

std::optional<std::string> why_not_nvdec_for(const char* recon_path, bool hevc) {
  std::string header;
  std::getline(std::ifstream(recon_path), header);
  int width = 0;
  int height = 0;
  if (std::sscanf(header.c_str(), "YUV4MPEG2 W%d H%d", &width, &height) != 2)
    throw std::runtime_error(std::string(recon_path) + " is not a Y4M file");
  return why_not_nvdec({.width = width, .height = height, .grey = header.find(" Cmono") != std::string::npos},
                       hevc);
}

/// The decoders' side takes only long start codes, as the GPU encoder writes them.
Bytes read_stream(const char* path) {
  std::ifstream file(path, std::ios::binary);
  Bytes stream;
  int zeros = 0;
  for (std::istreambuf_iterator<char> byte(file), end; byte != end; ++byte) {
    if (*byte == 1 && zeros == 2) stream.push_back(0);
    stream.push_back(*byte);
    zeros = *byte == 0 ? zeros + 1 : 0;
  }
  if (stream.size() < 5 || Bytes(stream.begin(), stream.begin() + 4) != Bytes{0, 0, 0, 1})
    throw std::runtime_error(std::string(path) +
                             " is not a file of raw H.264 or HEVC, as -o out.h264 writes");
  return stream;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::runtime_error("usage: vpipe-judge STREAM RECON.y4m");
  const Bytes stream = read_stream(argv[1]);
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
  if (is_hevc(stream)) {
    judge("libde265", decode_with_libde265, std::nullopt);
  } else {
    judge("OpenH264", decode_with_openh264,
          has_b_slices(stream) ? std::optional<std::string>("it decodes B-slices wrongly") : std::nullopt);
  }
  judge("NVDEC", decode_with_nvdec, why_not_nvdec_for(argv[2], is_hevc(stream)));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
