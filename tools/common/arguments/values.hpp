// The kinds of value that options take.
#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

#include "tools/common/options.hpp"
#include "vpipe/error.hpp"
#include "vpipe/io/values.hpp"

namespace vpipe::tools {

/// Returns the end of an option's help.
inline std::string by_default(const std::string& value) {
  return " (default: " + value + ")";
}

inline std::string by_default(int value) {
  return by_default(std::to_string(value));
}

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

inline CLI::Option* add_file(CLI::App& app, const std::string& option, std::string& target,
                             const std::string& kind, const std::string& help) {
  return app.add_option(option, target, help)->type_name(kind);
}

/// `parse` is one of those in vpipe/io/values.hpp.
template <class Target, class Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& option, Target& target, Parse parse,
                        const std::string& kind, const std::string& help) {
  const auto store = [option, &target, parse](const std::string& text) { target = parse(option, text); };
  return app.add_option_function<std::string>(option, store, help)->type_name(kind);
}

/// Adds an option that takes a name in any case. The library checks the name.
inline CLI::Option* add_word(CLI::App& app, const std::string& option, std::string& target,
                             const std::string& help) {
  const auto store = [&target](const std::string& text) { target = io::plain_word(text); };
  return app.add_option_function<std::string>(option, store, help);
}

/// `names` are in the order of the values of `Choice`.
template <class Choice>
Choice to_choice(const std::string& option, const std::vector<std::string>& names, const std::string& name) {
  const auto found = std::ranges::find(names, io::plain_word(name));
  if (found == names.end())
    throw UsageError(option + " takes " + CLI::detail::join(names, "|") + ", not '" + name + "'");
  return static_cast<Choice>(found - names.begin());
}

template <class Choice>
void add_choice(CLI::App& app, const std::string& option, std::optional<Choice>& target,
                const std::vector<std::string>& names, const std::string& help) {
  const auto store = [=, &target](const std::string& name) {
    target = to_choice<Choice>(option, names, name);
  };
  app.add_option_function<std::string>(option, store, help)->type_name(CLI::detail::join(names, "|"));
}

template <class Choice>
void add_choice(CLI::App& app, const std::string& option, Choice& target,
                const std::vector<std::string>& names, const std::string& help) {
  const std::string menu = CLI::detail::join(names, "|");
  const auto store = [=, &target](const std::string& name) {
    target = to_choice<Choice>(option, names, name);
  };
  const std::string& current = names.at(static_cast<std::size_t>(target));
  app.add_option_function<std::string>(option, store, help + by_default(current))->type_name(menu);
}

/// Returns the GPUs of `cuda:N,...`, or none for any other name.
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
