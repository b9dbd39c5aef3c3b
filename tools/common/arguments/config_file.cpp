// CLI11's own reader of TOML ends a string at a '#' and ignores its escapes, which would spoil passwords.

#include "tools/common/arguments/config_file.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>
#include <system_error>
#include <toml.hpp>

#include "vpipe/error.hpp"

namespace vpipe::tools {
namespace {

std::string text_of(const std::string& path, const std::string& name) {
  constexpr std::size_t kMostBytes = 4 << 20;
  std::string text(kMostBytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (text.size() > kMostBytes) throw UsageError(name + " is larger than 4 MiB");
  if (!file.eof()) throw UsageError("cannot read " + name + ": " + std::generic_category().message(errno));
  if (text.find('\0') != std::string::npos) throw UsageError(name + " is not text in UTF-8");
  return text.starts_with("\xef\xbb\xbf") ? text.substr(3) : text;
}

toml::value parse_toml(const std::string& path) {
  std::istringstream text(text_of(path, path) + '\n');
  try {
    return toml::parse(text);
  } catch (const toml::exception& error) {
    // The message quotes numbered lines, of which the last is at fault.
    const std::string message = error.what();
    const std::regex numbered(R"(\n *(\d+) \|)");
    std::string place;
    for (std::sregex_iterator line(message.begin(), message.end(), numbered), end; line != end; ++line)
      place = " at line " + line->str(1);
    throw UsageError(path + " is not valid TOML" + place +
                     ": text needs quotes, a backslash needs single quotes, and a key may stand only once");
  }
}

std::string word_of(const std::string& key, const toml::value& value) {
  if (value.is_string()) return toml::get<std::string>(value);
  if (value.is_integer()) return std::to_string(value.as_integer());
  if (value.is_floating()) return fmt::format("{}", value.as_floating());
  throw UsageError("the configuration's " + key + " takes text or a number; only [[camera]] is a table");
}

ConfigItem item_of(std::string key, const toml::value& value) {
  std::ranges::replace(key, '_', '-');
  if (key == "outputs" || key == "inputs") key.pop_back();
  if (value.is_boolean()) return {key, {}, value.as_boolean()};
  if (!value.is_array()) return {key, {word_of(key, value)}};
  ConfigItem item{key};
  for (const toml::value& one : value.as_array()) item.values.push_back(word_of(key, one));
  return item;
}

std::map<std::string, toml::value> sorted(const toml::value& table) {
  if (!table.is_table()) throw UsageError("each camera is a table, as in [[camera]] or [camera.door]");
  return {table.as_table().begin(), table.as_table().end()};
}

ConfigTable table_of(const toml::value& table) {
  ConfigTable items;
  for (const auto& [key, value] : sorted(table)) items.push_back(item_of(key, value));
  return items;
}

std::vector<ConfigTable> cameras_of(const toml::value& tables) {
  std::vector<ConfigTable> cameras;
  if (tables.is_array()) {
    for (const toml::value& table : tables.as_array()) cameras.push_back(table_of(table));
    return cameras;
  }
  for (const auto& [name, table] : sorted(tables))
    cameras.emplace_back(table_of(table)).push_back({"name", {name}});
  return cameras;
}

}  // namespace

ConfigFile read_config(const std::string& path) {
  ConfigFile config;
  for (const auto& [key, value] : sorted(parse_toml(path))) {
    if (key == "camera") config.cameras = cameras_of(value);
    if (key != "camera") config.options.push_back(item_of(key, value));
  }
  return config;
}

std::string read_password(const std::string& path) {
  const std::string text = text_of(path, "the password file " + path);
  std::string password = text.substr(0, text.find_first_of("\r\n"));
  if (password.empty()) throw UsageError("the first line of " + path + " holds no password");
  return password;
}

}  // namespace vpipe::tools
