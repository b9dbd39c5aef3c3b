// The kinds of value that options take.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <string_view>
#include <vector>

#include "common/options.hpp"
#include "vpipe/error.hpp"

namespace vpipe::tools {

// CLI11's own conversion reads 010 as octal, and an empty word as 0.
template <class Number>
Number to_number(const std::string& option, std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc() && end == text.end() && std::isfinite(number)) return number;
  throw UsageError(option + " takes a " + (std::is_integral_v<Number> ? "whole number" : "number") +
                   ", not '" + std::string(text) + "'");
}

template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& option, Target& target, const std::string& help) {
  const auto store = [option, &target](const std::string& text) { target = to_number<Number>(option, text); };
  return app.add_option_function<std::string>(option, store, help)->type_name("N");
}

/// 4000000, 4000k or 4M. The multipliers are decimal, as FFmpeg's are.
inline std::int64_t to_bits(const std::string& option, std::string_view text) {
  constexpr double kMostBits = 1e18;  // Only so that it converts: `validate` has the range.
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string_view suffix(end, text.end());
  const double unit = suffix.empty()                   ? 1
                      : suffix == "k" || suffix == "K" ? 1e3
                      : suffix == "m" || suffix == "M" ? 1e6
                      : suffix == "g" || suffix == "G" ? 1e9
                                                       : 0;
  const double bits = number * unit;
  if (error == std::errc() && bits >= 1 && bits <= kMostBits) return std::llround(bits);
  throw UsageError(option + " takes a number of bits above 0, as in 4M, 2.5M, 800k or 4000000, not '" +
                   std::string(text) + "'");
}

/// 500M, 20G or 1T, which are decimal; or 512MiB and its kin.
inline std::int64_t to_bytes(const std::string& option, const std::string& text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const std::string suffix = CLI::detail::to_lower(end);
  const auto prefix = suffix.empty() ? std::string::npos : std::string_view("kmgt").find(suffix[0]);
  const std::string unit = suffix.substr(prefix != std::string::npos ? 1 : 0);
  const double bytes = number * std::pow(unit.starts_with('i') ? 1024 : 1000, prefix + 1);
  const bool is_unit = unit.empty() || unit == "b" || unit == "i" || unit == "ib";
  if (error == std::errc() && is_unit && bytes >= 1 && bytes <= 1e18) return std::llround(bytes);
  throw UsageError(option + " takes a number of bytes, as in 500M, 20G or 1T, not '" + text + "'");
}

inline void add_bits(CLI::App& app, const std::string& option, std::optional<std::int64_t>& target,
                     const std::string& help) {
  const auto store = [option, &target](const std::string& text) { target = to_bits(option, text); };
  app.add_option_function<std::string>(option, store, help)->type_name("BITS");
}

/// `names` are in the order of the values of `Choice`.
template <class Choice>
void add_choice(CLI::App& app, const std::string& option, Choice& target,
                const std::vector<std::string>& names, const std::string& help) {
  const std::string menu = CLI::detail::join(names, "|");
  const auto store = [=, &target](const std::string& name) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) throw UsageError(option + " takes " + menu + ", not '" + name + "'");
    target = static_cast<Choice>(found - names.begin());
  };
  const std::string& current = names.at(static_cast<std::size_t>(target));
  app.add_option_function<std::string>(option, store, help + " [" + current + "]")->type_name(menu);
}

inline std::string or_else(int value) {
  return " [" + std::to_string(value) + "]";
}

/// A side may be left out, or be -1 or -2 as in FFmpeg; it is then 0.
inline io::Size to_size(const std::string& option, const std::string& text) {
  const auto times = text.find_first_of("xX:");
  const auto side = [&](const std::string& part) {
    return part.empty() || part == "-1" || part == "-2" ? 0 : to_number<int>(option + "'s side", part);
  };
  const io::Size size = times == std::string::npos
                            ? io::Size()
                            : io::Size{side(text.substr(0, times)), side(text.substr(times + 1))};
  if (size.width == 0 && size.height == 0)
    throw UsageError(option + " takes WxH, as in 1280x720, not '" + text + "'");
  return size;
}

/// 30, 30000/1001, or a decimal; 29.97 and its kin are the NTSC rates.
inline Rational to_rate(const std::string& option, const std::string& text) {
  if (const auto slash = text.find('/'); slash != std::string::npos) {
    return {to_number<int>(option, text.substr(0, slash)), to_number<int>(option, text.substr(slash + 1))};
  }
  const auto rate = to_number<double>(option, text);
  if (rate < 0.001 || rate > 10'000) throw UsageError(option + " must be from 0.001 to 10000");
  const auto whole = static_cast<int>(std::lround(rate));
  if (whole >= 24 && whole % 6 == 0 && std::abs(rate - whole / 1.001) < 0.005) return {1000 * whole, 1001};
  const auto thousandths = static_cast<int>(std::lround(1000 * rate));
  const int divisor = std::gcd(thousandths, 1000);
  return {thousandths / divisor, 1000 / divisor};
}

/// Of `cuda:N,...`; none for another name.
inline std::vector<int> to_gpus(const std::string& name) {
  constexpr std::string_view kIndexed = "cuda:";
  std::vector<int> gpus;
  if (!name.starts_with(kIndexed)) return gpus;
  for (const std::string& index : CLI::detail::split(name.substr(kIndexed.size()) + ",", ',')) {
    const std::size_t skipped = index.starts_with(kIndexed) ? kIndexed.size() : 0;
    gpus.push_back(to_number<int>("--device cuda:N", index.substr(skipped)));
    if (gpus.back() < 0) throw UsageError("a GPU's index is 0 or more");
  }
  return gpus;
}

}  // namespace vpipe::tools
