// The layout of --help.
#pragma once

#include <CLI/CLI.hpp>
#include <sstream>
#include <string>
#include <utility>

namespace vpipe::tools {

/// The options that are added from now on stand under this heading.
inline void begin_section(CLI::App& app, const std::string& heading) {
  app.option_defaults()->group(heading);
}

/// Prints each option with its value on the left, and its help wrapped on the right.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    std::string line = "  " + make_option_name(option, is_positional);
    if (option->get_items_expected_max() > 0 && !is_positional) line += ' ' + option->get_type_name();
    std::string text;
    if (line.size() + 1 >= kHelpColumn) text = std::exchange(line, "") + '\n';
    line.resize(kHelpColumn - 1, ' ');
    std::istringstream words(option->get_description());
    for (std::string word; words >> word; line += ' ' + word) {
      if (line.size() + 1 + word.size() > kPageWidth)
        text += std::exchange(line, std::string(kHelpColumn - 1, ' ')) + '\n';
    }
    return text + line + '\n';
  }

  /// Some versions of CLI11 leave two empty lines between sections.
  std::string make_help(const CLI::App* app, std::string name, CLI::AppFormatMode mode) const override {
    return CLI::detail::find_and_replace(Formatter::make_help(app, std::move(name), mode), "\n\n\n", "\n\n");
  }

 private:
  static constexpr std::size_t kHelpColumn = 30;
  static constexpr std::size_t kPageWidth = 100;
};

/// Starts the last section, and moves --help into it, since CLI11 would list that first.
inline void begin_general_section(CLI::App& app) {
  begin_section(app, "General");
  app.set_help_flag("-h,--help", "Print this help");
}

}  // namespace vpipe::tools
