// Draws a moving pattern and encodes it on the GPU, from one thread and with libvpipe alone:
//
//   encode_frames > pattern.h264

#include <cstdint>
#include <cstdio>
#include <exception>
#include <vector>

#include "vpipe/vpipe.hpp"

namespace {

constexpr int kWidth = 176;
constexpr int kHeight = 144;
constexpr int kFrames = 30;

void draw(std::vector<std::uint8_t>& luma, int time) {
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) luma[y * kWidth + x] = 64 + ((x + 2 * time) ^ y) % 128;
  }
}

void write(const vpipe::Packet& packet) {
  if (std::fwrite(packet.data.data(), 1, packet.data.size(), stdout) != packet.data.size()) {
    throw vpipe::Error("cannot write to standard output");
  }
}

void encode() {
  vpipe::Encoder encoder({.width = kWidth, .height = kHeight, .frame_rate = {30, 1}}, {.crf = 21});
  std::vector<std::uint8_t> luma(kWidth * kHeight);
  const std::vector<std::uint8_t> grey(kWidth * kHeight / 4, 128);
  const vpipe::Picture planes{{{luma.data(), kWidth}, {grey.data(), kWidth / 2}, {grey.data(), kWidth / 2}}};

  for (int time = 0; time < kFrames; ++time) {
    draw(luma, time);
    // The encoder holds a bounded number of frames; taking a packet makes room.
    while (!encoder.try_submit({.planes = planes, .pts = time})) write(encoder.receive().value());
  }
  encoder.finish();
  while (const auto packet = encoder.receive()) write(*packet);
}

}  // namespace

int main() {
  try {
    encode();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
