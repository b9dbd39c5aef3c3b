#pragma once

// The standard's arithmetic encoder (9.3.4.2), a bin at a time: the twin of the GPU's parallel one.

#include <cstdint>
#include <vector>

namespace vpipe::test {

/// Writes one slice, before it is escaped.
class SerialCabac {
 public:
  SerialCabac(bool intra_slice, int qp);

  /// Bits that are not arithmetic-coded, before the first bin or after `terminate(true)`.
  void raw(std::uint32_t value, int bits);
  void ue(std::uint32_t value);
  void align(bool with);

  /// Contexts are numbered as the kernels number them.
  void decision(int context, bool value);
  void bypass(bool value);
  /// After a 1 the coder is flushed, and starts again.
  void terminate(bool value);

  [[nodiscard]] bool most_probable(int context) const { return contexts_.at(context).most_probable; }
  /// The bypass bin after which the next bit is still not known, if the last one was not.
  [[nodiscard]] bool undecided_bypass() const { return 2 * low_ + range_ <= 1024; }
  [[nodiscard]] int longest_carry() const { return longest_carry_; }
  [[nodiscard]] const std::vector<std::uint8_t>& bytes() const { return bytes_; }

 private:
  struct Context {
    int state;
    bool most_probable;
  };

  void write(bool bit);
  void put(bool bit);
  void renormalise();

  std::vector<Context> contexts_;
  int low_ = 0;
  int range_ = 510;
  bool first_bit_ = true;
  int outstanding_ = 0;
  int longest_carry_ = 0;
  std::vector<std::uint8_t> bytes_;
  int free_bits_ = 0;
};

}  // namespace vpipe::test
