#pragma once

#include "src/hevc/headers.hpp"
#include "src/plan/syntax.hpp"

namespace vpipe::hevc {

/// The host's part of one HEVC stream: its level, its headers and its DPB.
class StreamSyntax final : public Syntax {
 public:
  /// `frames_held` is the most frames that the stream has between their planning and their encoding.
  StreamSyntax(const VideoFormat& format, const Settings& settings, int frames_held);

  [[nodiscard]] std::string_view name() const override {
    return format_.bit_depth > 8 ? "deep hevc" : "hevc";
  }
  void choose_references(PicturePlan& plan) override;
  [[nodiscard]] bool lose_from(std::int64_t frame) override { return dpb_.lose_from(frame); }
  [[nodiscard]] FallbackBits fallback_bits() const override;
  [[nodiscard]] int largest_picture(double seconds) const override {
    return level_.largest_picture(format_, seconds);
  }
  void append_sei(std::span<const Sei> messages, std::vector<std::uint8_t>& out) const override;
  [[nodiscard]] std::size_t sei_position(std::span<const std::uint8_t> packet) const override;

  [[nodiscard]] const Tools& tools() const { return tools_; }
  [[nodiscard]] const Level& level() const { return level_; }
  [[nodiscard]] const Headers& headers() const { return headers_; }

  /// Only the control thread may call this.
  [[nodiscard]] BitWriter slice_header(const PicturePlan& plan) const {
    return headers_.slice_header(plan, dpb_.numbering(plan));
  }

 private:
  VideoFormat format_;
  Tools tools_;
  Level level_;
  Headers headers_;
  Dpb dpb_;
};

}  // namespace vpipe::hevc
