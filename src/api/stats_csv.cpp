#include "vpipe/stats_csv.hpp"

#include <array>
#include <charconv>

namespace vpipe {
namespace {

std::string decimal(std::optional<double> value, int decimals) {
  if (!value) return {};
  std::array<char, 64> text{};
  std::to_chars(text.data(), &text.back(), *value, std::chars_format::fixed, decimals);
  return text.data();
}

template <class Integer>
std::string integer(std::optional<Integer> value) {
  return value ? std::to_string(*value) : std::string();
}

/// Calls `column(name, cell)` for each column, so that the header and the rows cannot disagree.
template <class Visitor>
void visit_columns(int stream, const Packet& packet, std::span<const std::string> custom_stages,
                   Visitor column) {
  const FrameStats& stats = packet.stats;
  column("stream", std::to_string(stream));
  column("frame", std::to_string(stats.frame));
  column("pts", decimal(static_cast<double>(packet.pts) / 1e6, 6));
  column("type", std::string(1, static_cast<char>(stats.type)));
  column("qp", integer(stats.qp));
  column("bytes", std::to_string(packet.data.size()));
  column("psnr_y", decimal(stats.psnr_y, 3));
  column("cost", integer(stats.cost));
  column("scene_cut", integer(stats.scene_cut));
  column("gpu_us", decimal(stats.gpu_us, 1));
  column("gpu_utilization",
         stats.gpu_interval ? decimal(stats.gpu_interval->utilization(), 4) : std::string());
  column("latency_us", decimal(stats.latency_us, 1));
  for (const StageName& stage : kStages) column(stage.name, decimal(stats.stages.*stage.microseconds, 1));
  column("wait_input_us", decimal(stats.waits.input_us, 1));
  column("wait_encode_us", decimal(stats.waits.encode_us, 1));
  column("wait_output_us", decimal(stats.waits.output_us, 1));
  column("capture_us", integer(stats.capture_us));
  for (std::size_t i = 0; i < custom_stages.size(); ++i)
    column(("stage_" + custom_stages[i] + "_us").c_str(), decimal(stats.stages.custom_us.at(i), 1));
}

}  // namespace

std::string stats_csv_header(std::span<const std::string> custom_stages) {
  std::string header;
  visit_columns(0, {}, custom_stages,
                [&](const char* name, const std::string& /*cell*/) { header.append(name) += ','; });
  header.back() = '\n';
  return header;
}

std::string stats_csv_row(int stream, const Packet& packet, std::span<const std::string> custom_stages) {
  std::string row;
  visit_columns(stream, packet, custom_stages,
                [&](const char* /*name*/, const std::string& cell) { row.append(cell) += ','; });
  row.back() = '\n';
  return row;
}

}  // namespace vpipe
