#include "src/nal/units.hpp"

#include "src/base/bit_writer.hpp"

namespace vpipe::nal {

void append_unit(std::initializer_list<std::uint8_t> header, std::span<const std::uint8_t> rbsp,
                 std::vector<std::uint8_t>& out) {
  for (const std::uint8_t byte : {0, 0, 0, 1}) out.push_back(byte);
  for (const std::uint8_t byte : header) out.push_back(byte);
  append_escaped(rbsp, out);
}

void append_sei(std::initializer_list<std::uint8_t> header, std::span<const Sei> messages,
                std::vector<std::uint8_t>& out) {
  if (messages.empty()) return;
  thread_local std::vector<std::uint8_t> rbsp;
  rbsp.clear();
  for (const auto& [payload, type] : messages) {
    rbsp.push_back(type);
    rbsp.insert(rbsp.end(), payload.size() / 255, 255);
    rbsp.push_back(payload.size() % 255);
    rbsp.insert(rbsp.end(), payload.begin(), payload.end());
  }
  rbsp.push_back(0x80);  // rbsp_trailing_bits
  append_unit(header, rbsp, out);
}

std::size_t first_slice_at(std::span<const std::uint8_t> packet, bool (*is_slice)(std::uint8_t)) {
  for (std::size_t i = 0; i + 3 < packet.size(); ++i) {
    if (packet[i] == 0 && packet[i + 1] == 0 && packet[i + 2] == 1 && is_slice(packet[i + 3]))
      return i > 0 && packet[i - 1] == 0 ? i - 1 : i;
  }
  return packet.size();
}

}  // namespace vpipe::nal
