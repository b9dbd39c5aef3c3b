#include "bindings/nvenc/session/timing_sei.hpp"

#include <boost/container/static_vector.hpp>

namespace vpipe::nvenc {
namespace {

class SeiWriter {
 public:
  void begin(int type) {
    u(8, type);
    u(8, 0);
    start_ = bytes_.size();
  }

  void u(int bits, std::uint32_t value) {
    while (bits-- > 0) {
      if (free_ == 0) bytes_.push_back(0);
      free_ = (free_ + 7) % 8;
      bytes_.back() |= (value >> bits & 1) << free_;
    }
  }

  void end() {
    if (free_ != 0) u(free_, 1U << (free_ - 1));
    bytes_[start_ - 1] = bytes_.size() - start_;
  }

  void finish(std::vector<std::uint8_t>& out) {  // 7.4.1
    u(8, 0x80);
    for (int zeros = 0; const std::uint8_t byte : bytes_) {
      const bool escapes = zeros == 2 && byte <= 3;
      if (escapes) out.push_back(3);
      zeros = byte != 0 ? 0 : escapes ? 1 : zeros + 1;
      out.push_back(byte);
    }
  }

 private:
  boost::container::static_vector<std::uint8_t, 32> bytes_;
  std::size_t start_ = 0;
  int free_ = 0;  ///< The bits of the last byte that are not yet written.
};

void write_time_code(const TimeCode& code, SeiWriter& out) {
  out.u(3, 0);                          // ct_type: progressive; nuit_field_based_flag
  out.u(5, code.drops_frames ? 4 : 0);  // counting_type
  out.u(1, 1);                          // full_timestamp_flag
  out.u(1, code.discontinuity);
  out.u(1, code.drops_frames);
  out.u(8, code.frames);
  out.u(6, code.seconds);
  out.u(6, code.minutes);
  out.u(5, code.hours);
  out.u(24, code.offset);
}

}  // namespace

/// `Vui::hrd` gives the lengths of the delays.
void append_timing(const Timing& timing, std::vector<std::uint8_t>& out) {
  SeiWriter writer;
  if (timing.period) {
    writer.begin(0);
    writer.u(1, 1);  // seq_parameter_set_id: 0
    writer.u(24, timing.period->initial_delay);
    writer.u(24, timing.period->offset);
    writer.end();
  }
  writer.begin(1);
  if (timing.delays) {
    writer.u(24, timing.delays->cpb_removal);
    writer.u(8, timing.delays->dpb_output);
  }
  writer.u(4, 0);  // pic_struct: a frame
  writer.u(1, timing.time_code.has_value());
  if (timing.time_code) write_time_code(*timing.time_code, writer);
  writer.end();
  writer.finish(out);
}

}  // namespace vpipe::nvenc
