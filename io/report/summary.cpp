#include "vpipe/io/summary.hpp"

#include <nlohmann/json.hpp>

#include "vpipe/io/bottleneck.hpp"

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

std::vector<JsonMember> summary_of(const Figures& figures, double seconds) {
  return {{"frames_in", figures.frames_in},
          {"frames_out", figures.totals.frames},
          {"frames_dropped", figures.frames_in - figures.totals.frames},
          {"decode_errors", figures.decode_errors},
          {"bytes", figures.file_bytes},
          {"fps", static_cast<double>(figures.totals.frames) / seconds},
          {"psnr_y", figures.totals.psnr_y.value()},
          {"encoder", figures.encoder},
          {"device", figures.device},
          {"gpu_utilization", figures.gpu_utilization()},
          {"video_bytes", figures.totals.bytes},
          {"nvdec_frames", figures.nvdec_frames},
          {"complete", figures.is_complete}};
}

std::vector<JsonMember> with_bottleneck(std::vector<JsonMember> members, const Figures& figures,
                                        double seconds) {
  const TimeUse use = figures.total_time_use();
  const auto measured = [&](std::int64_t ns) {
    return figures.time_use.empty() ? std::nullopt : std::optional(static_cast<double>(ns) / 1e9);
  };
  members.push_back({"busy_s", measured(use.busy_ns)});
  for (std::size_t i = 0; i < kIdleCauseNames.size(); ++i)
    members.push_back({std::string("idle_") + kIdleCauseNames[i] + "_s", measured(use.idle_ns[i])});
  const auto [name, sentence] = find_bottleneck(figures, seconds);
  members.push_back({"bottleneck", name});
  members.push_back({"advice", sentence});
  return members;
}

}  // namespace vpipe::io
