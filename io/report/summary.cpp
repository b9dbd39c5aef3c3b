#include "vpipe/io/summary.hpp"

#include <nlohmann/json.hpp>

namespace vpipe::io {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::int64_t count) const { return count; }
  Json operator()(const std::optional<double>& figure) const { return figure ? Json(*figure) : Json(); }
  Json operator()(const std::string& text) const { return text; }
  Json operator()(bool truth) const { return truth; }
};

}  // namespace

std::string json_object(const std::vector<JsonMember>& members) {
  auto object = Json::object();
  for (const JsonMember& member : members) object[member.name] = std::visit(ToJson{}, member.value);
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::vector<JsonMember> summary_of(const RunStats& stats, double seconds) {
  return {{"frames_in", stats.frames_in},
          {"frames_out", stats.totals.frames},
          {"frames_dropped", stats.frames_in - stats.totals.frames},
          {"decode_errors", stats.decode_errors},
          {"bytes", stats.file_bytes},
          {"fps", static_cast<double>(stats.totals.frames) / seconds},
          {"psnr_y", stats.totals.psnr_y.value()},
          {"encoder", stats.encoder},
          {"device", stats.device},
          {"gpu_utilization", stats.gpu_utilization()},
          {"video_bytes", stats.totals.bytes},
          {"nvdec_frames", stats.nvdec_frames},
          {"complete", stats.is_complete}};
}

std::vector<JsonMember> with_bottleneck(std::vector<JsonMember> members, const RunStats& stats,
                                        double seconds) {
  const TimeUse use = stats.total_time_use();
  const auto measured = [&](std::int64_t ns) {
    return stats.time_use.empty() ? std::nullopt : std::optional(static_cast<double>(ns) / 1e9);
  };
  members.push_back({"busy_s", measured(use.busy_ns)});
  for (std::size_t i = 0; i < kIdleCauseNames.size(); ++i)
    members.push_back({std::string("idle_") + kIdleCauseNames[i] + "_s", measured(use.idle_ns[i])});
  const auto [name, sentence] = find_bottleneck(stats, seconds);
  members.push_back({"bottleneck", name});
  members.push_back({"advice", sentence});
  return members;
}

}  // namespace vpipe::io
