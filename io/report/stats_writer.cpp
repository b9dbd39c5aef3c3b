#include "vpipe/io/stats_writer.hpp"

#include <utility>

#include "vpipe/stats_csv.hpp"

namespace vpipe::io {

StatsWriter::StatsWriter(OutputFile& file) : StatsWriter(file, {}) {}

StatsWriter::StatsWriter(OutputFile& file, std::vector<std::string> custom_stages)
    : file_(file), custom_stages_(std::move(custom_stages)) {
  file_.write(stats_csv_header(custom_stages_));
}

void StatsWriter::write(int stream, const Packet& packet) {
  file_.write(stats_csv_row(stream, packet, custom_stages_));
}

}  // namespace vpipe::io
