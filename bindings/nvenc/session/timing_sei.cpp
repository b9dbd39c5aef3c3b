#include "bindings/nvenc/session/timing_sei.hpp"

#include "src/base/bit_writer.hpp"

namespace vpipe::nvenc {
namespace {

void write_message(int type, BitWriter payload, BitWriter& out) {  // 7.3.2.3.1 and D.1.1
  if (payload.bits() % 8 != 0) payload.trailing_bits();
  out.u(8, type);
  out.u(8, payload.bytes().size());
  for (const std::uint8_t byte : payload.bytes()) out.u(8, byte);
}

void write_time_code(const TimeCode& code, BitWriter& out) {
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

// `Vui::hrd` gives the lengths of the delays in these two.

BitWriter buffering_period(const Timing::BufferingPeriod& period) {
  BitWriter out;
  out.ue(0);  // seq_parameter_set_id
  out.u(24, period.initial_delay);
  out.u(24, period.offset);
  return out;
}

BitWriter picture_timing(const Timing& timing) {
  BitWriter out;
  if (timing.delays) {
    out.u(24, timing.delays->cpb_removal);
    out.u(8, timing.delays->dpb_output);
  }
  out.u(4, 0);  // pic_struct: a frame
  out.flag(timing.time_code.has_value());
  if (timing.time_code) write_time_code(*timing.time_code, out);
  return out;
}

}  // namespace

void append_timing(const Timing& timing, std::vector<std::uint8_t>& out) {
  BitWriter rbsp;
  if (timing.period) write_message(0, buffering_period(*timing.period), rbsp);
  write_message(1, picture_timing(timing), rbsp);
  rbsp.trailing_bits();
  append_escaped(rbsp.bytes(), out);
}

}  // namespace vpipe::nvenc
