// Turns the tables of --config into words for CLI11, so that each option is declared and checked once.
#pragma once

#include <filesystem>
#include <set>

#include "tools/common/arguments/config_file.hpp"
#include "tools/common/arguments/values.hpp"
#include "vpipe/io/names.hpp"

namespace vpipe::tools {

/// Options that exclude each other have one topic, so that a camera's bitrate takes the place of a shared
/// crf.
inline std::string topic_of(const std::string& key) {
  for (const std::vector<std::string>& rivals : {std::vector<std::string>{"crf", "qp", "bitrate", "lossless"},
                                                 {"aac", "no-audio"},
                                                 {"deinterlace", "no-deinterlace"},
                                                 {"quiet", "verbose"},
                                                 {"yes", "no-replace"},
                                                 {"realtime", "live", "no-live"},
                                                 {"look-ahead", "low-latency", "intra-refresh"}}) {
    if (std::ranges::count(rivals, key) != 0) return rivals.front();
  }
  return key;
}

/// Gathers words from several tables, of which the first to speak of a topic counts.
class ConfigWords {
 public:
  /// `app` has parsed the command line, which counts before them all.
  explicit ConfigWords(const CLI::App& app) {
    for (const CLI::Option* option : app.get_options()) {
      if (option->get_lnames().empty()) continue;
      options_[option->get_lnames().front()] = option;
      if (option->count() > 0) settled_.insert(topic_of(option->get_lnames().front()));
    }
  }

  void add(const ConfigTable& table) {
    std::set<std::string> topics;
    for (const ConfigItem& item : table) {
      require_fitting(item);
      topics.insert(topic_of(item.key));
      if (settled_.contains(topic_of(item.key))) continue;
      if (item.flag.value_or(false)) words.push_back("--" + item.key);
      for (const std::string& value : item.values) words.insert(words.end(), {"--" + item.key, value});
    }
    settled_.merge(topics);
  }

  std::vector<std::string> words;

 private:
  void require_fitting(const ConfigItem& item) const {
    const std::set<std::string> refused{"config", "help", "version"};
    if (!options_.contains(item.key) || refused.contains(item.key))
      throw UsageError("the configuration has no key " + item.key + "; its keys are the long options' names");
    const bool is_flag = options_.at(item.key)->get_items_expected_max() == 0;
    if (is_flag != item.flag.has_value())
      throw UsageError("the configuration's " + item.key +
                       (is_flag ? " is true or false" : " takes text or a number"));
  }

  std::map<std::string, const CLI::Option*> options_;
  std::set<std::string> settled_;
};

/// Removes `key` from the table, and returns its values.
inline std::vector<std::string> take_values(ConfigTable& table, const std::string& key) {
  std::vector<std::string> values;
  for (const ConfigItem& item : table) {
    if (item.key == key) values.insert(values.end(), item.values.begin(), item.values.end());
  }
  std::erase_if(table, [&](const ConfigItem& item) { return item.key == key && !item.flag; });
  return values;
}

inline std::optional<std::string> take_value(ConfigTable& table, const std::string& key) {
  const auto values = take_values(table, key);
  if (values.size() > 1) throw UsageError("a camera has only one " + key);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

struct CameraTable {
  std::string name;
  std::string input;  ///< The URL, with the user and the password put in.
  std::string password_file;
  ConfigTable options;
};

inline CameraTable camera_of(ConfigTable table, const std::string& config) {
  const std::string name = take_value(table, "name").value_or("");
  const auto url = take_value(table, "url");
  if (name.empty() || !url) throw UsageError("each camera in " + config + " needs a name and a url");
  if (name.find('/') != std::string::npos || name.starts_with('.'))
    throw UsageError("a camera's name becomes a file's, so it cannot hold a / or start with a dot: " + name);
  const auto user = take_value(table, "user");
  auto password = take_value(table, "password");
  auto file = take_value(table, "password-file");
  if (password && file) throw UsageError("the camera " + name + " has both a password and a password-file");
  if (file) file = std::filesystem::path(config).parent_path() / *file;
  if (file) password = read_password(*file);
  for (const char* shared :
       {"device", "encoder", "gpu-timeout", "jobs", "stats", "summary", "report", "recon", "psnr", "trace",
        "metrics", "quiet", "verbose", "info", "yes", "no-replace", "manifest", "input-list"}) {
    if (std::ranges::count(table, shared, &ConfigItem::key) != 0)
      throw UsageError(std::string(shared) + " is for the whole run, so it belongs above the cameras in " +
                       config);
  }
  return {name, user || password ? io::with_login(*url, user, password) : *url, file.value_or(""), table};
}

}  // namespace vpipe::tools
